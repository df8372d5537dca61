import { createServer, type ServerResponse } from 'node:http';
import { connect, createServer as createTcpServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocketServer, type WebSocket } from 'ws';
import { onTestFinished } from '../support/cleanup.ts';
import { idOf } from '../support/conformance/load.ts';
import { inputFaults } from '../support/faults/inputs.ts';
import { runThoseAlone } from '../support/faults/outputs.ts';
import { asLines } from '../support/faults/sources.ts';
import { IS_REAL_TIME, LARGE_BYTES } from '../support/faults/time.ts';
import { relayed } from '../support/faults/web.ts';
import { relayTo } from '../support/relay.ts';
import { freePort, HOST } from '../support/servers/process.ts';
import { eventually } from '../support/tiffin.ts';

const LINES = { unconfirmed: true, cannotPing: true, hasUnreadable: true };
const scanner = { lines: { max_buffer_size: LARGE_BYTES + 1 } };

/** Supplies lines to a stream, once `current` gives one that is open. */
function linesTo(current: () => Socket | ServerResponse | undefined) {
  const write = (text: string) =>
    eventually(() => {
      const stream = current();
      if (stream === undefined || stream.destroyed) throw new Error('nothing is connected');
      stream.write(text);
    });
  return {
    supply: (payloads: string[]) => write(asLines(payloads)),
    supplyUnreadable: () => write(`${'x'.repeat(2 * LARGE_BYTES)}\n`),
  };
}

// It asks for the row after the last that it got, and once a second while there is none.
inputFaults('http_client', { remembers: true, window: 1, idleBytesPerSecond: 500 }, async () => {
  const rows: string[] = [];
  // On a fast clock the default timeout is one second, for which a busy machine may hold up the relay.
  const limits = IS_REAL_TIME ? {} : { timeout: '20s', retries: 0 };
  const after = (id: string) => rows[rows.findIndex((row) => idOf(row) === id) + 1];
  const rig = await relayed(
    createServer({ keepAliveTimeout: 600_000 }, ({ url }, response) => response.end(after(url!.split('=')[1]))),
  );
  return {
    ...rig,
    input: {
      http_client: { url: `http://${rig.relay.address}/?after=\${! content().string().trim(".") }`, ...limits },
    },
    supply: (payloads) => rows.push(...payloads),
  };
});

inputFaults('http_client (a stream)', LINES, async () => {
  let latest: ServerResponse | undefined;
  const rig = await relayed(createServer((_, response) => (latest = response).flushHeaders()));
  return {
    ...rig,
    ...linesTo(() => latest),
    input: { http_client: { url: `http://${rig.relay.address}/`, stream: { enabled: true, scanner } } },
  };
});

inputFaults('websocket', { unconfirmed: true }, async () => {
  let latest: WebSocket | undefined;
  const server = createServer();
  new WebSocketServer({ server }).on('connection', (socket) => (latest = socket.on('error', () => {})));
  const rig = await relayed(server);
  return {
    ...rig,
    input: { websocket: { url: `ws://${rig.relay.address}/` } },
    supply: (payloads) => payloads.forEach((payload) => latest!.send(payload)),
  };
});

inputFaults('socket', LINES, async () => {
  let latest: Socket | undefined;
  const rig = await relayed(createTcpServer((socket) => (latest = socket).resume()));
  return {
    ...rig,
    ...linesTo(() => latest),
    input: { socket: { network: 'tcp', address: rig.relay.address, scanner } },
  };
});

inputFaults('socket_server', { ...LINES, listens: true }, async () => {
  const port = await freePort();
  const relay = await relayTo(port);
  let client: Socket | undefined;
  return {
    relay,
    ...linesTo(() =>
      client?.destroyed === false ? client : (client = connect(relay.port, HOST).on('error', () => {})),
    ),
    input: { socket_server: { network: 'tcp', address: `${HOST}:${port}`, scanner } },
  };
});

inputFaults('http_server', { listens: true, window: 1 }, async () => {
  const port = await freePort();
  const relay = await relayTo(port);
  const finished = new AbortController();
  onTestFinished(() => finished.abort());
  let posting = Promise.resolve();
  let unanswered = 0;

  /** As a careful client does: again and again, until the answer is 200. */
  async function post(body: string) {
    const attempt = () => fetch(`http://${relay.address}/post`, { method: 'POST', body });
    while (!finished.signal.aborted && !(await attempt().catch(() => undefined))?.ok) await sleep(50);
    unanswered--;
  }
  return {
    relay,
    input: { http_server: { address: `${HOST}:${port}` } },
    supply(payloads) {
      unanswered += payloads.length;
      for (const payload of payloads) posting = posting.then(() => post(payload));
    },
    unacknowledged: () => unanswered,
  };
});

runThoseAlone();
