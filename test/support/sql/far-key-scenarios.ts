/** One key far ahead of the others must not hide the rows that follow it. */
import { describe, expect, test } from 'vitest';
import { range, sqlTime, type TestDatabase } from './databases.ts';
import { followWith, sorted, useClock, watchQueries } from './poller.ts';

const HOUR = 3_600_000;
const STRAY = 10 ** 12;
const rowsOf = (ids: number[]) => ids.map((id) => [id]);

export function farKeyScenarios(db: TestDatabase) {
  async function follow(ids: number[], cursor = {}, type = 'BIGINT PRIMARY KEY') {
    const table = await db.table(`id ${type}`, rowsOf(ids));
    const source = followWith('sql_select', db.connection, table.name, cursor);
    const add = (...more: number[]) => table.insert(...rowsOf(more));
    return { table, add, ...source };
  }

  describe('sql_select with a key far ahead', () => {
    test.each<[string, number[], number[]]>([
      ['a stray id', range(20), [STRAY]],
      ['a stray id in an empty table', [], [STRAY]],
      ['an id only a little ahead', range(3000), [3200]],
      ['pages of stray ids', range(20), range(12_000, STRAY)],
      ['many scattered ids', range(20), range(30).map((index) => index * STRAY)],
      ['an epoch of 2099', range(20, 1_780_000_000), [4_070_908_800]],
    ])('delivers what follows %s, days later and across restarts', async (_, usual, strays) => {
      const clock = useClock('2026-06-02T12:00Z');
      const { add, ids, restart } = await follow([...usual, ...strays]);
      expect(await ids()).toEqual([...usual, ...strays]);
      for (const id of range(3, (usual.at(-1) ?? 0) + 1)) {
        clock.pass(24 * HOUR);
        expect(await ids()).toEqual([]);
        await restart();
        await add(id);
        expect(await ids()).toEqual([id]);
      }
      await add(strays.at(-1)! + 1);
      expect(await ids()).toEqual([strays.at(-1)! + 1]);
    });

    test('delivers ties below the stray key, and goes on once that is deleted', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const { table, add, ids } = await follow([1, 2], {}, 'BIGINT');
      await ids();
      await add(STRAY);
      expect(await ids()).toEqual([STRAY]);
      clock.pass(2 * HOUR);
      expect(await ids()).toEqual([]);
      await db.run(`DELETE FROM ${table.name} WHERE id = ${STRAY}`);
      await add(2, 3);
      expect(await ids()).toEqual([2, 3]);
    });

    test.each([['end'], [[3]]])('starts at %j below a stray key', async (start) => {
      const { add, ids } = await follow([1, 2, 3, STRAY], { start });
      expect(await ids()).toEqual(start === 'end' ? [] : [STRAY]);
      await add(4);
      expect(await ids()).toEqual([4]);
    });

    test('reads a backlog below it in pages, each row once, and then costs a few queries a poll', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const { add, ids, stored } = await follow([1, ...range(30).map((index) => index * STRAY)], { page_size: 500 });
      await ids();
      await add(...range(3000, 2));
      const seen = watchQueries();
      expect([...(await ids(3)), ...(await ids())]).toEqual(range(3000, 2));
      clock.pass(2 * HOUR);
      await ids();
      expect(seen.rows).toBeLessThan(2.4 * 3000);
      seen.queries = 0;
      expect(await ids()).toEqual([]);
      expect(seen.queries).toBeLessThan(25);
      expect(stored.size).toBeLessThan(25);
    });

    test('delivers what follows a time with no zone that is some hours ahead', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const table = await db.table('id INTEGER, ts TIMESTAMP', [
        [0, sqlTime(Date.now())],
        [1, sqlTime(Date.now() + 10 * HOUR)],
      ]);
      const { ids } = followWith('sql_select', db.connection, table.name, { columns: ['ts'] });
      const delivered = await ids();
      for (const id of range(24, 2)) {
        clock.pass(HOUR / 2);
        await table.insert([id, sqlTime(Date.now())]);
        delivered.push(...(await ids()));
      }
      expect(sorted(delivered)).toEqual(range(26, 0));
    });
  });
}
