/** A row that is read again has the `row_id` that it had, and two different messages never share one. */
import { DatabaseSync } from 'node:sqlite';
import { expect, it } from 'vitest';
import { bufferSpace } from '../support/buffer.ts';
import { eventually } from '../support/tiffin.ts';

const BUFFER = { sqlite: { path: 'buffer.db' } };
const SHOW = { file: { path: 'ids' }, processors: [{ mapping: 'root = [@row_id, this]' }] };

function idSpace(files: Record<string, string> = {}) {
  const space = bufferSpace(files);
  const all = () => space.lines('ids').map((line) => JSON.parse(line) as [string, Record<string, unknown>]);

  /** Runs until `count` more messages have come, and gives their ids. */
  async function read(input: object, count: number, more: object = {}) {
    const before = all().length;
    const tiffin = space.start({ input, buffer: BUFFER, output: SHOW, ...more });
    await eventually(() => expect(all().length, tiffin.log()).toBeGreaterThanOrEqual(before + count));
    await tiffin.stop();
    const ids = all()
      .slice(before)
      .map(([id]) => id);
    expect(ids).toEqual(Array(count).fill(expect.any(String)));
    expect(new Set(ids).size).toBe(count);
    return ids;
  }
  return { ...space, read, all };
}

const following = (fields: object = {}) => ({ label: 'plant', csv_tail: { paths: ['a.csv'], ...fields } });

it('keeps the ids through a reset of positions, but not for a file that has been replaced', async () => {
  const space = idSpace({ 'a.csv': 'n\n1\n1\n' });
  const reset = async () => expect((await space.tool('positions', 'reset', 'buffer.db', 'plant')).code).toBe(0);
  const ids = await space.read(following(), 2);
  await reset();
  expect(await space.read(following(), 2)).toEqual(ids);
  await reset();
  space.write('a.csv', 'n\n1\n2\n');
  expect(ids).not.toContain((await space.read(following(), 2))[1]);
});

it('sends nothing again when a pattern is added to an unlabelled input', async () => {
  const space = idSpace({ 'a.csv': 'n\n1\n2\n', 'b.csv': 'n\n3\n' });
  const ids = await space.read({ csv_tail: { paths: ['a.csv'] } }, 2);
  expect(ids).not.toContain((await space.read({ csv_tail: { paths: ['a.csv', 'b*.csv'] } }, 1))[0]);
  expect(space.all().map(([, { n }]) => n)).toEqual(['1', '2', '3']);
});

it('under a key, a new column that is empty does not make an old row new', async () => {
  const space = idSpace({ 'a.csv': 'id,n\na,1\nb,2\n' });
  await space.read(following({ key: ['id'] }), 2);
  space.write('a.csv', 'id,n,note\na,1,\nb,2,\nc,3,new\n');
  await space.read(following({ key: ['id'] }), 1);
  expect(space.all().at(-1)![1]).toEqual({ id: 'c', n: '3', note: 'new' });
});

it('gives each piece of a row an id of its own', async () => {
  const space = idSpace({ 'a.csv': 'x,y\n1,1\n1,1\n' });
  const processors = [{ mapping: 'root = [{"v": this.x}, {"v": this.y}]' }, { unarchive: { format: 'json_array' } }];
  const ids = await space.read(following(), 4, { pipeline: { processors } });
  await space.tool('positions', 'reset', 'buffer.db', 'plant');
  expect(await space.read(following(), 4, { pipeline: { processors } })).toEqual(ids);
});

it('gives an id to a bad row that is replayed with another payload', async () => {
  const space = idSpace({ 'a.csv': 'n\n1\nbad\n2\n' });
  const input = following({ columns: { n: 'integer' } });
  const ids = await space.read(input, 2);
  const [{ id }] = await space.json('dead', 'list', 'buffer.db');
  expect((await space.tool('dead', 'replay', 'buffer.db', String(id), '--payload', '{"n":7}')).code).toBe(0);
  expect(ids).not.toContain((await space.read(input, 1))[0]);
});

const connection = { driver: 'sqlite', dsn: 'source.db' };
const item = {
  name: 'rows',
  start_time: '2026-01-01T00:00:00Z',
  query: 'SELECT * FROM t WHERE at > @StartTime AND at <= @EndTime',
  datetime_fields: [{ field: 'at', type: 'iso_string', reference: true }],
};

it.each([
  ['sql_select', { sql_select: { ...connection, table: 't', columns: ['*'] } }],
  ['sql_raw', { sql_raw: { ...connection, query: 'SELECT * FROM t' } }],
  [
    'a cursor',
    { sql_select: { ...connection, table: 't', columns: ['*'], cursor: { columns: ['at'] }, interval: '1s' } },
  ],
  ['sql_poll', { sql_poll: { ...connection, interval: '1s', items: [item] } }],
])('%s tells equal rows apart, and gives them the same ids when it reads them again', async (_, input) => {
  const space = idSpace();
  using database = new DatabaseSync(space.path('source.db'));
  database.exec(`CREATE TABLE t (at TEXT, n INTEGER);
    INSERT INTO t VALUES ('2026-02-01T00:00:00.000Z', 1), ('2026-02-01T00:00:00.000Z', 1), ('2026-02-01T00:00:00.000Z', 2)`);
  const ids = await space.read({ label: 'plant', ...input }, 3);
  for (const source of new Set((await space.json('positions', 'list', 'buffer.db')).map(({ source }) => source)))
    await space.tool('positions', 'reset', 'buffer.db', source);
  expect(await space.read({ label: 'plant', ...input }, 3)).toEqual(ids);
});
