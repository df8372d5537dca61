/** Rows that appear behind the cursor, on default settings, and what watching for them costs. */
import { describe, expect, test } from 'vitest';
import { insertText, range, sqlTime, type TestDatabase } from './databases.ts';
import { followWith, KINDS, sorted, useClock, watchQueries } from './poller.ts';

const MINUTE = 60_000;
const COLUMNS = 'id INTEGER PRIMARY KEY, ts TIMESTAMP';
const rowsNow = (ids: number[]) => ids.map((id) => [id, sqlTime(Date.now())]);

export function lateScenarios(db: TestDatabase) {
  describe.each(KINDS)('%s and late rows', (kind) => {
    test.each([40_000, 59 * MINUTE])('delivers a transaction that commits %i ms late', async (lateMs) => {
      const clock = useClock('2026-06-02T12:00Z');
      const table = await db.table(COLUMNS);
      const { ids, restart } = followWith(kind, db.connection, table.name);
      // SQLite has one writer at a time, so there the rows are just inserted late.
      const late = await db.session();
      const steps = ['BEGIN', insertText(table.name, rowsNow(range(50))), 'COMMIT'];
      if (db.driver !== 'sqlite') for (const step of steps.splice(0, 2)) await late.run(step);
      for (const id of range(4, 51)) {
        clock.pass(lateMs / 4);
        await table.insert(...rowsNow([id]));
        expect(await ids()).toEqual([id]);
      }
      await restart();
      for (const step of steps) await late.run(step);
      await late.close();
      expect(sorted(await ids())).toEqual(range(50));
      expect(await ids()).toEqual([]);
    });

    test('reads a busy table a few times in all, stores little, and still finds a late row', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const table = await db.table(COLUMNS);
      const { ids, stored } = followWith(kind, db.connection, table.name);
      const seen = watchQueries();
      const [polls, perPoll] = [120, 300];
      const delivered: number[] = [];
      let late: unknown[][] = [];
      for (let poll = 0; poll < polls; poll++, clock.pass(MINUTE)) {
        const rows = rowsNow(range(perPoll, poll * perPoll + 1));
        if (poll === 10) late = rows.splice(7, 1);
        await table.insert(...rows, ...(poll === 65 ? late : []));
        delivered.push(...(await ids()));
      }
      expect(sorted(delivered)).toEqual(range(polls * perPoll));
      // To read all of the hour at each poll would be 45 times the table.
      expect(seen.rows).toBeLessThan((kind === 'sql_select' ? 2 : 20) * polls * perPoll);
      expect(seen.queries).toBeLessThan(15 * polls);
      expect(stored.size).toBeLessThan(80);
    });
  });

  test('sql_poll sets a row with no time aside once, and forgets as it takes in a backlog, between deep polls', async () => {
    const clock = useClock('2026-06-02T12:00Z');
    const daysAgo = (days: number) => sqlTime(Date.now() - days * 24 * 60 * MINUTE);
    const table = await db.table(COLUMNS, [[0, null], ...range(3000).map((id) => [id, daysAgo(9)])]);
    const query = `SELECT * FROM ${table.name} WHERE ts > @StartTime OR ts IS NULL`;
    const item = { name: 'item', query, start_time: '2020-01-01', datetime_fields: [{ field: 'ts', reference: true }] };
    const { ids, badRows, stored } = followWith('sql_poll', db.connection, table.name, { items: [item] });
    expect(await ids()).toHaveLength(3000);
    clock.pass(1000);
    expect(await ids()).toEqual([]);
    await table.insert([3001, daysAgo(5)], [3002, daysAgo(1)]);
    expect(sorted(await ids())).toEqual([3001, 3002]);
    expect(stored.get('.window/item')).toMatchObject({ since: Date.now() - 25 * 60 * MINUTE });
    expect(badRows).toHaveLength(1);
  });

  test('sql_poll keeps moving with a LIMIT that an hour of rows would fill', async () => {
    const clock = useClock('2026-06-02T12:00Z');
    const table = await db.table(COLUMNS);
    const query = `SELECT * FROM ${table.name} WHERE ts > @StartTime ORDER BY ts LIMIT 3`;
    const item = { name: 'item', query, datetime_fields: [{ field: 'ts', reference: true }] };
    const { ids } = followWith('sql_poll', db.connection, table.name, { items: [item] });
    for (const id of range(6)) {
      await table.insert(...rowsNow([id]));
      expect(await ids()).toEqual([id]);
      clock.pass(MINUTE);
    }
  });
}
