/** What goes wrong in the field when a table is followed by key. */
import { describe, expect, test } from 'vitest';
import sqlSelect from '../../../internal/connectors/sql/sql-select.input.ts';
import { insertText, range, sqlTime, type TestDatabase } from './databases.ts';
import { pollerOf, sorted, useClock, watchQueries } from './poller.ts';

const NOON = '2026-06-01 12:00:00';
const MINUTE = 60_000;

export function cursorScenarios(db: TestDatabase) {
  async function follow(
    columns: string[],
    rows: unknown[][],
    cursor = {},
    type = 'id INTEGER PRIMARY KEY, ts TIMESTAMP',
  ) {
    const table = await db.table(type, rows);
    const settings = { ...db.connection, table: table.name, columns: ['*'], cursor: { columns, ...cursor } };
    return { table, ...pollerOf(sqlSelect, settings) };
  }
  const atNoon = (ids: number[]) => ids.map((id) => [id, NOON]);

  describe('sql_select with a cursor', () => {
    test('delivers ties once, however long after they come', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const { table, ids, restart, stored } = await follow(['ts'], [[0, '2026-06-01 11:00:00'], ...atNoon(range(5))], {
        page_size: 2,
      });
      expect(sorted(await ids())).toEqual(range(6, 0));
      await restart();
      clock.pass(60 * MINUTE);
      expect(await ids()).toEqual([]);
      await table.insert([6, NOON]);
      expect(await ids()).toEqual([6]);
      expect(await ids()).toEqual([]);
      expect(stored.get('cursor')).toEqual([expect.stringContaining(NOON)]);
    });

    test('delivers equal rows as often as they are there', async () => {
      const { table, ids } = await follow(['ts'], atNoon([1, 1]), {}, 'id INTEGER, ts TIMESTAMP');
      expect(await ids()).toEqual([1, 1]);
      await table.insert([1, NOON]);
      expect(await ids()).toEqual([1]);
    });

    test('delivers a row that commits late, and no row that was only updated', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const { table, ids, restart, stored } = await follow(['id'], []);
      // SQLite has one writer at a time, so there the row is just inserted late.
      const late = await db.session();
      const steps = ['BEGIN', insertText(table.name, atNoon([10])), 'COMMIT'];
      if (db.driver !== 'sqlite') for (const step of steps.splice(0, 2)) await late.run(step);
      await table.insert([11, NOON]);
      expect(await ids()).toEqual([11]);
      clock.pass(29_000);
      for (const step of steps) await late.run(step);
      await late.close();
      await db.run(`UPDATE ${table.name} SET ts = NULL WHERE id = 11`);
      await restart();
      clock.pass(60 * MINUTE);
      expect(await ids()).toEqual([10]);
      expect(await ids()).toEqual([]);
      expect(stored.get('cursor')).toEqual([11]);
    });

    test('finds a late row that a deleted one hides from the count, and reads a busy table twice in all', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const { table, ids, stored } = await follow(['id'], atNoon(range(3000).filter((id) => id !== 500)), {
        page_size: 1000,
      });
      const seen = watchQueries();
      expect(await ids()).toHaveLength(2999);
      await db.run(`DELETE FROM ${table.name} WHERE id = 400`);
      await table.insert([500, NOON]);
      const later = [];
      for (let poll = 0; poll < 65; poll++, clock.pass(MINUTE)) later.push(...(await ids()));
      expect(later).toEqual([500]);
      expect(seen.rows).toBeLessThan(2.1 * 3000);
      expect([...stored.keys()].filter((key) => /^\.s(?:pan|ent)/.test(key))).toHaveLength(2);
    });

    test('keeps every digit of a time', async () => {
      const { table, field } = await follow(['ts', 'id'], [[2, `${NOON}.123456`]], { look_back: '0s' });
      expect((await field('ts')).map(String)).toEqual([expect.stringContaining('00:00.123456')]);
      expect([...(await field('ts')), ...(await field('ts'))]).toEqual([]);
      await table.insert([1, `${NOON}.123457`]);
      expect((await field('ts')).map(String)).toEqual([expect.stringContaining('00:00.123457')]);
    });

    test.each([
      ['BIGINT', [2n ** 53n, 2n ** 53n + 1n, 2n ** 53n + 2n]],
      [db.driver === 'sqlite' ? 'TEXT' : 'DECIMAL(20,2)', [7, 8, 9].map((digit) => `12345678901234567.8${digit}`)],
      [db.driver === 'mysql' ? 'DOUBLE' : 'REAL', [0.1, 0.7, 1.1]],
    ])('tells neighbouring keys of type %s apart', async (type, keys) => {
      const { table, field, restart } = await follow(
        ['id'],
        [[keys[0]], [keys[1]]],
        { page_size: 1, look_back: '0s' },
        `id ${type}`,
      );
      expect(await field('id')).toEqual(keys.slice(0, 2));
      await restart();
      await table.insert([keys[2]]);
      expect(await field('id')).toEqual([keys[2]]);
    });

    test('loses nothing in the hour that local clocks repeat', async () => {
      const clock = useClock('2026-10-25T00:11Z');
      const { table, ids } = await follow(['ts'], [[1, '2026-10-25 02:10:00']]);
      expect(await ids()).toEqual([1]);
      clock.pass(45 * MINUTE);
      await table.insert([2, '2026-10-25 02:55:00']);
      expect(await ids()).toEqual([2]);
      clock.pass(5 * MINUTE);
      expect(await ids()).toEqual([]);
      clock.pass(5 * MINUTE);
      await table.insert([3, '2026-10-25 02:05:00']);
      expect(await ids()).toEqual([3]);
    });

    test('delivers a row with NULL once, and lets no row of the future hide others', async () => {
      const clock = useClock('2026-06-02T12:00Z');
      const rows = [
        [1, NOON],
        [2, null],
        [3, '2099-01-01 00:00:00'],
        [4, '2026-06-04 00:00:00'],
      ];
      const { table, ids, restart } = await follow(['ts'], rows, { look_back: '0s' });
      expect(sorted(await ids())).toEqual([1, 2, 3, 4]);
      await restart();
      await table.insert([5, sqlTime(Date.now())], [7, null]);
      expect(await ids()).toEqual([5, 7]);
      clock.pass(3 * 24 * 60 * MINUTE);
      await table.insert([6, sqlTime(Date.now())]);
      expect(await ids()).toEqual([6]);
    });

    test('resumes a backfill at the last stored rows', async () => {
      const { ids } = await follow(['id'], atNoon(range(6000)), { page_size: 2500 });
      const first = await ids(3);
      expect(first.length).toBeGreaterThan(0);
      expect([...first, ...(await ids(2)), ...(await ids())]).toEqual(range(6000));
    });

    test('starts at the end, after given values, or where an operator says', async () => {
      const { table, ids, stored, restart } = await follow(['ts', 'id'], atNoon([1, 2, 3]), { start: 'end' });
      expect(await ids()).toEqual([]);
      await table.insert([4, NOON]);
      expect(await ids()).toEqual([4]);
      stored.set('cursor', [NOON, 2]);
      await restart();
      expect(await ids()).toEqual([3, 4]);
      stored.delete('cursor');
      await restart({ cursor: { columns: ['ts', 'id'], start: [NOON, 1] } });
      expect(await ids()).toEqual([2, 3, 4]);
    });

    test('takes pruning in its stride, and stops at a table that started over', async () => {
      const { table, ids, stored, restart } = await follow(['id'], atNoon(range(9)));
      expect(await ids()).toEqual(range(9));
      for (const pruned of ['id > 7', 'id < 3', 'id > 0']) {
        await db.run(`DELETE FROM ${table.name} WHERE ${pruned}`);
        expect(await ids()).toEqual([]);
      }
      await table.insert([1, NOON]);
      await expect(ids()).rejects.toThrow(/was reset.*reset cursor$/);
      stored.delete('cursor');
      await restart();
      expect(await ids()).toEqual([1]);
    });

    test("never uses another query's cursor, unless told to", async () => {
      const { table, ids, stored, restart } = await follow(['id'], atNoon([1]));
      await ids();
      await restart({ table: (await db.table('id INTEGER')).name });
      await expect(ids()).rejects.toThrow(/belongs to .* and the config now names/);
      await restart({ table: table.name, where: 'id <> 2' });
      await expect(ids()).rejects.toThrow(/belongs to another query.*reset \.query$/);
      stored.delete('.query');
      await restart();
      await table.insert(...atNoon([2, 3]));
      expect(await ids()).toEqual([3]);
    });
  });
}
