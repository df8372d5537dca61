/** An HTTP and WebSocket server that keeps what it is sent, behind a relay. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer, type Server, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { onTestFinished } from '../cleanup.ts';
import { idOf } from '../conformance/load.ts';
import { relayTo } from '../relay.ts';
import { freePort, HOST } from '../servers/process.ts';

/** Listens until the test ends, and can be stopped and started as a server of its own can. */
export async function relayed(listener: Server) {
  const port = await freePort();
  const sockets = new Set<Socket>();
  listener.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  const server = {
    async start() {
      await once(listener.listen(port, HOST), 'listening');
    },
    async stop() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  await server.start();
  onTestFinished(() => server.stop());
  return { server, relay: await relayTo(port) };
}

/** It answers `badStatus` to a message whose id starts with `bad`, and `brokenStatus` to all until it is repaired. */
export async function httpDestination(badStatus = 400, brokenStatus = 500) {
  const ids: string[] = [];
  let isBroken = false;
  const listener = createServer({ requestTimeout: 0, keepAliveTimeout: 600_000 }, async (request, response) => {
    const id = await text(request).then(idOf, () => undefined);
    if (id === undefined) return;
    response.statusCode = isBroken ? brokenStatus : id.startsWith('bad') ? badStatus : 200;
    if (response.statusCode === 200) ids.push(id);
    response.end();
  });
  const { server, relay } = await relayed(listener);
  return {
    server,
    relay,
    http_client: { url: `http://${relay.address}/` },
    arrived: () => ids,
    refuseAll: () => ((isBroken = true), () => (isBroken = false)),
  };
}

export async function webSocketDestination() {
  const ids: string[] = [];
  const listener = createServer();
  new WebSocketServer({ server: listener, maxPayload: 2_000_000 }).on('connection', (socket) =>
    socket.on('message', (data: Buffer) => ids.push(idOf(data.toString()))).on('error', () => {}),
  );
  return { ...(await relayed(listener)), arrived: () => ids };
}

export async function socketDestination() {
  const ids: string[] = [];
  const listener = createTcpServer((socket) => {
    let partial = '';
    socket.setEncoding('utf8').on('data', (chunk: string) => {
      const lines = (partial + chunk).split('\n');
      partial = idOf(lines.at(-1)!) + (lines.pop()!.includes('.') ? '.' : '');
      ids.push(...lines.map(idOf));
    });
  });
  return { ...(await relayed(listener)), arrived: () => ids };
}
