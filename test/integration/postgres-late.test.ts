/** On PostgreSQL, a range is watched until the transactions that were open have ended, however short `look_back` is. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { startReplica } from '../support/servers/postgres.ts';
import { insertText, range, sqlTime, useDatabase } from '../support/sql/databases.ts';
import { followWith, KINDS, sorted, useClock } from '../support/sql/poller.ts';

const DAY = 86_400_000;
const db = useDatabase('postgres');

async function session(...steps: string[]) {
  const opened = await db.session();
  onTestFinished(async () => {
    await opened.close();
  });
  for (const step of steps) await opened.run(step);
  return opened;
}

describe.each(KINDS)('%s', (kind) => {
  /** Reads as a user who may only select from the table. */
  async function follow(dsn = db.connection.dsn) {
    const clock = useClock('2026-06-02T12:00Z');
    const table = await db.table('id INTEGER PRIMARY KEY, ts TIMESTAMP');
    await db.run(`CREATE ROLE ${table.name} LOGIN`);
    await db.run(`GRANT SELECT ON ${table.name} TO ${table.name}`);
    const connection = { driver: 'postgres', dsn: dsn.replace('postgres@', `${table.name}@`) };
    const source = followWith(kind, connection, table.name, { look_back: '1ms' });
    const rowsNow = (ids: number[]) => ids.map((id) => [id, sqlTime(Date.now())]);

    /** Takes the cursor a day further for each id, with a restart each time. */
    async function passDays(ids: number[], caughtUp = async () => {}) {
      for (const id of ids) {
        clock.pass(DAY);
        await table.insert(...rowsNow([id]));
        await caughtUp();
        expect(await source.ids()).toEqual([id]);
        await source.restart();
      }
    }
    // Few enough that they leave no gap wide enough to be kept for its own sake.
    return { ...source, clock, table, passDays, rowsNow, lateInsert: insertText(table.name, rowsNow(range(50))) };
  }

  test.each([
    ['that has written', 2],
    ['that has only begun', 1],
  ])('waits days for a transaction %s, and then forgets', async (_, stepsBefore) => {
    const { ids, passDays, lateInsert, stored, warnings } = await follow();
    const steps = ['BEGIN', lateInsert, 'COMMIT'];
    const late = await session(...steps.splice(0, stepsBefore));
    await passDays(range(8, 51));
    for (const step of steps) await late.run(step);
    expect(sorted(await ids())).toEqual(range(50));
    await passDays(range(2, 59));
    expect(stored.size).toBeLessThan(12);
    expect(warnings).toEqual([]);
  });

  test('forgets although some transaction is always open and each run is short', async () => {
    const { passDays, stored } = await follow();
    const [one, other] = [await session('BEGIN'), await session()];
    for (const id of range(12)) {
      const [ending, beginning] = id % 2 === 1 ? [one, other] : [other, one];
      await beginning.run('BEGIN');
      await ending.run('COMMIT');
      await passDays([id]);
    }
    const since = (stored.get('.window/item') as { since: number } | undefined)?.since;
    if (kind === 'sql_poll') expect(since).toBeGreaterThan(Date.now() - 3 * DAY);
    else expect([...stored.keys()].filter((key) => key.startsWith('.span/')).length).toBeLessThan(5);
  });

  test('sees a transaction by its id where pg_locks is denied, even one that is newer than all that have ended', async () => {
    const { ids, table, rowsNow, lateInsert, clock, warnings } = await follow();
    await db.run('REVOKE SELECT ON pg_locks FROM PUBLIC');
    onTestFinished(async () => {
      await db.run('GRANT SELECT ON pg_locks TO PUBLIC');
    });
    clock.pass(DAY);
    const early = await session('BEGIN', insertText(table.name, rowsNow([51])));
    const late = await session('BEGIN', lateInsert);
    await early.run('COMMIT');
    expect(await ids()).toEqual([51]);
    clock.pass(DAY);
    expect(await ids()).toEqual([]);
    await late.run('COMMIT');
    expect(sorted(await ids())).toEqual(range(50));
    expect(warnings).toEqual([expect.stringContaining('Cannot see transactions that have not written yet')]);
  });

  test('waits on a replica for a transaction of the primary', async () => {
    const replica = await startReplica(db.server!);
    onTestFinished(replica.remove);
    const { ids, passDays, lateInsert, warnings } = await follow(replica.dsn);
    const late = await session('BEGIN', lateInsert);
    await passDays(range(3, 51), replica.caughtUp);
    await late.run('COMMIT');
    await replica.caughtUp();
    expect(sorted(await ids())).toEqual(range(50));
    expect(warnings).toEqual([]);
  });
});

test('sql_select finds late rows under more than a million others, from a position of bounded size', async () => {
  const clock = useClock('2026-06-02T12:00Z');
  const table = await db.table('id INTEGER PRIMARY KEY');
  const lateIds = range(60, 7000);
  const late = await session('BEGIN', `INSERT INTO ${table.name} SELECT generate_series(7000, 7059)`);
  await db.run(
    `INSERT INTO ${table.name} SELECT generate_series(1, 6999) UNION ALL SELECT generate_series(7060, 1100000)`,
  );
  const { ids, stored, restart } = followWith('sql_select', db.connection, table.name);
  expect((await ids()).length).toBe(1_100_000 - lateIds.length);
  const hashes = [...stored.values()].filter((value) => value instanceof Uint8Array);
  expect(hashes.reduce((bytes, { length }) => bytes + length, 0)).toBeLessThan(8_100_000);

  await db.run(`DELETE FROM ${table.name} WHERE id < 3000`);
  clock.pass(DAY);
  await restart();
  expect(await ids()).toEqual([]);
  await late.run('COMMIT');
  expect(await ids()).toEqual(lateIds);
  expect(stored.size).toBeLessThan(12);
});

test('sql_poll delivers new rows while its query fails over the whole of look_back, and the late ones afterwards', async () => {
  const clock = useClock('2026-06-02T12:00Z');
  const table = await db.table('id INTEGER, ts TIMESTAMP', [[1, '2026-06-02 11:59:00']]);
  const query = `SELECT id, ts, 1 / id AS share FROM ${table.name} WHERE ts > @StartTime`;
  const item = { name: 'item', query, start_time: '2020-01-01', datetime_fields: [{ field: 'ts', reference: true }] };
  const { ids } = followWith('sql_poll', db.connection, table.name, { items: [item] });
  expect(await ids()).toEqual([1]);
  await table.insert([0, '2026-06-02 11:30:00'], [2, '2026-06-02 12:00:00']);
  await expect(ids()).rejects.toThrow('division by zero');
  expect(await ids()).toEqual([2]);
  await db.run(`UPDATE ${table.name} SET id = 3 WHERE id = 0`);
  clock.pass(60_000);
  expect(await ids()).toEqual([3]);
});
