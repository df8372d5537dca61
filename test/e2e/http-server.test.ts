import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { Agent, request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { makeCertificates } from '../support/certificates.ts';
import { connectTo, httpServer, untilListening } from '../support/http.ts';
import { eventually, freePort, workspace } from '../support/tiffin.ts';

const ECHO = { output: { sync_response: {} } };

async function serve(settings: object, rest: object = ECHO) {
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const run = workspace().start({ input: { http_server: { address, timeout: '30s', ...settings } }, ...rest });
  await eventually(() => expect(run.log()).toContain('Receiving HTTP'));
  return { run, port, url: `http://${address}` };
}

async function post(url: string, body, options = {}) {
  const response = await request(url, { method: 'POST', body, ...options });
  return { status: response.statusCode, headers: response.headers, body: await response.body.text() };
}

async function webSocket(url: string, options = {}) {
  const socket = new WebSocket(url.replace('http', 'ws'), options);
  const frames: string[] = [];
  socket.on('message', (frame: Buffer) => frames.push(String(frame)));
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  return { socket, frames };
}

test('gives each request its metadata and its own answer', async () => {
  const { url, port } = await serve(
    {
      path: '/in/{id}',
      sync_response: {
        status: '${! @status | 200 }',
        headers: { 'X-Id': '${! @id }' },
        metadata_headers: { include_prefixes: ['q'] },
      },
    },
    {
      pipeline: {
        processors: [
          {
            mapping:
              'root = if content() == "meta" { @.assign({"cookies": [@Cookie, @c, meta("d")]}) } else { content().uppercase() }',
          },
        ],
      },
      output: {
        switch: {
          cases: [
            { check: 'content() == "BAD"', output: { reject: 'no thanks' } },
            { check: 'content() == "QUIET"', output: { drop: {} } },
            ECHO,
          ],
        },
      },
    },
  );
  const headers = ['x-my-name', '1', 'X-MY-NAME', '2', 'cookie', 'c=1; d="2"', 'user-agent', 'me'];
  const shown = await post(`${url}/in/a%20b?q=1&q=2&status=201&http_server_verb=X&X-My-Name=3`, 'meta', { headers });
  expect(shown).toMatchObject({ status: 201, headers: { 'x-id': 'a b', q: '1' } });
  expect(JSON.parse(shown.body)).toEqual({
    Connection: 'keep-alive',
    'Content-Length': '4',
    cookies: ['c=1; d="2"', '1', '2'],
    'User-Agent': 'me',
    'X-My-Name': '1',
    id: 'a b',
    q: '1',
    status: '201',
    http_server_remote_ip: '127.0.0.1',
    http_server_request_path: '/in/a b',
    http_server_user_agent: 'me',
    http_server_verb: 'POST',
  });

  const words = Array.from({ length: 60 }, (_, index) => ['bad', 'quiet', `w${index}`][index % 3]);
  const answers = await Promise.all(words.map((word) => post(`${url}/in/1`, word)));
  expect(answers.map(({ status, body }) => `${status} ${body}`)).toEqual(
    words.map((word) => ({ bad: '502 no thanks\n', quiet: '200 ' })[word] ?? `200 ${word.toUpperCase()}`),
  );

  const multipart = { headers: { 'content-type': 'multipart/mixed; boundary=b' } };
  expect((await post(`${url}/in/1`, '--b\r\n\r\none\r\n--b\r\n\r\ntwo\r\n--b--', multipart)).body).toMatch(
    /\r\n\r\nONE\r\n--.*\r\n\r\nTWO\r\n--/s,
  );
  expect((await post(`${url}/in/1`, '--b\r\n\r\none', multipart)).status).toBe(400);
  expect((await post(`${url}/in/1`, 'x', { method: 'PUT' })).status).toBe(405);
  expect((await post(`${url}/out`, 'x')).status).toBe(404);
  expect((await post(`${url}/in/1?q=a%0D%0ASet-Cookie:x`, 'x')).status).toBe(502);

  const packed = await fetch(`${url}/in/1`, { method: 'POST', body: 'x'.repeat(5000) });
  expect([packed.headers.get('content-encoding'), await packed.text()]).toEqual(['gzip', 'X'.repeat(5000)]);

  const java = await connectTo(port);
  java.write(
    'POST /in/1 HTTP/1.1\r\nHost: a\r\nConnection: Upgrade, close\r\nUpgrade: h2c\r\nContent-Length: 4\r\n\r\njava',
  );
  expect(await text(java)).toMatch(/^HTTP\/1.1 200.*JAVA$/s);
});

test('answers only after delivery, also at shutdown', async () => {
  const held = [];
  let holding = true;
  const backend = await httpServer(({ body }, response) =>
    holding ? held.push(() => response.end(`got ${body}`)) : response.end(),
  );
  const { url, run } = await serve(
    {},
    { output: { http_client: { url: backend.url, timeout: '30s', propagate_response: true } } },
  );
  let answered = 0;
  const send = (body: string) => post(`${url}/post`, body).finally(() => answered++);
  const first = send('a');
  await eventually(() => expect(held).toHaveLength(1));
  expect(answered).toBe(0);

  run.child.kill('SIGTERM');
  await eventually(async () => expect((await post(`${url}/post`, 'late', { headersTimeout: 200 })).status).toBe(503));
  holding = false;
  for (const answer of held) answer();
  expect(await first).toMatchObject({ status: 200, body: 'got a' });
  expect((await run.exited).code).toBe(0);
});

test('has the http_client output serve waiting clients together', async () => {
  let [open, mostOpen] = [0, 0];
  const backend = await httpServer(({ body }, response) => {
    mostOpen = Math.max(mostOpen, ++open);
    setTimeout(() => (open--, response.end(body)), 50);
  });
  const { url } = await serve(
    {},
    { output: { http_client: { url: backend.url, timeout: '30s', propagate_response: true } } },
  );
  const words = Array.from({ length: 20 }, (_, index) => `w${index}`);
  await eventually(async () => {
    const answers = await Promise.all(words.map((word) => post(`${url}/post`, word)));
    expect(answers.map(({ body }) => body)).toEqual(words);
    expect(mostOpen).toBeGreaterThan(1);
  });
});

test('holds to its limits, and goes on', async () => {
  const backend = await httpServer(({ body }, response) => body !== 'stuck' && response.end());
  const { url, port } = await serve(
    { max_body_size: '1KiB', read_timeout: '1s', timeout: '3s', max_connections: 8 },
    { output: { http_client: { url: backend.url, timeout: '1m', max_in_flight: 2 } } },
  );
  const stuck = post(`${url}/post`, 'stuck');
  const [slow, silent] = [await connectTo(port), await connectTo(port)];
  slow.write('POST /post HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf');
  expect((await post(`${url}/post`, 'x'.repeat(1025))).status).toBe(413);
  expect((await post(`${url}/post`, [Buffer.alloc(1000), Buffer.alloc(1000)].values())).status).toBe(413);
  expect(await text(slow)).toMatch(/^HTTP\/1.1 408/);
  expect(await text(silent)).toMatch(/^HTTP\/1.1 408/);
  expect((await stuck).status).toBe(408);

  const crowd = await Promise.all(Array.from({ length: 9 }, () => connectTo(port)));
  expect(await Promise.race(crowd.map((socket) => text(socket).catch(() => '')))).toBe('');
  for (const socket of crowd) socket.destroy();
  await eventually(async () => expect((await post(`${url}/post`, 'x'.repeat(1024))).status).toBe(200));
  expect(new Set(backend.bodies())).toEqual(new Set(['stuck', 'x'.repeat(1024)]));
});

test('takes WebSocket messages in order, under the same rate limit as requests', async () => {
  const { url, run } = await serve(
    { ws_welcome_message: 'hello', ws_rate_limit_message: 'slow down', rate_limit: 'few', max_body_size: 100 },
    {
      ...ECHO,
      pipeline: { processors: [{ mapping: 'root = content().string() + @who' }] },
      rate_limit_resources: [{ label: 'few', local: { count: 200, interval: '1h' } }],
    },
  );
  await expect(webSocket(`${url}/post/ws`, { origin: 'http://other.test' })).rejects.toThrow('403');
  const { socket, frames } = await webSocket(`${url}/post/ws?who=me`);
  const numbers = Array.from({ length: 200 }, (_, index) => String(index));
  for (const number of numbers) socket.send(number);
  await eventually(() => expect(frames).toEqual(['hello', ...numbers.map((number) => `${number}me`)]));
  socket.send('one too many');
  await eventually(() => expect(frames.at(-1)).toBe('slow down'));
  expect(await post(`${url}/post`, 'x')).toMatchObject({
    status: 429,
    headers: { 'retry-after': expect.stringMatching(/^3\d{3}$/) },
  });

  const greedy = await webSocket(`${url}/post/ws`);
  greedy.socket.send('x'.repeat(101));
  expect((await once(greedy.socket, 'close'))[0]).toBe(1009);
  const [[closeCode], { code }] = await Promise.all([once(socket, 'close'), run.stop()]);
  expect([closeCode, code]).toEqual([1001, 0]);
});

test("shares the program's port, with its TLS, password and CORS", async () => {
  const { ca, server, remove } = makeCertificates();
  onTestFinished(remove);
  const port = await freePort();
  workspace().start({
    http: {
      address: `127.0.0.1:${port}`,
      cert_file: server.certFile,
      key_file: server.keyFile,
      basic_auth: { enabled: true, username: 'u', password_hash: createHash('sha256').update('pass').digest('base64') },
      cors: { enabled: true, allowed_origins: ['http://page.test'], allowed_headers: ['authorization'] },
    },
    input: {
      http_server: { path: '/in/', timeout: '30s' },
      processors: [{ mapping: 'root = @\nroot.Authorization = @Authorization' }, { sync_response: {} }],
    },
    output: { drop: {} },
  });
  await untilListening(port);
  const url = `https://127.0.0.1:${port}`;
  const dispatcher = new Agent({ connect: { ca: ca.cert } });
  const authorization = `Basic ${btoa('u:pass')}`;
  const call = (path: string, method: string, headers = {}) => post(url + path, null, { dispatcher, method, headers });

  expect(await call('/metrics', 'GET')).toMatchObject({
    status: 401,
    headers: { 'www-authenticate': 'Basic realm="restricted", charset="UTF-8"' },
  });
  expect((await call('/in/x', 'POST', { authorization: `Basic ${btoa('u:guess')}` })).status).toBe(401);
  expect((await call('/ping', 'GET', { authorization })).body).toBe('pong');

  const posted = await call('/bento/in/deep/er', 'POST', { authorization, origin: 'http://page.test' });
  expect(posted.headers['access-control-allow-origin']).toBe('http://page.test');
  expect(JSON.parse(posted.body)).toMatchObject({ http_server_tls_version: 'TLSv1.3', Authorization: 'Basic' });

  const preflight = async (origin: string, method: string, wanted: string) => {
    const { status, headers } = await call('/in/', 'OPTIONS', {
      origin,
      'access-control-request-method': method,
      'access-control-request-headers': wanted,
    });
    return [status, headers['access-control-allow-origin']];
  };
  expect(await preflight('http://page.test', 'POST', 'authorization')).toEqual([200, 'http://page.test']);
  expect(await preflight('http://other.test', 'POST', '')).toEqual([200, undefined]);
  expect(await preflight('http://page.test', 'TRACE', '')).toEqual([405, undefined]);
  expect(await preflight('http://page.test', 'POST', 'x-other')).toEqual([403, undefined]);

  await expect(webSocket(`${url}/post/ws`, { ca: ca.cert })).rejects.toThrow('401');
  const { socket, frames } = await webSocket(`${url}/post/ws`, { ca: ca.cert, headers: { authorization } });
  socket.send('x');
  await eventually(() => expect(frames[0]).toContain('"http_server_request_path":"/post/ws"'));
});

test.each(['its own', "the program's"])(
  "on %s port, refuses another site's page unless cors allows it",
  async (whose) => {
    const port = await freePort();
    const listener = { address: `127.0.0.1:${port}`, cors: { enabled: true, allowed_origins: ['http://friend.test'] } };
    const run = workspace().start({
      ...(whose === 'its own' ? { input: { http_server: listener } } : { http: listener, input: { http_server: {} } }),
      output: { stdout: {} },
    });
    await untilListening(port);
    const url = `http://${listener.address}`;
    const senders = {
      stranger: { origin: 'http://other.test' },
      sandboxed: { origin: 'null' },
      unnamed: { 'sec-fetch-site': 'cross-site' },
      program: {},
      own: { origin: url },
      proxied: { origin: 'https://public.test', 'sec-fetch-site': 'same-origin' },
      friend: { origin: 'http://friend.test', 'sec-fetch-site': 'cross-site' },
    };
    const statuses = [];
    for (const [name, headers] of Object.entries(senders))
      statuses.push((await post(`${url}/post`, name, { headers })).status);
    expect(statuses).toEqual([403, 403, 403, 200, 200, 200, 200]);

    await expect(webSocket(`${url}/post/ws`, senders.stranger)).rejects.toThrow('403');
    (await webSocket(`${url}/post/ws`, { origin: senders.friend.origin })).socket.send('frame');
    await eventually(() => expect(run.lines()).toEqual(['program', 'own', 'proxied', 'friend', 'frame']));
  },
);

test('WebSocket messages over the rate limit wait for it, and none is lost', async () => {
  const { url } = await serve(
    { rate_limit: 'few' },
    { ...ECHO, rate_limit_resources: [{ label: 'few', local: { count: 2, interval: '100ms' } }] },
  );
  const { socket, frames } = await webSocket(`${url}/post/ws`);
  const began = performance.now();
  for (const letter of 'abcdefg') socket.send(letter);
  await eventually(() => expect(frames.join('')).toBe('abcdefg'));
  expect(performance.now() - began).toBeGreaterThan(200);
});

test('keeps a header that is not UTF-8, and sends no such metadata as one', async () => {
  const { url } = await serve(
    { sync_response: { metadata_headers: { include_prefixes: ['key'] } } },
    { ...ECHO, pipeline: { processors: [{ mapping: 'root = @Unit\nmeta key = content()' }] } },
  );
  expect((await post(`${url}/post`, 'text', { headers: { unit: '\xb0C' } })).body).toBe('°C');
  expect((await post(`${url}/post`, Buffer.of(255))).status).toBe(502);
});
