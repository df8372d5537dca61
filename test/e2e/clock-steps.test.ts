import { DatabaseSync } from 'node:sqlite';
import { describe, expect, test } from 'vitest';
import { range } from '../support/buffer.ts';
import { steppingClock, TWO_HOURS } from '../support/step-clock.ts';
import { eventually, workspace } from '../support/tiffin.ts';

/** Starts a config that writes the field `id`, with the time as Tiffin has it, to the file `out`. */
function start(config: object, space = workspace()) {
  const clock = steppingClock(space);
  const output = { file: { path: 'out' }, processors: [{ mapping: 'root = [this.id, timestamp_unix_milli()]' }] };
  const tiffin = space.start({ ...config, output }, { env: clock.env });
  const rows = () => space.lines('out').map((line) => JSON.parse(line) as [number, number]);
  const sortedIds = () =>
    rows()
      .map(([id]) => id)
      .toSorted((a, b) => a - b);
  const delivers = (ids: number[]) => eventually(() => expect(sortedIds(), tiffin.log()).toEqual(ids));
  return { clock, rows, sortedIds, delivers };
}

const FOLLOWERS = {
  sql_select: { table: 't', columns: ['id'], cursor: { columns: ['id'] } },
  sql_poll: {
    items: [
      {
        name: 't',
        query: 'SELECT id, at FROM t WHERE at > @StartTime AND at < @EndTime',
        start_time: '2020-01-01T00:00:00Z',
        datetime_fields: [{ field: 'at', reference: true, type: 'unix_epoch_ms' }],
      },
    ],
  },
};

describe.each([
  ['back', -TWO_HOURS],
  ['forward', TWO_HOURS],
])('after the clock is set %s', (_, step) => {
  test.each(Object.entries(FOLLOWERS))('%s delivers new and late rows', async (name, settings) => {
    const space = workspace();
    const database = new DatabaseSync(space.path('plant.db'));
    database.exec('PRAGMA journal_mode = WAL; CREATE TABLE t (id INTEGER PRIMARY KEY, at INTEGER)');
    const began = Date.now() - 10;
    const insert = (id: number) => database.exec(`INSERT INTO t VALUES (${id}, ${id < 4 ? began + id : Date.now()})`);
    const input = { [name]: { driver: 'sqlite', dsn: 'plant.db', interval: '20ms', ...settings } };
    [1, 3].forEach(insert);
    const { clock, delivers, rows } = start({ input }, space);
    await delivers([1, 3]);

    clock.set(step);
    let last = 3;
    while (last < 7 || Math.abs(rows().at(-1)![1] - Date.now()) < TWO_HOURS / 2) {
      insert(++last);
      await delivers(range(last).filter((id) => id !== 2));
    }
    insert(2);
    await delivers(range(last));
    database.close();
  });
});

test('sql_poll goes on when the clock is set back just after a row that lay beyond its window', async () => {
  const space = workspace();
  using database = new DatabaseSync(space.path('plant.db'));
  database.exec('PRAGMA journal_mode = WAL; CREATE TABLE t (id INTEGER PRIMARY KEY, at INTEGER)');
  // The first row is dated a moment after the start of the poll that reads it, and no later poll gives it again.
  const query = `SELECT 1 AS id, @EndTime + 1 AS at WHERE NOT EXISTS (SELECT * FROM t)
    UNION ALL SELECT id, at FROM t WHERE at > @StartTime AND at < @EndTime`;
  const items = [{ ...FOLLOWERS.sql_poll.items[0], query }];
  const input = { sql_poll: { driver: 'sqlite', dsn: 'plant.db', interval: '1s', items } };
  const { clock, rows, sortedIds } = start({ input }, space);
  await eventually(() => expect(rows()).not.toEqual([]));
  clock.set(-TWO_HOURS);
  database.exec(`INSERT INTO t VALUES (2, ${Date.now()})`);
  await eventually(() => expect(sortedIds()).toContain(2), 10_000);
});

test.each(['50ms', '@every 1s'])('generate keeps its interval of %s when the clock is set back', async (interval) => {
  const { clock, rows } = start({ input: { generate: { interval, mapping: 'root.id = 1' } } });
  await eventually(() => expect(rows()).not.toEqual([]));
  clock.set(-TWO_HOURS);
  await eventually(() => expect(rows().filter(([, at]) => at < Date.now() - TWO_HOURS / 2).length).toBeGreaterThan(1));
});

test('system_window sends a window that a clock which is set back has left in the future', async () => {
  const { clock, rows, sortedIds } = start({
    input: { generate: { interval: '5ms', mapping: 'root.id = counter()' } },
    buffer: { system_window: { size: '200ms' } },
  });
  await eventually(() => expect(rows()).not.toEqual([]));
  clock.set(-TWO_HOURS);
  await eventually(() => expect(rows().at(-1)![1]).toBeLessThan(Date.now() - TWO_HOURS / 2));
  await eventually(() => expect(sortedIds()).toEqual(range(rows().length)));
});
