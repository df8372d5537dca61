import { generateKeyPairSync, verify } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../support/certificates.ts';
import { httpServer } from '../support/http.ts';
import { eventually, workspace } from '../support/tiffin.ts';

const SHOW = { mapping: 'root = {"body": content().string(), "meta": @, "error": error()}' };
const QUICK = { retry_period: '1ms' };

const each = (texts: string[], batch_size = 1) => ({
  generate: {
    count: texts.length,
    batch_size,
    interval: '',
    mapping: `root = ${JSON.stringify(texts)}.index(counter() - 1)\nmeta k = "é"`,
  },
});

/** Sends one message through an `http` processor for each case, all in one process. */
async function ask(cases: Record<string, object>, files = {}) {
  const processors = Object.entries(cases).map(([name, http]) => ({
    check: `content() == "${name}"`,
    processors: [{ http: { ...QUICK, ...http } }],
  }));
  const names = Object.keys(cases);
  const { lines, log } = await workspace(files).run({
    input: each(names),
    pipeline: { processors: [{ switch: processors }, SHOW] },
    output: { stdout: {} },
  });
  expect(lines, log).toHaveLength(names.length);
  return { log, ...Object.fromEntries(names.map((name, index) => [name, JSON.parse(lines[index])])) };
}

describe('the http processor', () => {
  test('gives responses, statuses and headers, and retries only what may pass', async () => {
    let busy = 2;
    const { url, requests } = await httpServer(({ url: path }, response) => {
      if (path === '/hang') return;
      if (path === '/busy') return response.writeHead(busy-- > 0 ? 429 : 200).end('free');
      if (path === '/gzip')
        return response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('a'.repeat(5000)));
      response.writeHead(Number(path.slice(1, 4)), { 'X-Id': ['1', '2'] }).end('why\n');
    });
    const got = await ask({
      ok: {
        url: `${url}/200`,
        extract_headers: { include_prefixes: ['x-'] },
        metadata: { include_patterns: ['^k$'] },
        headers: { host: 'h.test' },
        payload: '<${! content() }>',
      },
      outage: { url: `${url}/500?key=hidden`, retries: 2 },
      refusal: { url: `${url}/422` },
      dropped: { url: `${url}/404`, drop_on: [404] },
      allowed: { url: `${url}/409`, successful_on: [409] },
      busy: { url: `${url}/busy` },
      hang: { url: `${url}/hang`, timeout: '50ms', retries: 0 },
      gzip: { url: `${url}/gzip` },
      bomb: { url: `${url}/gzip`, max_response_size: 4999 },
      large: { url: `${url}/201`, max_response_size: 3 },
      header: { url: `${url}/202`, headers: { a: '${! "x\\r\\nB: y" }' } },
    });
    const to = (path: string) => requests.filter((request) => request.url.startsWith(path));

    expect(got.ok).toEqual({ body: 'why\n', error: null, meta: { k: 'é', 'x-id': '1', http_status_code: 200 } });
    expect(to('/200')).toMatchObject([
      {
        method: 'POST',
        body: '<ok>',
        headers: { host: 'h.test', k: 'Ã©', 'content-type': 'application/octet-stream' },
      },
    ]);
    expect(got.outage).toEqual({
      body: 'outage',
      meta: { k: 'é', http_status_code: 500 },
      error: `${url}: HTTP request returned unexpected response code (500): 500 Internal Server Error, Error: why`,
    });
    expect(got.log).not.toContain('hidden');
    expect(['/500', '/422', '/404', '/busy', '/201', '/202'].map((path) => to(path).length)).toEqual([
      3, 1, 1, 3, 1, 0,
    ]);
    expect(got.dropped.error).toContain('404');
    expect(got.allowed).toMatchObject({ error: null, meta: { http_status_code: 409 } });
    expect(got.busy.body).toBe('free');
    expect(got.hang.error).toContain('no progress for 0.05s');
    expect(got.gzip.body).toHaveLength(5000);
    expect(got.bomb.error).toContain('max_response_size');
    expect(got.large.error).toContain('max_response_size');
    expect(got.header.error).toContain('line break');
  });

  test('follows only the redirects that are safe, and keeps credentials at home', async () => {
    const other = await httpServer((_, response) => response.end('elsewhere'));
    const { url, requests } = await httpServer(({ url: path, body }, response) => {
      const [, status, where] = path.split('/');
      if (status === 'end') return response.end(`end ${body}`);
      response.writeHead(Number(status), { location: { home: '/end', away: other.url, loop: path }[where] }).end();
    });
    const secrets = {
      retries: 0,
      basic_auth: { enabled: true, username: 'u', password: 'pass' },
      headers: { 'X-Api-Key': 'key' },
    };
    const got = await ask({
      login: { url: `${url}/302/home`, ...secrets },
      seeOther: { url: `${url}/303/home`, successful_on: [303] },
      again: { url: `${url}/307/home`, ...secrets },
      postAway: { url: `${url}/308/away`, ...secrets },
      getAway: { url: `${url}/302/away`, verb: 'GET', ...secrets },
      loop: { url: `${url}/301/loop`, verb: 'GET', retries: 0 },
    });
    expect(got.login.error).toContain('(302)');
    expect(got.seeOther).toMatchObject({ error: null, meta: { http_status_code: 303 } });
    expect(got.again.body).toBe('end again');
    expect(requests.filter((request) => request.url === '/end')).toMatchObject([
      { headers: { authorization: `Basic ${btoa('u:pass')}`, 'x-api-key': 'key' } },
    ]);
    expect(got.postAway.error).toContain('(308)');
    expect(got.getAway.body).toBe('elsewhere');
    expect(other.requests).toHaveLength(1);
    expect(JSON.stringify(other.requests)).not.toMatch(/authorization|api-key/);
    expect(got.loop.error).toContain('more than 10 redirects');
  });

  test('authenticates, verifies certificates and uses a proxy', async () => {
    const { ca, server, client, remove } = makeCertificates();
    onTestFinished(remove);
    const secure = await httpServer((_, response) => response.end('secure'), {
      ...server,
      ca: ca.cert,
      requestCert: true,
    });
    const proxy = await httpServer(({ url: target, headers }, response) =>
      response.end(`${target} ${headers['proxy-authorization']}`),
    );
    let tokens = 0;
    const { url, requests } = await httpServer(({ url: path, headers: { authorization } }, response) => {
      if (path === '/token') return response.end(JSON.stringify({ access_token: `t${++tokens}`, expires_in: 3600 }));
      if (path === '/no-token') return response.writeHead(400).end('{"error":"invalid_client"}');
      if (authorization && authorization !== 'Bearer t1') return response.end(authorization);
      response
        .writeHead(401, { 'www-authenticate': 'Digest realm="r", nonce="n", qop="auth", algorithm=SHA-256' })
        .end();
    });
    const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
    const oauth2 = {
      enabled: true,
      client_key: 'k y',
      client_secret: 'shh!',
      token_url: `${url}/token`,
      scopes: ['a', 'b'],
    };
    const got = await ask(
      {
        inUrl: { url: url.replace('//', '//u:p%40ss@') },
        oauth2: { url, oauth2, retries: 0 },
        noToken: { url, oauth2: { ...oauth2, token_url: `${url}/no-token` }, retries: 0 },
        digest: { url, digest_auth: { enabled: true, username: 'u', password: 'pass' }, retries: 0 },
        jwt: {
          url,
          jwt: { enabled: true, private_key_file: 'key.pem', signing_method: 'RS256', claims: { sub: 'me', n: 1 } },
        },
        stranger: { url: secure.url, retries: 0 },
        trusted: {
          url: secure.url,
          tls: { enabled: true, root_cas: ca.cert, client_certs: [{ cert: client.cert, key: client.key }] },
        },
        proxied: { url: `${url}/x`, proxy_url: proxy.url.replace('//', '//u:pass@') },
      },
      { 'key.pem': privateKey.export({ type: 'pkcs1', format: 'pem' }) },
    );
    expect(got.inUrl.body).toBe(`Basic ${btoa('u:p@ss')}`);
    expect(got.oauth2.body).toBe('Bearer t2');
    expect(requests.find((request) => request.url === '/token')).toMatchObject({
      body: 'grant_type=client_credentials&scope=a+b',
      headers: { authorization: `Basic ${btoa('k+y:shh%21')}` },
    });
    expect(got.noToken.error).toContain('the provider answered 400 (invalid_client)');
    expect(got.digest.body).toMatch(/^Digest username="u".*response="\w{64}"/);
    const [header, claims, signature] = got.jwt.body.slice('Bearer '.length).split('.');
    expect(atob(claims)).toBe('{"n":1,"sub":"me"}');
    expect(verify('sha256', Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, 'base64url'))).toBe(
      true,
    );
    expect(got.stranger.error).toMatch(/certificate/);
    expect(got.trusted.body).toBe('secure');
    expect(got.proxied.body).toBe(`${url}/x Basic ${btoa('u:pass')}`);
  });

  test('sends a batch in parallel, and as a multipart body', async () => {
    const held = [];
    const { url, requests } = await httpServer(({ url: path, headers, body }, response) => {
      if (path === '/echo') return response.writeHead(200, { 'content-type': headers['content-type'] }).end(body);
      if (held.unshift(() => response.end(body.toUpperCase())) === 3) for (const answer of held) answer();
    });
    const { lines } = await workspace().run({
      input: each(['a', 'b', 'c'], 3),
      pipeline: {
        processors: [
          { http: { url, parallel: true, timeout: '30s' } },
          { http: { url: `${url}/echo`, batch_as_multipart: true } },
        ],
      },
      output: { stdout: {} },
    });
    expect(lines).toEqual(['A', 'B', 'C']);
    expect(requests).toHaveLength(4);
  });
});

describe('the http_client output', () => {
  test('keeps order through outages, and passes on only what is refused', async () => {
    const outages = [503, 401, 429, 404, 302];
    const delivered = [];
    const { url } = await httpServer(({ body }, response) => {
      const status = Number(body) || (body === 'b' && outages.shift()) || 200;
      if (status === 200) delivered.push(body);
      response.writeHead(status, { location: '/login' }).end();
    });
    const { lines, code } = await workspace().run({
      input: each(['a', '400', 'b', '413', 'c', '422', 'd'], 2),
      output: {
        fallback: [
          {
            retry: {
              backoff: { initial_interval: '1ms', max_interval: '1ms' },
              output: { http_client: { url, ...QUICK } },
            },
          },
          { stdout: {} },
        ],
      },
    });
    expect({ code, lines, delivered }).toEqual({
      code: 0,
      lines: ['400', '413', '422'],
      delivered: ['a', 'b', 'c', 'd'],
    });
  });

  test('sends max_in_flight requests at once, with the parts that the config describes', async () => {
    const held = [];
    const { url, bodies } = await httpServer(
      (_, response) => held.push(response) === 3 && held.map((each) => each.end()),
    );
    const multipart = [{ content_disposition: 'form-data; filename="${! content() }"', body: '${! content() }' }];
    const { code } = await workspace().run({
      input: each(['a', 'b', 'c"; name="x']),
      output: { http_client: { url, max_in_flight: 3, timeout: '30s', multipart } },
    });
    expect(code).toBe(0);
    expect(bodies()).toContainEqual(expect.stringContaining('filename="c%22; name=%22x"\r\n\r\nc"; name="x\r\n'));
  });

  test('passes lint with a placeholder for its url, and stops at once when run', async () => {
    const work = workspace({ 'config.yaml': 'output: { http_client: { url: placeholder } }' });
    expect((await work.command(['lint', 'config.yaml']).exited).code).toBe(0);
    expect(await work.run(work.read('config.yaml'))).toMatchObject({
      code: 1,
      log: expect.stringContaining('url is not valid'),
    });
  });

  test('stops at once if its certificate file is missing', async () => {
    const { url } = await httpServer();
    const { code, log } = await workspace().run({
      input: each(['a']),
      output: { http_client: { url, tls: { enabled: true, root_cas_file: 'no.pem' } } },
    });
    expect(code).toBe(1);
    expect(log).toContain('no.pem');
  });
});

describe('the http_client input', () => {
  test('pages by the previous message, through an outage and an empty body', async () => {
    const hitches = [500, 204];
    const { url } = await httpServer(({ url: path }, response) => {
      const page = Number(path.slice('/?page='.length));
      if (page === 1 && hitches.length > 0) return response.writeHead(hitches.shift()).end();
      if (page < 3) response.end(`{"next":${page + 1}}`);
    });
    const run = workspace().start({
      input: { http_client: { url: `${url}/?page=\${! this.next | 0 }`, retries: 0, timeout: '5m' } },
      output: { stdout: {} },
    });
    await eventually(() => expect(run.lines()).toEqual(['{"next":1}', '{"next":2}', '{"next":3}']));
    expect((await run.stop()).code).toBe(0);
  });

  test('streams lines as they come, and fails if the stream is cut', async () => {
    let feed;
    const { url } = await httpServer((_, response) => (feed = response).write('a\n\nb\nhal'));
    const run = workspace().start({
      input: { http_client: { url, max_response_size: 1, stream: { enabled: true, reconnect: false } } },
      output: { stdout: {} },
    });
    await eventually(() => expect(run.lines()).toEqual(['a', 'b']));
    feed.destroy();
    expect(await run.exited).toMatchObject({ code: 1, lines: ['a', 'b'] });
  });

  test('opens a stream again when it ends', async () => {
    let opened = 0;
    const { url } = await httpServer(
      (_, response) =>
        ++opened < 3 && response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(`${opened};x`)),
    );
    const run = workspace().start({
      input: { http_client: { url, stream: { enabled: true, codec: 'delim:;' } } },
      output: { stdout: {} },
    });
    await eventually(() => expect(run.lines()).toEqual(['1', 'x', '2', 'x']));
    expect((await run.stop()).code).toBe(0);
  });
});
