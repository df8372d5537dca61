import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  bufferSpace,
  expectIntact,
  MANY_RUNS,
  numbered,
  OPEN_INPUT,
  query,
  range,
  TO_FILE,
} from '../support/buffer.ts';
import { eventually, freePort, scrape } from '../support/tiffin.ts';

const PACKED = {
  pre_processors: [{ archive: { format: 'binary' } }, { compress: { algorithm: 'gzip' } }],
  post_processors: [{ decompress: { algorithm: 'gzip' } }, { unarchive: { format: 'binary' } }],
};
const AS_LINES = {
  pre_processors: [{ archive: { format: 'lines' } }],
  post_processors: [{ unarchive: { format: 'lines' } }],
};

describe('the sqlite buffer', MANY_RUNS, () => {
  test.each([
    ['plain', {}],
    ['in a compressed archive', PACKED],
    ['joined as lines', AS_LINES],
  ])('keeps batches, metadata and error flags, from memory and after a restart: %s', async (_, processors) => {
    const space = bufferSpace();
    const mapping = 'root = [this.n, @n + 1, batch_size(), errored(), this.at.type(), @at.type(), @at.string()]';
    const config = {
      input: {
        ...numbered(6, 0, { batch_size: 3 }),
        processors: [
          { mutation: 'root.at = "2024-03-05T06:07:08.123456789+02:00".ts_parse("2006-01-02T15:04:05Z07:00")' },
          { mutation: 'meta at = this.at' },
          { mapping: 'root = if this.n == 2 { throw("flagged") }' },
        ],
      },
      buffer: { sqlite: { path: 'buffer.db', ...processors } },
      pipeline: { processors: [{ mapping }] },
      output: TO_FILE,
    };
    await space.backlog(6, config);
    expect((await space.run(config)).code).toBe(0);
    const at = '2024-03-05T06:07:08.123456789+02:00';
    const once = range(6).map((n) => [n, n + 1, 3, n === 2, 'string', 'timestamp', at]);
    expect(space.lines('out/rows.jsonl').map((line) => JSON.parse(line))).toEqual([...once, ...once]);
  });

  test('holds a backlog through an outage and a kill, shows it in metrics, and gives the space back', async () => {
    const space = bufferSpace();
    const port = await freePort();
    const http = { address: `127.0.0.1:${port}` };
    const first = await space.startBacklog(20_000, { input: numbered(20_000, 500), http });
    expect(await scrape(port, 'buffer_backlog_messages')).toBe(20_000);
    expect(await scrape(port, 'buffer_backlog_bytes')).toBeGreaterThan(10e6);
    expect(await scrape(port, 'buffer_oldest_age_seconds')).toBeGreaterThan(0);

    const second = await space.drain();
    expect([second.code, second.log]).toEqual([1, expect.stringContaining('buffer.db is in use by another process')]);
    expect(() => query(space.path('buffer.db'), 'SELECT * FROM totals')).toThrow('locked');

    await first.stop('SIGKILL');
    space.restoreOutput();
    const third = space.start({ input: OPEN_INPUT, buffer: { sqlite: { path: 'buffer.db' } }, output: TO_FILE });
    await eventually(() => expect(statSync(space.path('buffer.db')).size).toBeLessThan(200_000));
    expect((await third.stop()).code).toBe(0);
    expect(space.delivered()).toEqual(range(20_000));
    expect(readdirSync(space.folder).filter((name) => name.startsWith('buffer'))).toEqual(['buffer.db']);
    expect(statSync(space.path('buffer.db')).mode & 0o777).toBe(0o600);
    expectIntact(space.path('buffer.db'));
  });

  test('deletes rows that are filtered away, with either way of syncing', async () => {
    const space = bufferSpace();
    const odd = { mapping: 'root = if this.n % 2 == 0 { deleted() }' };
    const sqlite = { path: 'new/folder/buffer.db', sync: 'normal', post_processors: [odd] };
    expect((await space.run({ input: numbered(10), buffer: { sqlite }, output: TO_FILE })).code).toBe(0);
    expect(space.delivered()).toEqual([1, 3, 5, 7, 9]);
    expect(await space.status(sqlite.path)).toMatchObject({ messages: 0, bytes: 0, dead_letters: 0 });
  });

  test('keeps only a stuck message and its neighbours of a page, with their metadata', async () => {
    const space = bufferSpace({ 'in.csv': `n\n${range(500).join('\n')}\n` });
    const stuck = { check: 'this.n == 250', output: { file: { path: 'stuck/rows.jsonl' } } };
    const config = {
      input: { csv_tail: { paths: ['in.csv'], follow: false, columns: { n: 'integer' } } },
      buffer: { sqlite: { path: 'buffer.db' } },
      pipeline: { processors: [{ mutation: 'root.line = @line\nroot.row_id = @row_id' }] },
      output: { switch: { cases: [stuck, { output: TO_FILE }] } },
    };
    space.write('stuck', '');
    const first = space.start(config);
    await eventually(() => expect(space.delivered()).toHaveLength(499));
    await eventually(async () => expect((await space.status()).messages).toBeLessThanOrEqual(64));
    await first.stop('SIGKILL');

    rmSync(space.path('stuck'));
    expect((await space.run(config)).code).toBe(0);
    const repeats = space.delivered().slice(499);
    expect(repeats.filter((n) => Math.abs(n - 250) >= 64)).toEqual([]);
    const before = JSON.parse(space.lines('out/rows.jsonl')[248]!);
    const row_id = before.row_id.replace(/\d+$/, (offset: string) => Number(offset) + '249\n'.length);
    expect(space.lines('stuck/rows.jsonl').map((line) => JSON.parse(line))).toEqual([{ n: 250, line: 251, row_id }]);
  });

  test('runs many in one process, whose files stay apart when one is damaged', async () => {
    const space = bufferSpace();
    await space.backlog(1);
    const names = range(9).map((n) => `s${n}`);
    for (const name of names) {
      const config = {
        input: numbered(2000),
        buffer: { sqlite: { path: `${name}.db` } },
        output: { file: { path: name } },
      };
      space.write(`${name}.yaml`, JSON.stringify(config));
    }
    const streams = () =>
      space.command(['--set', 'http.enabled=false', 'streams', ...names.map((name) => `${name}.yaml`)]).exited;
    expect((await streams()).code).toBe(0);
    for (const name of names) expect(space.delivered(name)).toEqual(range(2000));

    space.write('s7.db', readFileSync(space.path('buffer.db')).fill(7, 3 * 16_384, 4 * 16_384));
    expect(await streams()).toMatchObject({ code: 1, log: expect.stringContaining('s7.db was damaged') });
    for (const name of names) expectIntact(space.path(`${name}.db`));
  });

  test('sets aside rows that fail their checksum or post-processors, and delivers them once replayed', async () => {
    const space = bufferSpace();
    // Each run stores a page of its own.
    await space.backlog(2, { input: numbered(2, 0, { batch_size: 2 }) });
    await space.backlog(6, { input: numbered(4, 0, { batch_size: 2, mapping: 'root.n = counter() + 2' }) });
    query(
      space.path('buffer.db'),
      "UPDATE queue SET record = CAST(substr(record, 1, length(record) - 1) || 'x' AS BLOB) WHERE id = 1",
    );
    const { code, log } = await space.drain({
      post_processors: [{ mapping: 'root = if this.n == 4 { throw("no") }' }],
    });
    expect([code, space.delivered()], log).toEqual([1, [5, 6]]);
    expect(log).toContain(`tiffin buffer dead list ${space.path('buffer.db')}`);
    expect(await space.json('dead', 'show', 'buffer.db')).toMatchObject([
      { stage: 'buffer', error: 'the record fails its checksum', messages: 2, record_base64: expect.any(String) },
      {
        error: expect.stringContaining('a post-processor failed'),
        batch: [{ payload: '{"n":3}' }, { payload: '{"n":4}' }],
      },
    ]);

    const replay = await space.tool('dead', 'replay', 'buffer.db', '--all');
    expect(replay).toMatchObject({ code: 1, lines: ['Put 1 row back in the queue.'] });
    expect(replay.stderr).toContain('fails its checksum');
    await space.drain();
    expect(space.delivered()).toEqual([5, 6, 3, 4]);
    expect(await space.status()).toMatchObject({ messages: 0, dead_letters: 1 });
  });
});

describe('the buffered output', MANY_RUNS, () => {
  const fanOut = (buffered: object) => ({
    broker: { pattern: 'fan_out', outputs: [{ file: { path: 'local.jsonl' } }, { buffered }] },
  });

  test('lets its sibling go on through an outage, keeps its backlog at a signal, and ends a job only when empty', async () => {
    const space = bufferSpace();
    const output = fanOut({ path: 'cloud.db', output: TO_FILE });
    space.breakOutput();
    const first = space.start({ input: numbered(30_000), output });
    await eventually(() => expect(space.lines('local.jsonl')).toHaveLength(30_000));
    await eventually(async () =>
      expect(await space.status('cloud.db')).toMatchObject({ running: true, messages: 30_000, output_failing: true }),
    );
    expect((await first.stop()).code).toBe(0);

    const second = space.start({ input: numbered(5), buffer: { sqlite: { path: 'buffer.db' } }, output });
    await eventually(() => expect(space.lines('local.jsonl')).toHaveLength(30_005));
    space.restoreOutput();
    expect((await second.exited).code).toBe(0);
    expect(space.delivered()).toEqual([...range(30_000), ...range(5)]);
    expect((await space.status('cloud.db')).messages).toBe(0);
  });

  test("keeps its child's dead letters, and flushes its child's last batch", async () => {
    const space = bufferSpace();
    const cases = [{ check: 'this.n == 2', output: { label: 'picky', reject: 'not two' } }, { output: TO_FILE }];
    const output = { broker: { outputs: [{ switch: { cases } }], batching: { count: 100 } } };
    expect((await space.run({ input: numbered(3), output: fanOut({ path: 'cloud.db', output }) })).code).toBe(1);
    expect([space.delivered(), space.delivered('local.jsonl')]).toEqual([[1, 3], range(3)]);
    expect(await space.json('dead', 'list', 'cloud.db')).toMatchObject([{ component: 'picky', error: 'not two' }]);
  });

  test('cannot share a path with another queue', async () => {
    const { code, log } = await bufferSpace().run({
      input: numbered(1),
      buffer: { sqlite: { path: 'buffer.db' } },
      output: { buffered: { path: './buffer.db', output: TO_FILE } },
    });
    expect([code, log]).toEqual([1, expect.stringMatching(/buffer\.db is also used by root\.buffer/)]);
  });
});
