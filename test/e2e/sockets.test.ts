import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { connect as secureConnect } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { makeCertificates } from '../support/certificates.ts';
import { connectTo, httpServer, listening } from '../support/http.ts';
import { eventually, workspace } from '../support/tiffin.ts';

const STDOUT = { output: { stdout: {} } };
const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));

const boundPort = (run, network: string) =>
  eventually(() => Number(new RegExp(`Receiving ${network} socket messages at 127.0.0.1:(\\d+)`).exec(run.log())[1]));

test('socket_server reads each connection and datagram on its own, and outlives too long a line', async () => {
  const servers = [
    { network: 'tcp', codec: 'lines', max_buffer: 100 },
    { network: 'udp' },
    { network: 'tls', tls: { self_signed: true } },
  ];
  const run = workspace().start({
    input: { broker: { inputs: servers.map((each) => ({ socket_server: { address: '127.0.0.1:0', ...each } })) } },
    ...STDOUT,
  });
  const tcp = await boundPort(run, 'tcp');
  const [halting, endless] = [await connectTo(tcp), await connectTo(tcp)];
  halting.write('tcp ');
  endless.write('x'.repeat(1000));
  await eventually(() => expect(run.log()).toContain('max_buffer'));
  endless.end('x\nafter\n');
  halting.end('one\ntcp two');

  secureConnect({ host: '127.0.0.1', port: await boundPort(run, 'tls'), rejectUnauthorized: false }).end('tls\n');
  const udp = createSocket('udp4');
  onTestFinished(() => void udp.close());
  for (const datagram of ['udp one', 'udp two\nudp three\n'])
    udp.send(datagram, await boundPort(run, 'udp'), '127.0.0.1');

  await eventually(() =>
    expect(run.lines().toSorted()).toEqual(['after', 'tcp one', 'tcp two', 'tls', 'udp one', 'udp three', 'udp two']),
  );
  await connectTo(tcp);
  expect((await run.stop()).log).toMatch(/goes to the dead letters: .*longer than/);
});

test('a Unix socket carries messages in order from one program to another, also after a kill', async () => {
  const work = workspace();
  const unix = { network: 'unix', address: work.path('in.sock') };
  const killed = work.start({ input: { socket_server: unix }, ...STDOUT });
  await eventually(() => expect(existsSync(unix.address)).toBe(true));
  await killed.stop('SIGKILL');

  const server = work.start({
    input: { socket_server: { ...unix, scanner: { lines: { custom_delimiter: '|' } } } },
    ...STDOUT,
  });
  const sent = await work.run(
    { input: { stdin: {} }, output: { socket: { ...unix, codec: 'delim:|' } } },
    { stdin: numbers(20_000).join('\n') },
  );
  expect(sent.code).toBe(0);
  await eventually(() => expect(server.lines()).toHaveLength(20_000));
  expect(server.lines()).toEqual(numbers(20_000));
});

test('the socket input and output connect again when a connection ends', async () => {
  const sources: Socket[] = [];
  const received: string[] = [];
  let sinksClosed = 0;
  const from = await listening(createServer((socket) => sources.push(socket)));
  const to = await listening(
    createServer((socket) =>
      socket.on('data', (data) => (received.push(String(data)), socket.end())).on('close', () => sinksClosed++),
    ),
  );
  const tcp = (port: number) => ({ socket: { network: 'tcp', address: `127.0.0.1:${port}` } });
  workspace().start({ input: tcp(from), output: tcp(to) });
  for (const [index, word] of ['a', 'b', 'c'].entries()) {
    await eventually(() => sources[index].end(word));
    await eventually(() => expect(sinksClosed).toBe(index + 1));
  }
  expect(received).toEqual(['a\n', 'b\n', 'c\n']);
});

test('the socket output sends a datagram for each message, and refuses one that cannot fit', async () => {
  const received: string[] = [];
  const udp = createSocket('udp4').on('message', (datagram) => received.push(String(datagram)));
  onTestFinished(() => void udp.close());
  await once(udp.bind(0, '127.0.0.1'), 'listening');
  const { lines } = await workspace().run(
    {
      input: { stdin: {} },
      output: {
        fallback: [{ socket: { network: 'udp', address: `127.0.0.1:${udp.address().port}` } }, { stdout: {} }],
      },
    },
    { stdin: `a\n${'x'.repeat(70_000)}\nb\n` },
  );
  expect(lines.map((line) => line.length)).toEqual([70_000]);
  await eventually(() => expect(received).toEqual(['a\n', 'b\n']));
});

test('websocket reads from one server and writes to another, through TLS, a proxy and a lost connection', async () => {
  const { ca, server: identity, remove } = makeCertificates();
  onTestFinished(remove);
  const { server, url } = await httpServer(undefined, identity);
  const [received, greetings, tunnels] = [[], [], []];
  new WebSocketServer({ server }).on('connection', (socket, { url: path, headers }) => {
    socket.on('message', (frame: Buffer, binary) => {
      if (path === '/out') return received.push(String(frame));
      if (greetings.push([String(frame), binary, headers.authorization, socket.protocol]) > 2) return;
      for (const number of numbers(2000)) socket.send(number);
      socket.close();
    });
  });
  const proxy = await httpServer();
  proxy.server.on('connect', (request, client) => {
    tunnels.push(request.url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {})).pipe(client);
  });
  const tls = { enabled: true, root_cas_file: ca.certFile };
  const run = workspace().start({
    input: {
      websocket: {
        url: `${url.replace('http', 'ws')}/in`,
        tls,
        open_messages: ['hi'],
        open_message_type: 'text',
        headers: { 'Sec-WebSocket-Protocol': 'chat' },
        basic_auth: { enabled: true, username: 'u', password: 'pass' },
      },
    },
    output: { websocket: { url: `${url.replace('http', 'ws')}/out`, tls, proxy_url: proxy.url } },
  });
  await eventually(() => expect(received).toHaveLength(4000));
  expect(received).toEqual([...numbers(2000), ...numbers(2000)]);
  expect(greetings[0]).toEqual(['hi', false, `Basic ${btoa('u:pass')}`, 'chat']);
  expect(tunnels, run.log()).toEqual([new URL(url).host]);
  expect((await run.stop()).code).toBe(0);
});

test('the websocket input ends once max_retries is used up', async () => {
  const { url, requests } = await httpServer((_, response) => response.writeHead(503).end());
  const { code, log } = await workspace().run({
    input: { websocket: { url: url.replace('http', 'ws'), connection: { max_retries: 2 } } },
    ...STDOUT,
  });
  expect([code, requests.length]).toEqual([0, 3]);
  expect(log).toContain('max_retries');
});

test('a datagram that the scanner cannot read becomes a dead letter', async () => {
  const space = workspace();
  const scanner = { decompress: { algorithm: 'gzip', into: { lines: {} } } };
  const run = space.start({
    input: { socket_server: { network: 'udp', address: '127.0.0.1:0', scanner } },
    buffer: { sqlite: { path: 'buffer.db' } },
    ...STDOUT,
  });
  const udp = createSocket('udp4');
  onTestFinished(() => void udp.close());
  for (const datagram of ['not packed', gzipSync('packed')])
    udp.send(datagram, await boundPort(run, 'udp'), '127.0.0.1');
  await eventually(() => expect(run.lines()).toEqual(['packed']));
  expect((await space.command(['buffer', 'dead', 'show', 'buffer.db', '1']).exited).stdout).toContain('not packed');
});
