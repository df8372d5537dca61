/** Random inserts, ties, stray keys, late commits, pauses and crashes. Rows and positions commit together, so each row comes just once. */
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import sqlPoll from '../../../internal/connectors/sql/sql-poll.input.ts';
import sqlSelect from '../../../internal/connectors/sql/sql-select.input.ts';
import { sqlTime, type TestDatabase } from './databases.ts';
import { pollerOf, sorted, useClock } from './poller.ts';

/** A late row is found by the end of its watch: `look_back`, and at night an hour more for a time with no zone. */
const LONGEST_WATCH_MS = 2 * 3_600_000;

const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      insert: fc.integer({ min: 1, max: 4 }),
      lateMs: fc.constantFrom(0, 0, 1000, 12_000, 29_000, 40_000, 3_500_000),
    }),
  },
  { weight: 4, arbitrary: fc.record({ passMs: fc.constantFrom(1, 999, 1000, 7000, 31_000, 200_000, 2_000_000) }) },
  { weight: 5, arbitrary: fc.constant({ commits: Infinity }) },
  { weight: 1, arbitrary: fc.record({ stray: fc.constantFrom(500, 100_000, 2_000_000_000) }) },
  { weight: 1, arbitrary: fc.record({ commits: fc.nat(2) }) },
);

export function pollingProperties(db: TestDatabase, numRuns: number) {
  const cursor = fc.record({
    columns: fc.constantFrom(['id'], ['ts'], ['ts', 'id']),
    page_size: fc.integer({ min: 1, max: 6 }),
  });
  const window = fc.record({
    where: fc.tuple(fc.constantFrom('>', '>='), fc.constantFrom('<', '<='), fc.constantFrom('', 'ORDER BY ts DESC')),
    max_read_interval: fc.constantFrom('', '10s', '1m'),
  });

  const inputs = {
    sql_select: cursor.map(
      (cursor) => (table: string) => pollerOf(sqlSelect, { ...db.connection, table, columns: ['*'], cursor }),
    ),
    sql_poll: window.map(({ where: [after, before, order], max_read_interval }) => (table: string) => {
      const query = `SELECT * FROM ${table} WHERE ts ${after} @StartTime AND ts ${before} @EndTime ${order}`;
      const item = {
        name: 'item',
        query,
        start_time: '2026-06-01',
        datetime_fields: [{ field: 'ts', reference: true }],
      };
      return pollerOf(sqlPoll, { ...db.connection, max_read_interval, items: [item] });
    }),
  };

  test.each(Object.entries(inputs))('%s delivers every row once, whatever happens', async (_, input) => {
    const clock = useClock('2026-06-01T12:00Z');
    const property = fc.property(input, fc.array(step, { minLength: 30, maxLength: 60 }), async (open, steps) => {
      const table = await db.table('id INTEGER PRIMARY KEY, ts TIMESTAMP');
      const source = open(table.name);
      const inserted: number[] = [];
      const delivered: number[] = [];
      let uncommitted: { commitAt: number; row: unknown[] }[] = [];

      async function pass(ms: number) {
        clock.pass(ms);
        const due = uncommitted.filter(({ commitAt }) => commitAt <= Date.now());
        uncommitted = uncommitted.filter((write) => !due.includes(write));
        if (due.length > 0) await table.insert(...due.map(({ row }) => row));
      }

      for (const action of steps) {
        if ('commits' in action) delivered.push(...(await source.ids(action.commits)));
        else if ('passMs' in action) await pass(action.passMs);
        else if ('stray' in action) {
          inserted.push(action.stray + 201 * inserted.length);
          await table.insert([inserted.at(-1), sqlTime(Date.now()).slice(0, 19)]);
        } else {
          for (let count = 0; count < action.insert; count++) {
            const row = [inserted.push(inserted.length + 1), sqlTime(Date.now()).slice(0, 19)];
            uncommitted.push({ commitAt: Date.now() + action.lateMs, row });
          }
          await pass(0);
        }
      }
      await pass(LONGEST_WATCH_MS);
      delivered.push(...(await source.ids()));
      await source.restart();
      expect(sorted(delivered)).toEqual(sorted(inserted));
    });
    await fc.assert(property, { numRuns: Number(process.env.PROPERTY_RUNS ?? numRuns), seed: 5 });
  });
}
