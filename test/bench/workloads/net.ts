/** The other ends speak just enough HTTP over bare sockets, so that they take little of the machine. */
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { createServer as createHttpServer } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocketServer, type WebSocket } from 'ws';
import { readingsCsv, readingsJson } from '../data.ts';
import { linesIn, OUT, type Bench, type Job, type Run, type Workload } from '../workload.ts';

const CONNECTIONS = 64;

const rowsOf = (bench: Bench) => readFileSync(readingsJson(bench), 'latin1').split('\n').slice(0, -1);
const fromFile = (bench: Bench) => ({ file: { paths: [readingsJson(bench)] } });

async function listen(bench: Bench, server: Server) {
  server.on('connection', (socket) => socket.on('error', () => {}));
  bench.defer(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function freeAddress(bench: Bench) {
  const server = createServer();
  const address = await listen(bench, server);
  server.close();
  return address;
}

async function until(done: () => boolean | Promise<boolean>) {
  for (const deadline = Date.now() + 300_000; !(await done()); await sleep(5)) {
    if (Date.now() > deadline) throw new Error('the run did not finish');
  }
}

async function dial(address: string) {
  let socket: Socket;
  await until(() =>
    once((socket = connect(Number(address.split(':')[1]), '127.0.0.1')), 'connect').then(
      () => true,
      () => false,
    ),
  );
  return socket.on('error', () => {});
}

/** Waits until the file `out` is as long as the input. */
function allWritten(bench: Bench) {
  const { size } = statSync(readingsJson(bench));
  return (run: Run) => until(() => statSync(join(run.folder, 'out'), { throwIfNoEntry: false })?.size >= size);
}

/** Calls back with the head and body of each request or response. All of them have a Content-Length or no body. */
function onHttp(socket: Socket, take: (head: string, body: string) => void) {
  let held = '';
  socket.setEncoding('latin1').on('data', (text) => {
    held += text;
    for (let start; (start = held.indexOf('\r\n\r\n') + 4) >= 4;) {
      const head = held.slice(0, start);
      const end = start + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? 0);
      if (held.length < end) return;
      take(head, held.slice(start, end));
      held = held.slice(end);
    }
  });
}

async function backend(bench: Bench, answer: (body: string) => string) {
  const server = createServer((socket) =>
    onHttp(socket, (_, body) => {
      const text = answer(body);
      socket.write(`HTTP/1.1 200 OK\r\nContent-Length: ${text.length}\r\n\r\n${text}`);
    }),
  );
  return `http://${await listen(bench, server)}`;
}

/** The output is the answers that were 200. */
function posting(name: string, rows: number, rest: object, target?: number): Workload {
  async function prepare(bench: Bench): Promise<Job> {
    const [address, bodies] = [await freeAddress(bench), rowsOf(bench)];
    let answers: string[];
    async function drive() {
      let next = 0;
      answers = [];
      async function client() {
        const socket = await dial(address);
        const post = (body = bodies[next++]) =>
          body
            ? socket.write(`POST /post HTTP/1.1\r\nHost: bench\r\nContent-Length: ${body.length}\r\n\r\n${body}`)
            : socket.destroy();
        onHttp(socket, (head, body) => (head.startsWith('HTTP/1.1 200') && answers.push(body), post()));
        post();
        await new Promise((resolve) => socket.on('close', resolve));
      }
      await Promise.all(Array.from({ length: CONNECTIONS }, client));
    }
    const input = { http_server: { address, timeout: '1m' } };
    return { config: { input, shutdown_timeout: '1s', ...rest }, drive, output: () => answers };
  }
  return { name, rows, target, prepare };
}

/** A job whose output is what a server of ours received. `serve` starts that, and gives the output's config. */
function sending(name: string, rows: number, serve: (bench: Bench, received: string[]) => Promise<object>): Workload {
  async function prepare(bench: Bench): Promise<Job> {
    const received: string[] = [];
    return {
      config: { input: fromFile(bench), output: await serve(bench, received) },
      // The last of them may still be on their way when the program has exited.
      output: () => until(() => received.length >= bench.rows).then(() => received.splice(0)),
    };
  }
  return { name, rows, prepare };
}

const toBackend = (settings: object) => async (bench: Bench, received: string[]) => ({
  http_client: { url: await backend(bench, (body) => (received.push(body), '')), ...settings },
});

async function webSocketServer(bench: Bench, connected: (socket: WebSocket, wire: Socket) => void) {
  const server = createHttpServer();
  new WebSocketServer({ server }).on('connection', (socket, request) =>
    connected(
      socket.on('error', () => {}),
      request.socket,
    ),
  );
  return { websocket: { url: `ws://${await listen(bench, server)}` } };
}

export default [
  posting('HTTP in', 50_000, { buffer: { sqlite: { path: 'buffer.db' } }, output: { drop: {} } }, 20),
  { ...posting('http_server with sync_response', 100_000, { output: { sync_response: {} } }), bare: 'http-server' },
  { ...sending('http_client output, by default (Tiffin keeps order)', 50_000, toBackend({})), bare: 'http-client' },
  sending('http_client output, 64 in flight', 100_000, toBackend({ max_in_flight: 64 })),
  {
    name: 'http processor',
    bare: 'http-client',
    rows: 50_000,
    prepare: async (bench) => ({
      config: {
        input: fromFile(bench),
        pipeline: { processors: [{ http: { url: await backend(bench, (body) => body) } }] },
        output: OUT,
      },
    }),
  },
  {
    name: 'http_client input, polling',
    rows: 50_000,
    async prepare(bench) {
      const http_client = { url: await backend(bench, () => '{"value":1}') };
      return {
        config: { input: { read_until: { check: `counter() == ${bench.rows}`, input: { http_client } } }, output: OUT },
      };
    },
  },
  {
    name: 'http_client input, streaming',
    rows: 400_000,
    async prepare(bench) {
      const body = readFileSync(readingsJson(bench), 'latin1');
      const url = await backend(bench, () => body);
      return { config: { input: { http_client: { url, stream: { enabled: true, reconnect: false } } }, output: OUT } };
    },
  },
  {
    name: 'socket input',
    rows: 400_000,
    async prepare(bench) {
      const bytes = readFileSync(readingsJson(bench));
      const address = await listen(
        bench,
        createServer((socket) => socket.write(bytes)),
      );
      return { config: { input: { socket: { network: 'tcp', address } }, output: OUT }, drive: allWritten(bench) };
    },
  },
  {
    name: 'socket_server',
    rows: 400_000,
    async prepare(bench) {
      const address = await freeAddress(bench);
      const [bytes, written] = [readFileSync(readingsJson(bench)), allWritten(bench)];
      async function drive(run: Run) {
        (await dial(address)).end(bytes);
        await written(run);
      }
      return { config: { input: { socket_server: { network: 'tcp', address } }, output: OUT }, drive };
    },
  },
  sending('socket output', 400_000, async (bench, received) => {
    const server = createServer((socket) => createInterface(socket).on('line', (line) => received.push(line)));
    return { socket: { network: 'tcp', address: await listen(bench, server) } };
  }),
  {
    name: 'websocket input',
    rows: 300_000,
    async prepare(bench) {
      const rows = rowsOf(bench);
      const input = await webSocketServer(bench, (socket, wire) => {
        wire.cork();
        for (const [at, row] of rows.entries()) {
          socket.send(row);
          if (at % 500 === 0) {
            wire.uncork();
            wire.cork();
          }
        }
        wire.uncork();
      });
      return { config: { input, output: OUT }, drive: allWritten(bench) };
    },
  },
  sending('websocket output', 300_000, (bench, received) =>
    webSocketServer(bench, (socket) => socket.on('message', (frame: Buffer) => received.push(String(frame)))),
  ),
  {
    name: 'csv_file',
    rows: 500_000,
    alone: true,
    prepare: (bench) => ({
      config: { input: { csv: { paths: [readingsCsv(bench)] } }, output: { csv_file: { path: 'files/out.csv' } } },
      output: (run) => readdirSync(join(run.folder, 'files')).flatMap((name) => linesIn(run, `files/${name}`).slice(1)),
    }),
  },
] satisfies Workload[];
