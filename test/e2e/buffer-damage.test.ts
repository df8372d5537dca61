import { existsSync, linkSync, readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { bufferSpace, expectIntact, numbered, range, TO_FILE } from '../support/buffer.ts';

const PAGE = 16_384;
const STORED = 3000;
/** It holds 19 messages, a position and a dead letter. */
const SMALL = gunzipSync(readFileSync(new URL('../fixtures/buffer-format-1.db.gz', import.meta.url)));

const zeroed = (file: Buffer, page: number) => Buffer.from(file).fill(0, (page - 1) * PAGE, page * PAGE);
const missingIn = (log: string) => Number(/Of its messages, (\d+) are lost/.exec(log)?.[1] ?? 0);

let stored: Buffer | undefined;

/** A stopped buffer of about 400 pages. */
async function backlog() {
  const space = bufferSpace();
  if (stored === undefined) await space.backlog(STORED, { input: numbered(STORED, 2000) });
  return (stored ??= readFileSync(space.path('buffer.db')));
}

test.each([
  ['the header', 1, 'Nothing is missing'],
  ['the totals', 3, 'Some messages may be lost'],
  ['the queue', 4, 'Of its messages, 19 are lost'],
  ['the dead letters', 6, 'It has lost 1 dead letter'],
])('a buffer that has lost %s salvages itself, and says what is missing', async (_, page, words) => {
  const content = zeroed(SMALL, page);
  const space = bufferSpace({ 'buffer.db': content, 'buffer.db.damaged': 'an earlier one' });
  expect((await space.drain()).log).toContain(words);
  expect(space.lines('out/rows.jsonl').length > 0).toBe(page !== 4);
  expect(await space.json('positions', 'buffer.db')).toHaveLength(1);
  expectIntact(space.path('buffer.db'));
  expect(readFileSync(space.path('buffer.db.damaged.2')).subarray((page - 1) * PAGE, page * PAGE)).toEqual(
    Buffer.alloc(PAGE),
  );
  expect(space.read('buffer.db.damaged')).toBe('an earlier one');
  const notices = await space.json('dead', 'show', 'buffer.db', '--component', 'salvage');
  expect(notices).toMatchObject(page === 1 ? [] : [{ error: expect.stringContaining(words) }]);
});

test('a source whose position is lost reads its rows again', async () => {
  const space = bufferSpace({ 'rows.csv': 'n,site\n1,north\n2,south\n' });
  const input = { csv_tail: { paths: ['rows.csv'], follow: false } };
  const config = { input, buffer: { sqlite: { path: 'buffer.db' } }, output: TO_FILE };
  await space.run(config);
  space.write('buffer.db', zeroed(readFileSync(space.path('buffer.db')), 5));
  expect((await space.run(config)).log).toContain('Positions are lost');
  expect(space.delivered()).toEqual(['1', '2', '1', '2']);
});

test.each([
  ['the map of its pages', 2],
  ['its backlog', 200],
])('damage to %s is met while rows come and go, and each row is delivered once or counted', async (_, page) => {
  const space = bufferSpace({ 'buffer.db': zeroed(await backlog(), page) });
  const input = numbered(30_000, 0, { mapping: `root.n = counter() + ${STORED}` });
  const { code, log } = await space.run({ input, buffer: { sqlite: { path: 'buffer.db' } }, output: TO_FILE });
  expect([code, log]).toEqual([page === 2 ? 0 : 1, expect.stringContaining('has been rebuilt')]);
  const delivered = space.delivered();
  expect(delivered).toEqual([...new Set(delivered)].toSorted((a, b) => a - b));
  expect(delivered.slice(-30_000)).toEqual(range(30_000, STORED + 1));
  expect([delivered.length + missingIn(log), missingIn(log) < 300]).toEqual([STORED + 30_000, true]);
  expect(await space.status()).toMatchObject({ messages: 0 });
  expectIntact(space.path('buffer.db'));
});

test('a salvage that is killed is done again', async () => {
  const space = bufferSpace({ 'buffer.db': zeroed(await backlog(), 1) });
  space.breakOutput();
  const tiffin = space.start({ input: { stdin: {} }, buffer: { sqlite: { path: 'buffer.db' } }, output: TO_FILE });
  const kill = () => tiffin.log().includes('Salvaging') && tiffin.child.kill('SIGKILL');
  tiffin.child.stdout.on('data', kill);
  tiffin.child.stderr.on('data', kill);
  await tiffin.exited;
  // As a kill just before the rename leaves it.
  if (!existsSync(space.path('buffer.db.damaged'))) linkSync(space.path('buffer.db'), space.path('buffer.db.damaged'));

  space.restoreOutput();
  expect((await space.drain()).code).toBe(0);
  expect(space.delivered()).toEqual(range(STORED));
  expect(readdirSync(space.folder).filter((name) => name.startsWith('buffer.db'))).toEqual([
    'buffer.db',
    'buffer.db.damaged',
  ]);
});

test('a command leaves a damaged file as it is, with advice', async () => {
  const space = bufferSpace({ 'buffer.db': zeroed(SMALL, 4) });
  expect(await space.tool('status', 'buffer.db')).toMatchObject({ code: 1, log: expect.stringContaining('salvage') });
  expect(readFileSync(space.path('buffer.db')).equals(zeroed(SMALL, 4))).toBe(true);
});
