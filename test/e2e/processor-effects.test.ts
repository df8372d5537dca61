/** What processors do besides changing a batch: logs, metrics, waits, limits and their part in delivery. */
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { eventually, freePort, scrape, workspace } from '../support/tiffin.ts';

const once = (mapping) => ({ generate: { count: 1, interval: '', mapping } });
const showError = { mapping: 'root = error()' };

describe('an archive that goes through the sqlite buffer', () => {
  const pre = (format) => [{ archive: { format, path: '${! @n }' } }, { compress: { algorithm: 'gzip' } }];

  test.each(['binary', 'lines', 'json_array', 'tar'])(
    "gives back each message's metadata and flag: %s",
    async (format) => {
      const { code, lines, log } = await workspace().run({
        input: {
          ...once('root = [1, 2, 3]'),
          processors: [
            { unarchive: { format: 'json_array' } },
            { mutation: 'meta = {"n": this, "gone": this, "replaced": this}' },
            { mapping: 'root = if this == 1 { throw("no") }' },
          ],
        },
        buffer: {
          sqlite: {
            path: 'buffer.db',
            pre_processors: pre(format),
            post_processors: [
              { mutation: 'meta gone = deleted()\nmeta replaced = "all"' },
              { decompress: { algorithm: 'gzip' } },
              { unarchive: { format } },
            ],
          },
        },
        pipeline: { processors: [{ mapping: 'root = [this, @.without("archive_filename"), errored()]' }] },
      });
      expect(code, log).toBe(0);
      expect(lines.map((line) => JSON.parse(line))).toEqual([1, 2, 3].map((n) => [n, { n, replaced: 'all' }, n === 1]));
    },
  );
});

test('when one message of a switch or branch fails to be delivered, only it comes again', async () => {
  const pass = [{ mapping: 'root = this' }];
  const { lines } = await workspace().run({
    input: { generate: { count: 3, batch_size: 3, interval: '', mapping: 'root.n = counter()' } },
    pipeline: {
      processors: [
        { switch: [{ check: 'this.n > 1', processors: pass }] },
        { branch: { processors: pass, result_map: 'root.copy = this.n' } },
        { workflow: { branches: { only: { processors: pass } } } },
        { retry: { processors: [{ jq: { query: '.copy' } }] } },
      ],
    },
    output: {
      switch: {
        cases: [{ check: 'this == 2 && count("tries") == 1', output: { reject: 'no' } }, { output: { stdout: {} } }],
      },
    },
  });
  expect(lines).toEqual(['1', '3', '2']);
});

test('each limit flags the message and names itself', async () => {
  const packed = `root = "${gzipSync('x'.repeat(101)).toString('hex')}".decode("hex")`;
  const inputs = [
    [packed, { decompress: { algorithm: 'gzip', max_size: 100 } }],
    ['root = "a\\nb\\nc"', { unarchive: { format: 'lines', max_entries: 2 } }],
    ['root = ""', { command: { name: 'yes', max_size: '1kB' } }],
  ].map(([mapping, processor]) => ({ ...once(mapping), processors: [processor, showError] }));
  const { lines } = await workspace().run({ input: { sequence: { inputs } } });
  expect(lines).toEqual([
    'gzip: the decompressed data is larger than the limit of 100 bytes',
    'the archive has more than the limit of 2 entries',
    'execution error: it wrote more than the limit of 1000 bytes',
  ]);
});

test('log writes its message and fields at its level', async () => {
  const fields = {
    fields_mapping: 'root = {"n": this.n, "tags": ["a"], "who": "mapped"}',
    fields: { who: '${! this.who }' },
  };
  const { stderr } = await workspace().run({
    input: once('root = {"n": 5, "who": "me"}'),
    logger: { format: 'json' },
    pipeline: {
      processors: [
        { log: { level: 'warn', message: 'saw ${! this.n }', ...fields } },
        { log: { level: 'DEBUG', message: 'hidden' } },
      ],
    },
  });
  const line = JSON.parse(stderr.split('\n').find((text) => text.includes('saw 5')));
  expect(line).toMatchObject({ level: expect.stringMatching(/^warn/), n: 5, tags: ['a'], who: 'me' });
  expect(stderr).not.toContain('hidden');
});

test('metric keeps a series for each set of labels', async () => {
  const port = await freePort();
  const metric = (type, name) => ({
    metric: { type, name, labels: { room: '${! this.room }' }, value: '${! this.n }' },
  });
  const running = workspace().start({
    http: { address: `127.0.0.1:${port}` },
    pipeline: {
      processors: [
        metric('counter', 'rows'),
        metric('counter_by', 'total'),
        metric('gauge', 'last'),
        metric('timing', 'took'),
      ],
    },
  });
  running.child.stdin.write('{"room":"a","n":1.5}\n{"room":"b","n":7}\n{"room":"a","n":2}\n{"room":"b","n":-3}\n');
  await eventually(() => expect(running.lines()).toHaveLength(4));
  const read = (room) =>
    Promise.all(['rows', 'total', 'last', 'took_count'].map((name) => scrape(port, name, `room="${room}"`)));
  expect(await read('a')).toEqual([2, 3.5, 2, 2]);
  expect(await read('b')).toEqual([2, 7, -3, 1]);
});

test.each([
  [{ count: 2 }, ['aaaa', 'b']],
  [{ count: 0, byte_size: 7 }, ['aaaa', 'b', 'cc']],
  [{ byte_size: 2 }, ['aaaa']],
])('the local rate limit %j lets %j through in one interval', async (limit, expected) => {
  const running = workspace().start({
    pipeline: { threads: 1, processors: [{ rate_limit: { resource: 'slow' } }] },
    rate_limit_resources: [{ label: 'slow', local: { ...limit, interval: '1h' } }],
    shutdown_timeout: '100ms',
  });
  running.child.stdin.write('aaaa\nb\ncc\nd\n');
  await eventually(() => expect(running.lines()).toEqual(expected));
  expect((await running.stop()).lines).toEqual(expected);
});

test.each([
  { sleep: { duration: '1h' } },
  { while: { check: 'true', processors: [{ noop: {} }] } },
  { retry: { backoff: { max_elapsed_time: '0s' }, processors: [{ mapping: 'root = throw("no")' }] } },
  { command: { name: 'sleep', args_mapping: '[3600]' } },
])('shutdown ends %j, and says that a message was not delivered', async (endless) => {
  const processors = [{ log: { message: 'entering' } }, endless];
  const running = workspace().start({ input: once('root = 1'), pipeline: { processors }, shutdown_timeout: '100ms' });
  await eventually(() => expect(running.log()).toContain('entering'));
  const { code, lines } = await running.stop();
  expect([code, lines]).toEqual([1, []]);
});

test('mistakes in processors are all named before anything runs', async () => {
  const noop = [{ noop: {} }];
  const needs = (from, to) => ({
    request_map: `root = this.${from}`,
    processors: noop,
    result_map: `root.${to} = this`,
  });
  const mistakes = [
    [{ compress: { algorithm: 'gzip', level: 12 } }, 'gzip has no compression level 12'],
    [{ unarchive: { format: 'json_aray' } }, 'did you mean "json_array"?'],
    [{ unarchive: { format: 'csv:ab' } }, '"ab" cannot separate cells'],
    [{ sleep: { duration: '5' } }, '"5" is not a duration'],
    [{ jq: { query: '.a |' } }, 'expected a value at line 1, column 5'],
    [{ jmespath: { query: 'a[' } }, 'jmespath: '],
    [{ dedupe: { cache: 'absent', key: 'k' } }, 'nothing in cache_resources has the label "absent"'],
    [{ workflow: { branches: { a: needs('x', 'y'), b: needs('y', 'x') } } }, "a, b need each other's results"],
    [
      { workflow: { order: [['a']], branches: { a: needs('x', 'y'), b: needs('y', 'z') } } },
      '"b" is missing from order',
    ],
    [{ workflow: { branch_resources: ['plain'] } }, 'the resource "plain" is not a branch processor'],
  ];
  const { code, log } = await workspace().run({
    pipeline: { processors: mistakes.map(([processor]) => processor) },
    processor_resources: [{ label: 'plain', noop: {} }],
  });
  expect(code).toBe(1);
  for (const [, message] of mistakes) expect(log).toContain(message);
});
