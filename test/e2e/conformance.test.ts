/** The inputs and outputs that need no server. The others go through the same trials in test/integration. */
import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { WebSocketServer, type WebSocket } from 'ws';
import { inputTrials } from '../support/conformance/inputs.ts';
import { outputTrials } from '../support/conformance/outputs.ts';
import { relayTo } from '../support/relay.ts';
import { HOST } from '../support/servers/process.ts';
import { eventually, freePort, linesOf } from '../support/tiffin.ts';

const asLines = (payloads: string[]) => payloads.map((payload) => `${payload}\n`).join('');
const FIRST_COLUMN = [{ mapping: 'root = this.payload' }];

/** Starts a server, and gives the relay through which Tiffin reaches it. */
async function relayed(server: Server) {
  server.on('connection', (socket: Socket) => socket.on('error', () => {}));
  await once(server.listen(0, HOST), 'listening');
  onTestFinished(() => void server.close());
  return relayTo((server.address() as AddressInfo).port);
}

inputTrials('generate', { finite: true }, () => {
  const generate = { count: 0, interval: '', mapping: '' };
  return {
    input: { generate },
    supply(payloads) {
      generate.count = payloads.length;
      generate.mapping = `root = "m%d".format(counter() - 1) + ".".repeat(${payloads[0].length - 'm0'.length})`;
    },
  };
});

inputTrials('stdin', {}, () => ({
  input: { stdin: {} },
  supply: (payloads, tiffin) => tiffin!.child.stdin.write(asLines(payloads)),
}));

inputTrials('file', { finite: true }, (space) => ({
  input: { file: { paths: ['in.txt'] } },
  supply: (payloads) => space.write('in.txt', asLines(payloads)),
}));

inputTrials('csv', { finite: true }, (space) => ({
  input: { csv: { paths: ['in.csv'] }, processors: FIRST_COLUMN },
  supply: (payloads) => space.write('in.csv', asLines(['payload', ...payloads])),
}));

inputTrials('csv_tail', { resumes: true, hasStore: true }, (space) => {
  space.write('in.csv', 'payload,n\n');
  return {
    input: { csv_tail: { paths: ['in.csv'] }, processors: FIRST_COLUMN },
    supply: (payloads) =>
      appendFileSync(space.path('in.csv'), asLines(payloads.map((payload, n) => `${payload},${n}`))),
  };
});

inputTrials('file_tail', { resumes: true, hasStore: true }, (space) => {
  space.write('in.txt', '');
  return {
    input: { file_tail: { path: 'in.txt' } },
    supply: (payloads) => appendFileSync(space.path('in.txt'), asLines(payloads)),
  };
});

inputTrials('http_server', { resumes: true, hasConnection: true }, async () => {
  const port = await freePort();
  const relay = await relayTo(port);
  const finished = new AbortController();
  onTestFinished(() => finished.abort());

  /** As a careful client does: again and again, until the answer is 200. */
  async function post(body: string) {
    const attempt = () => fetch(`http://${relay.address}/post`, { method: 'POST', body, signal: finished.signal });
    while (!finished.signal.aborted && !(await attempt().catch(() => undefined))?.ok) await sleep(50);
  }
  return {
    input: { http_server: { address: `${HOST}:${port}`, timeout: '5m' } },
    supply: (payloads) => Promise.all(payloads.map(post)),
    cut: relay.cut,
  };
});

inputTrials('http_client', { hasConnection: true }, async () => {
  const waiting: string[] = [];
  const relay = await relayed(
    createHttpServer((_, response) => {
      if (waiting.length > 0) response.end(waiting.shift());
      else setTimeout(() => response.end(), 20);
    }),
  );
  return {
    input: { http_client: { url: `http://${relay.address}/` } },
    supply: (payloads) => waiting.push(...payloads),
    cut: relay.cut,
  };
});

inputTrials('socket', { hasConnection: true }, async () => {
  let latest: Socket | undefined;
  const relay = await relayed(createServer((socket) => (latest = socket)));
  return {
    input: { socket: { network: 'tcp', address: relay.address } },
    supply: (payloads) => eventually(() => latest!.write(asLines(payloads))),
    cut: relay.cut,
  };
});

inputTrials('socket_server', { hasConnection: true }, async () => {
  const port = await freePort();
  const relay = await relayTo(port);
  return {
    input: { socket_server: { network: 'tcp', address: `${HOST}:${port}` } },
    supply: (payloads) =>
      connect(relay.port, HOST)
        .on('error', () => {})
        .write(asLines(payloads)),
    cut: relay.cut,
  };
});

inputTrials('websocket', { hasConnection: true }, async () => {
  let latest: WebSocket | undefined;
  const server = createHttpServer();
  new WebSocketServer({ server }).on('connection', (socket) => (latest = socket));
  const relay = await relayed(server);
  return {
    input: { websocket: { url: `ws://${relay.address}/` } },
    supply: (payloads) => eventually(() => payloads.forEach((payload) => latest!.send(payload))),
    cut: relay.cut,
  };
});

// Each of these only passes acks and pressure on to its child, so they go through the trials one inside another.
inputTrials('broker, batched, sequence, read_until and resource', {}, () => {
  const read_until = { input: { resource: 'child' }, check: 'false' };
  const batched = { child: { sequence: { inputs: [{ read_until }] } }, policy: { count: 1 } };
  return {
    input: { broker: { inputs: [{ batched }] } },
    config: { input_resources: [{ label: 'child', stdin: {} }] },
    supply: (payloads, tiffin) => tiffin!.child.stdin.write(asLines(payloads)),
  };
});

outputTrials('stdout', { takesAnything: true }, () => ({
  output: { stdout: {} },
  arrived: (tiffin) => tiffin.lines(),
}));

outputTrials('file', {}, (field, space) => ({
  output: { file: { path: field('out.txt') } },
  arrived: () => space.lines('out.txt'),
}));

outputTrials('csv_file', {}, (field, space) => ({
  output: {
    csv_file: { path: field('out/rows'), rotate: { period: '50ms' } },
    processors: [{ mapping: 'root.payload = content().string()' }],
  },
  arrived() {
    const names = existsSync(space.path('out'))
      ? readdirSync(space.path('out')).filter((name) => name.startsWith('rows'))
      : [];
    const inOrder = names.sort(new Intl.Collator('en', { numeric: true }).compare);
    return inOrder.flatMap((name) => space.read(`out/${name}`).split(/\r?\n/).slice(1, -1));
  },
}));

outputTrials('cache', { unordered: true }, (field, space) => ({
  output: { cache: { target: 'files', key: field('${! content().string().trim(".") }') } },
  config: { cache_resources: [{ label: 'files', file: { directory: 'cache' } }] },
  arrived: () =>
    existsSync(space.path('cache')) ? readdirSync(space.path('cache')).filter((name) => !name.startsWith('.')) : [],
}));

async function httpRig(field: (text: string) => string) {
  const bodies: string[] = [];
  const relay = await relayed(
    createHttpServer(
      (request, response) =>
        void text(request).then(
          (body) => (bodies.push(body), response.end()),
          () => {},
        ),
    ),
  );
  return {
    output: { http_client: { url: field(`http://${relay.address}/`), timeout: '5m' } },
    relay,
    arrived: () => bodies,
  };
}

outputTrials('http_client', { hasConnection: true }, httpRig);

outputTrials('broker, switch and resource', { hasConnection: true }, async (field) => {
  const { output, ...rig } = await httpRig(field);
  const routed = { switch: { cases: [{ output: { resource: 'child' } }] } };
  return {
    ...rig,
    output: { broker: { outputs: [routed] } },
    config: { output_resources: [{ label: 'child', ...output }] },
  };
});

outputTrials('retry, drop_on and reject_errored', { hasConnection: true }, async (field) => {
  const { output, ...rig } = await httpRig(field);
  return { ...rig, output: { retry: { output: { drop_on: { output: { reject_errored: output } } } } } };
});

const UNCONFIRMED = { hasConnection: true, unconfirmed: true, takesAnything: true };

outputTrials('socket', UNCONFIRMED, async () => {
  let received = '';
  const relay = await relayed(createServer((socket) => socket.on('data', (chunk) => (received += chunk.toString()))));
  return { output: { socket: { network: 'tcp', address: relay.address } }, relay, arrived: () => linesOf(received) };
});

outputTrials('websocket', { hasConnection: true, takesAnything: true }, async () => {
  const received: string[] = [];
  const server = createHttpServer();
  new WebSocketServer({ server }).on('connection', (socket) =>
    socket.on('message', (data: Buffer) => received.push(data.toString())),
  );
  const relay = await relayed(server);
  return { output: { websocket: { url: `ws://${relay.address}/` } }, relay, arrived: () => received };
});
