/** Stands between Tiffin and a server on loopback, so that a test can break or slow the connection. */
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { HOST } from './servers/process.ts';

export async function relayTo(port: number) {
  const pairs = new Set<{ client: Socket; server: Socket }>();
  let mode: 'open' | 'stalled' | 'losing' = 'open';
  let connections = 0;
  let bytesLost = 0;

  const relay = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const server = connect({ port, host: HOST, allowHalfOpen: true, noDelay: true });
    const pair = { client, server };
    pairs.add(pair);
    connections++;
    client.on('data', (chunk) => {
      if (mode === 'losing') bytesLost += chunk.length;
      else if (!server.write(chunk)) client.pause();
    });
    server.on('drain', () => mode === 'stalled' || client.resume());
    if (mode === 'stalled') client.pause();
    client.on('end', () => server.end()).on('error', () => server.destroy());
    server.pipe(client);
    server.on('error', () => client.destroy());
    client.on('close', () => pairs.delete(pair));
  }).listen(0, HOST);
  await once(relay, 'listening');

  function open() {
    mode = 'open';
    for (const { client } of pairs) client.resume();
  }

  /** Breaks every connection, and lets new ones through. */
  function cut() {
    for (const { client, server } of pairs) for (const socket of [client, server]) socket.destroy();
    open();
  }

  onTestFinished(() => {
    cut();
    relay.close();
  });
  const { port: ownPort } = relay.address() as AddressInfo;
  return {
    port: ownPort,
    address: `${HOST}:${ownPort}`,
    open,
    cut,
    /** Stops reading what clients send. */
    stall() {
      mode = 'stalled';
      for (const { client } of pairs) client.pause();
    },
    /** Throws away what clients send, until `cut`. */
    lose: () => void (mode = 'losing'),
    connections: () => connections,
    bytesLost: () => bytesLost,
  };
}

export type Relay = Awaited<ReturnType<typeof relayTo>>;
