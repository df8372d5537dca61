/** Places where a row could go missing, come twice or leak, with no processor's failure to show for it. */
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { bufferSpace, numbered, range } from '../support/buffer.ts';
import { httpServer, untilListening } from '../support/http.ts';
import { eventually, freePort, workspace } from '../support/tiffin.ts';

const STATE = 'tiffin-state.db';
const SQLITE = { sqlite: { path: 'buffer.db' } };
const toFile = (path = 'out/rows.jsonl') => ({ file: { path } });
const tailing = { csv_tail: { paths: ['a.csv'], follow: false, columns: { n: 'integer' } } };
const table = (count: number) =>
  `n,t\n${range(count)
    .map((n) => `${n},2020-01-01T00:00:00Z\n`)
    .join('')}`;

it('a switch whose checks all fail refuses the message, and one that none wants is counted', async () => {
  const space = bufferSpace();
  const cases = [{ check: 'if this.n == 2 { throw("no") } else { this.n == 1 }', output: toFile() }];
  const metrics = { prometheus: { file_output_path: 'metrics' } };
  expect((await space.run({ input: numbered(3), output: { switch: { cases } }, metrics })).code).toBe(1);
  expect(space.delivered()).toEqual([1]);
  expect(await space.json('dead', 'show', STATE)).toMatchObject([{ stage: 'output', batch: [{ payload: '{"n":2}' }] }]);
  expect(space.read('metrics')).toMatch(/^output_dropped.* 1$/m);
});

it('a message that is rejected again and again is set aside in the end', async () => {
  const { code, log } = await workspace().run({ input: numbered(1), output: { reject: 'never' } });
  expect([code, log]).toEqual([1, expect.stringContaining('1 message was set aside')]);
});

it('rows too late for their window are set aside, and aggregated once it allows for them', async () => {
  const space = bufferSpace({ 'a.csv': table(100) });
  const config = (allowed_lateness: string) => ({
    input: tailing,
    buffer: { system_window: { size: '1h', timestamp_mapping: 'root = this.t', allowed_lateness } },
    pipeline: {
      processors: [
        { mapping: 'root.n = if batch_index() == 0 { batch_size() }\nroot = if batch_index() > 0 { deleted() }' },
      ],
    },
    output: toFile(),
  });
  expect([(await space.run(config('1s'))).code, space.delivered()]).toEqual([1, []]);
  expect(await space.json('dead', 'list', STATE)).toHaveLength(100);
  await space.json('dead', 'replay', STATE, '--all');
  expect([(await space.run(config('876000h'))).code, space.delivered()]).toEqual([0, [100]]);
});

it.each([[{ none: {} }], [SQLITE]])(
  'read_until over csv_tail goes on from its last run, with the buffer %j',
  async (buffer) => {
    const space = bufferSpace({ 'a.csv': table(1500) });
    const config = { input: { read_until: { input: tailing, check: 'counter() == 400' } }, buffer, output: toFile() };
    for (const rows of [400, 800, 1200, 1500]) {
      expect((await space.run(config)).code).toBe(0);
      expect(space.delivered()).toEqual(range(rows));
    }
    appendFileSync(space.path('a.csv'), '1501,x\n');
    await space.run(config);
    expect(space.delivered()).toEqual(range(1501));
  },
);

it('read_until restarts its child only when what it sent is safe', async () => {
  const { url, bodies } = await httpServer((_, response) => setTimeout(() => response.end(), 500));
  const space = workspace({ 'in/a': 'first' });
  const input = { file: { paths: ['in/*'], delete_on_finish: true } };
  space.start({
    input: { read_until: { input, check: 'false', restart_input: true } },
    output: { http_client: { url } },
  });
  await eventually(() => expect(existsSync(space.path('in/a'))).toBe(false));
  space.write('in/b', 'second');
  await eventually(() => expect(bodies()).toContain('second'));
  expect(bodies()).toEqual(['first', 'second']);
});

it.each(['broker', 'sequence'])('an input resource that a %s names twice is read once', async (kind) => {
  const space = bufferSpace();
  const input = { [kind]: { inputs: [{ resource: 'rows' }, { resource: 'rows' }] } };
  await space.run({ input, input_resources: [{ label: 'rows', ...numbered(3) }], output: toFile() });
  expect(space.delivered()).toEqual([1, 2, 3]);
});

it('fallback keeps order while all its children are down', async () => {
  let failures = 0;
  const delivered: number[] = [];
  const { url } = await httpServer(({ body }, response) => {
    if (++failures <= 6) response.statusCode = 503;
    else delivered.push(JSON.parse(body).n);
    response.end();
  });
  const space = bufferSpace();
  space.breakOutput();
  const input = numbered(300, 0, { interval: '1ms' });
  const { code } = await space.run({ input, output: { fallback: [{ http_client: { url, retries: 0 } }, toFile()] } });
  expect([code, delivered]).toEqual([0, range(300)]);
  rmSync(space.path('out'));
});

it('a join sets aside a message that has no id', async () => {
  const space = bufferSpace({ a: '{"id":1,"n":1}\n{"n":2}\n' });
  const input = {
    sequence: { sharded_join: { type: 'full-outer', id_path: 'id' }, inputs: [{ file: { paths: ['a'] } }] },
  };
  expect([(await space.run({ input, output: toFile() })).code, space.delivered()]).toEqual([1, [1]]);
  expect(await space.json('dead', 'show', STATE)).toMatchObject([{ batch: [{ payload: '{"n":2}' }] }]);
});

it('bytes that are not UTF-8 are neither read as JSON nor confused as keys', async () => {
  const space = bufferSpace();
  const processors = [{ dedupe: { cache: 'seen', key: '${! content() }' } }, { mapping: 'root = this' }];
  const config = { pipeline: { processors }, cache_resources: [{ label: 'seen', memory: {} }] };
  const { lines } = await space.run(config, { stdin: Buffer.from('"\xe4"\n"\xf6"\n', 'latin1') });
  expect(lines).toEqual([]);
  expect(await space.json('dead', 'list', STATE)).toMatchObject(
    Array(2).fill({ error: expect.stringContaining('not UTF-8') }),
  );
});

it("a request's credentials can be read, and are stored or sent on only if the config asks", async () => {
  const [space, port, receiver] = [bufferSpace(), await freePort(), await httpServer()];
  const tiffin = space.start({
    input: {
      http_server: { address: `127.0.0.1:${port}` },
      processors: [{ mapping: 'root.length = meta("Authorization").length()' }],
    },
    buffer: SQLITE,
    pipeline: { processors: [{ mutation: 'root.site = @site\nroot.all = metadata().keys().contains("site")' }] },
    output: { http_client: { url: receiver.url, metadata: { include_patterns: ['.*'] } } },
  });
  await untilListening(port);
  const headers = {
    Authorization: 'Bearer s3cret-a',
    Cookie: 'site=north; session=s3cret-b',
    'X-Api-Key': 's3cret-c',
    'X-Line': '4',
  };
  await fetch(`http://127.0.0.1:${port}/post?access_token=s3cret-d`, { method: 'POST', body: '{}', headers });
  await eventually(() => expect(receiver.bodies()).toEqual(['{"all":false,"length":15,"site":"north"}']));
  expect(receiver.requests[0]!.headers['x-line']).toBe('4');
  expect(JSON.stringify(receiver.requests[0]!.headers)).not.toMatch(/s3cret|north/);
  expect(readFileSync(space.path('buffer.db-wal'), 'latin1')).toContain('north');
  expect(readFileSync(space.path('buffer.db-wal'), 'latin1') + tiffin.log()).not.toContain('s3cret');
});

it('a filter that names a credential sends it on', async () => {
  const [port, receiver] = [await freePort(), await httpServer()];
  workspace().start({
    input: { http_server: { address: `127.0.0.1:${port}` } },
    output: { http_client: { url: receiver.url, metadata: { include_prefixes: ['Authorization'] } } },
  });
  await untilListening(port);
  await fetch(`http://127.0.0.1:${port}/post`, {
    method: 'POST',
    body: '{}',
    headers: { Authorization: 'a', Cookie: 'b=c' },
  });
  expect([receiver.requests[0]!.headers.authorization, receiver.requests[0]!.headers.cookie]).toEqual(['a', undefined]);
});
