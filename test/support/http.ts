/** Loopback servers for the HTTP and socket tests. Each goes away with its test. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { createServer as createSecureServer, type ServerOptions } from 'node:https';
import { connect, type AddressInfo, type Server, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { eventually } from './tiffin.ts';

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export async function listening(server: Server) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** Notes each request, and answers with an empty 200 unless `answer` does otherwise. */
export async function httpServer(
  answer: (request: Received, response: ServerResponse) => unknown = (_, response) => response.end(),
  tls?: ServerOptions,
) {
  const requests: Received[] = [];
  const server = tls ? createSecureServer(tls) : createServer();
  server.on('request', async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (body === undefined) return;
    const received = { method: request.method, url: request.url, headers: request.headers, body: String(body) };
    requests.push(received);
    answer(received, response);
  });
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${await listening(server)}`;
  return { server, url, requests, bodies: () => requests.map(({ body }) => body) };
}

/** A connection to a port of the program under test, once it listens. */
export const connectTo = (port: number) =>
  eventually(async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect');
    onTestFinished(() => void socket.destroy());
    return socket.on('error', () => {});
  });

export const untilListening = async (port: number) => void (await connectTo(port)).destroy();
