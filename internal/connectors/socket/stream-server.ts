/** Accepts TCP, TLS or Unix connections, and reads each through a scanner. */
import { createServer, type Server, type Socket } from 'node:net';
import { createServer as createSecureServer } from 'node:tls';
import { aborted } from '../../core/base/clock.ts';
import { describeError } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import type { Input, Scanner } from '../../core/component/contracts.ts';
import { formatAddress, type Endpoint } from '../../runtime/net/address.ts';
import { KEEP_ALIVE_MS } from '../../runtime/net/dial.ts';
import { listen } from '../../runtime/net/listen.ts';
import { readSocket } from './read-socket.ts';

export interface StreamServerOptions {
  readonly endpoint: Endpoint;
  readonly scanner: Scanner;
  readonly maxConnections: number;
  /** For TLS. */
  readonly identity: (() => { cert: string; key: string }) | undefined;
  readonly announce: (address: string) => Promise<void>;
  readonly log: Logger;
}

const HANDSHAKE_MS = 30_000;

export function streamServer({
  endpoint,
  scanner,
  maxConnections,
  identity,
  announce,
  log,
}: StreamServerOptions): Input {
  const sockets = new Set<Socket>();
  /** Clients that connected before the input began to run. */
  const early: Socket[] = [];
  let accept = (socket: Socket): void => void early.push(socket);
  let server: Server | undefined;

  return {
    async connect() {
      const options = { keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
      const connected = (socket: Socket): void => accept(socket.on('error', () => {}));
      server = identity
        ? createSecureServer({ ...options, ...identity(), handshakeTimeout: HANDSHAKE_MS }, connected)
        : createServer(options, connected);
      server.on('connection', (socket: Socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
      server.on('tlsClientError', (_, socket: Socket) => socket.destroy());
      await listen(server, endpoint, maxConnections, log);
      await announce(formatAddress(server.address()!));
    },

    async run(emit, signal) {
      const readers = new Set<Promise<void>>();
      accept = (socket) => {
        const reader = readSocket(socket, scanner, emit, signal)
          .catch((error: unknown) => {
            if (!signal.aborted) log.limited.error(`Dropped a connection: ${describeError(error)}`);
          })
          .finally(() => readers.delete(reader));
        readers.add(reader);
      };
      for (const socket of early.splice(0)) accept(socket);
      await aborted(signal);
      server!.close();
      await Promise.all(readers);
    },

    close() {
      server?.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
