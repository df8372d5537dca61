import { copyFileSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { bentoRow, writeBentoBuffer } from '../support/bento-buffer.ts';
import { bufferSpace, expectIntact, MANY_RUNS, NO_INPUT, numbered, query, range, TO_FILE } from '../support/buffer.ts';

const PAGE = 16_384;
const fixture = (name: string) => gunzipSync(readFileSync(new URL(`../fixtures/${name}.gz`, import.meta.url)));
const FIRST_FORMAT = fixture('buffer-format-1.db');

function changed(file: Buffer, change: (copy: Buffer) => unknown) {
  const copy = Buffer.from(file);
  change(copy);
  return copy;
}

test('a file in the first released format is read', async () => {
  const space = bufferSpace({ 'buffer.db': FIRST_FORMAT });
  expect(await space.json('positions', 'buffer.db')).toEqual([
    { source: 'plant', key: 'cursor', value: { id: 42, at: '2024-03-05T07:07:08.123456789+01:00' } },
  ]);
  expect(await space.json('dead', 'show', 'buffer.db')).toMatchObject([
    {
      stage: 'input',
      component: 'plant',
      error: 'too many cells',
      batch: [{ payload: 'a,b,c', metadata: { line: 7 } }],
    },
  ]);

  const cases = ['flate', 'gzip', 'lz4', 'pgzip', 'snappy', 'zlib', 'zstd'].map((algorithm) => ({
    check: `@packed == "${algorithm}"`,
    processors: [{ decompress: { algorithm } }, { unarchive: { format: 'binary' } }],
  }));
  cases.push({ check: '@packed == "lines"', processors: [{ unarchive: { format: 'lines' } }] });
  const { code } = await space.run({
    input: NO_INPUT,
    buffer: { sqlite: { path: 'buffer.db', post_processors: [{ switch: cases }] } },
    pipeline: {
      processors: [{ mapping: 'root = "%s %s %v %v".format(content(), @.string(), batch_size(), errored())' }],
    },
    output: TO_FILE,
  });
  expect([code, space.lines('out/rows.jsonl')]).toEqual([
    0,
    [
      '{"__proto__":[null,true,1.5],"big":18446744073709551615,"bytes":"AQI=","text":1.10} {"at":"2024-03-05T07:07:08.123456789+01:00","line":1,"whole":2} 3 false',
      'text {"at":"2024-03-05T07:07:08.123456789+01:00","line":2,"whole":2} 3 true',
      'bytes {"at":"2024-03-05T07:07:08.123456789+01:00","line":2,"whole":2} 3 false',
      ...['flate', 'gzip', 'lz4', 'pgzip', 'snappy', 'zlib', 'zstd', 'lines'].flatMap((packed) =>
        [1, 2].map((n) => `{"n":${n}} {"line":${n},"packed":"${packed}"} 2 false`),
      ),
    ],
  ]);
});

test.each([1, 2])('the typed rows that a killed process left in format %i drain whole', MANY_RUNS, async (format) => {
  const [file, log] = ['db', 'db-wal'].map((end) => fixture(`killed-format-${format}.${end}`));
  const space = bufferSpace({ 'buffer.db': file!, 'buffer.db-wal': log! });
  const formatOnDisk = () => readFileSync(space.path('buffer.db')).readUInt32BE(60);
  expect(await space.status()).toMatchObject({ messages: 40, dead_letters: 1 });
  expect(await space.json('positions', 'buffer.db')).toMatchObject([
    { value: { path: 'in.csv', offset: 1956 } },
    { key: 'source' },
  ]);
  expect(formatOnDisk()).toBe(format);

  // The number is raised although the log has the old one, and a kill straight afterwards loses nothing.
  space.write('buffer.db', file!);
  space.write('buffer.db-wal', log!);
  await (await space.startBacklog(40, { input: NO_INPUT })).stop('SIGKILL');
  expect(formatOnDisk()).toBe(2);
  space.restoreOutput();

  const pipeline = { processors: [{ mapping: 'root = [this, @]' }] };
  const buffer = { sqlite: { path: 'buffer.db' } };
  expect((await space.run({ input: NO_INPUT, buffer, pipeline, output: TO_FILE })).code).toBe(0);
  const rows = space.lines('out/rows.jsonl').map((line) => JSON.parse(line));
  expect(rows).toEqual(
    range(40).map((n) => [
      { n, at: `2024-03-05T06:${String(n).padStart(2, '0')}:00Z`, level: n + 0.5, note: `two\r\nlines "${n}"` },
      { path: 'in.csv', line: 2 * n + (n < 7 ? 0 : 1), row_id: expect.any(String) },
    ]),
  );
  expect(rows[6][1].row_id).toMatch(/^\w{16}-\w{16}-299$/);
  expect(await space.json('dead', 'show', 'buffer.db')).toMatchObject([{ batch: [{ payload: 'oops' }] }]);
  expect(formatOnDisk()).toBe(2);
});

describe('a file that cannot be used is left untouched, with advice', () => {
  function foreignDatabase() {
    const path = bufferSpace().path('other.db');
    query(path, 'CREATE TABLE messages (text)');
    return readFileSync(path);
  }

  test.each([
    ['a text file', () => Buffer.from('id,value\n1,2\n'), 'is not a Tiffin or Bento buffer'],
    ["somebody else's database", foreignDatabase, 'is not a Tiffin or Bento buffer'],
    ['a newer format', () => changed(FIRST_FORMAT, (file) => file.writeUInt32BE(3, 60)), 'Upgrade Tiffin'],
    ['a file of zeros', () => Buffer.alloc(4 * PAGE), "Nothing of Tiffin's can be read"],
  ])('%s', async (_, make, advice) => {
    const content = make();
    const space = bufferSpace({ 'buffer.db': content });
    const { code, log } = await space.drain();
    expect([code, log]).toEqual([1, expect.stringContaining(advice)]);
    expect(log.length).toBeLessThan(1000);
    expect(readFileSync(space.path('buffer.db')).equals(content)).toBe(true);
    expect(readdirSync(space.folder).filter((name) => name.startsWith('buffer.db.'))).toEqual([]);
  });
});

test('salvage copies out what damage has left, also from the log of a killed process', MANY_RUNS, async () => {
  const space = bufferSpace();
  const input = numbered(3000, 0, {
    mapping: 'root.n = counter()\nroot.padding = "x".repeat(if root.n % 100 == 0 { 40000 } else { 2000 })',
  });
  await (await space.startBacklog(3000, { input })).stop('SIGKILL');
  space.restoreOutput();
  const salvage = async (from: string, to: string) => (await space.json('salvage', from, to))[0];
  expect(await salvage('buffer.db', 'whole.db')).toMatchObject({ messages: 3000, missing_messages: 0 });

  // The header, the root of the queue, a run of pages in the middle, and the end.
  const whole = readFileSync(space.path('whole.db'));
  const damaged = changed(whole, (file) =>
    file
      .fill(0, 0, PAGE)
      .fill(9, 3 * PAGE, 4 * PAGE)
      .fill(13, 100.5 * PAGE, 110 * PAGE),
  );
  space.write('damaged.db', damaged.subarray(0, -2.5 * PAGE));
  const { messages, missing_messages } = await salvage('damaged.db', 'saved.db');
  expect(messages).toBeGreaterThan(2400);
  expect([messages < 3000, messages + missing_messages]).toEqual([true, 3000]);
  expect(readFileSync(space.path('damaged.db')).equals(damaged.subarray(0, -2.5 * PAGE))).toBe(true);

  expectIntact(space.path('saved.db'));
  renameSync(space.path('saved.db'), space.path('buffer.db'));
  expect((await space.drain()).code).toBe(0);
  expect(space.delivered()).toHaveLength(messages);
  expect(space.delivered()).toEqual([...new Set(space.delivered())].toSorted((a, b) => a - b));

  space.write(
    'first.db',
    changed(FIRST_FORMAT, (file) => file.fill(0, 0, PAGE)),
  );
  expect(await salvage('first.db', 'first-saved.db')).toMatchObject({ messages: 19, positions: 1, dead_letters: 1 });
});

test("Bento's buffer is imported with its batches and metadata, and the original is kept", async () => {
  const space = bufferSpace();
  const metadata = { big: 9_007_199_254_740_993n, list: ['a', 1], at: new Date('2024-03-05T06:07:08.120Z') };
  writeBentoBuffer(space.path('original.db'), [
    bentoRow([
      ['{"n": 1}', metadata],
      [Buffer.from([0xff, 0]), {}],
    ]),
    Buffer.from('not a batch'),
    bentoRow([['last', { n: 3 }]]),
  ]);
  copyFileSync(space.path('original.db'), space.path('buffer.db'));
  const { code, log } = await space.run({
    input: numbered(1),
    buffer: { sqlite: { path: 'buffer.db' } },
    pipeline: { processors: [{ mapping: 'root = [content(), @, batch_size()]' }] },
    output: TO_FILE,
  });
  expect([code, log]).toEqual([0, expect.stringContaining('Imported 3 messages, and 1 unreadable row')]);
  expect(space.lines('out/rows.jsonl')).toEqual([
    `["${btoa('{"n": 1}')}",{"at":"2024-03-05T06:07:08.12Z","big":9007199254740993,"list":["a",1]},2]`,
    '["/wA=",{},2]',
    `["${btoa('last')}",{"n":3},1]`,
    `["${btoa('{"n":1}')}",{"n":1},1]`,
  ]);
  expect(readFileSync(space.path('buffer.db.bento')).equals(readFileSync(space.path('original.db')))).toBe(true);
  expect(await space.json('dead', 'show', 'buffer.db')).toMatchObject([{ batch: [{ payload: 'not a batch' }] }]);
});
