/** What goes wrong in the field when a query is run over a moving window of time. */
import { describe, expect, test } from 'vitest';
import sqlPoll from '../../../internal/connectors/sql/sql-poll.input.ts';
import { range, sqlTime, type TestDatabase } from './databases.ts';
import { pollerOf, sorted, useClock, watchQueries } from './poller.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const OPEN = 'ts > @StartTime AND ts < @EndTime';
const TEXT = { type: 'VARCHAR(40)', field: { format: 'yyyy-MM-dd HH:mm:ss' } };

interface Options {
  type?: string;
  field?: object;
  where?: string;
  start_time?: string;
  input?: object;
}

export function windowScenarios(db: TestDatabase) {
  async function watch(rows: unknown[][], options: Options = {}) {
    const { type = 'TIMESTAMP', field, where = OPEN, input } = options;
    const table = await db.table(`id INTEGER, ts ${type}`, rows);
    const item = {
      name: 'item',
      query: `SELECT id, ts FROM ${table.name} WHERE ${where}`,
      start_time: 'start_time' in options ? options.start_time : '2026-06-01T00:00:00Z',
      datetime_fields: [{ field: 'ts', reference: true, ...field }],
    };
    return { table, item, ...pollerOf(sqlPoll, { ...db.connection, items: [item], ...input }) };
  }
  const at = (time: string) => `2026-06-01 ${time}`;

  describe('sql_poll', () => {
    test('delivers ties, equal rows and late rows once, with every digit', async () => {
      useClock('2026-06-01T12:00:10Z');
      const { table, ids, field, restart, stored } = await watch([1, 2, 2].map((id) => [id, at('12:00:00.123456')]));
      expect(await field('ts')).toEqual(Array(3).fill('2026-06-01T12:00:00.123456Z'));
      expect(await ids()).toEqual([]);
      await restart();
      await table.insert([2, at('12:00:00.123456')], [3, at('12:00:00.123457')], [4, at('11:59:31')]);
      expect(sorted(await ids())).toEqual([2, 3, 4]);
      expect(await ids()).toEqual([]);
      expect(stored.get('item')).toBe('2026-06-01T12:00:00.123457Z');
    });

    test.each([OPEN, 'ts BETWEEN @StartTime AND @EndTime'])(
      'delivers rows on the edges once with %s',
      async (where) => {
        useClock('2026-06-01T06:00Z');
        const rows = [[0, '2026-05-31 23:59:59'], ...[0, 1, 2, 5, 6].map((hour) => [hour + 1, at(`0${hour}:00:00`)])];
        const input = { max_read_interval: '1h', look_back: '0s' };
        const { poll } = await watch(rows, { ...TEXT, where, input });
        const messages = await poll();
        expect(messages.map(({ value }) => (value as { id: number }).id)).toEqual([1, 2, 3, 6, 7]);
        for (const { metadata } of messages) {
          expect(Date.parse(metadata.sql_poll_end as string) - Date.parse(metadata.sql_poll_start as string)).toBe(
            HOUR,
          );
        }
        expect(await poll()).toEqual([]);
      },
    );

    test('binds variables in any order, and leaves quoted ones alone', async () => {
      useClock('2026-06-01T12:00Z');
      const { table, item, restart, poll } = await watch([[1, at('01:00:00')]]);
      const query = `SELECT '@StartTime' AS note, ts FROM ${table.name} -- @EndTime's
        WHERE ts < @EndTime /* @StartTime */ AND ts > @StartTime AND ts >= @StartTime;`;
      await restart({ items: [{ ...item, query }] });
      const [message] = await poll();
      expect(message.value).toEqual({ note: '@StartTime', ts: '2026-06-01T01:00:00Z' });
      expect(message.metadata).toEqual({
        row_id: expect.stringMatching(/^\w{12}-\w{28}$/),
        sql_poll_source: 'source',
        sql_poll_item: 'item',
        sql_poll_start: '2026-06-01T00:00:00Z',
        sql_poll_end: '2026-06-01T12:00:00Z',
        sql_columns: ['note', 'ts'],
        sql_datetime_fields: ['ts'],
        sql_poll_last: true,
      });
    });

    const iso = { type: 'iso_string' };
    test.each<[string, string, object, (ms: number) => unknown]>([
      ['seconds', 'BIGINT', { type: 'unix_epoch' }, (ms) => ms / 1000],
      ['milliseconds', 'BIGINT', { type: 'unix_epoch_ms' }, (ms) => ms],
      ['ISO text', TEXT.type, iso, (ms) => new Date(ms).toISOString()],
      ['ISO text with a space', TEXT.type, iso, sqlTime],
      [
        'ISO text with an offset',
        TEXT.type,
        iso,
        (ms) => `${new Date(ms - 5 * HOUR).toISOString().slice(0, 19)}-05:00`,
      ],
      ['local times', 'TIMESTAMP', { timezone: 'Asia/Tokyo' }, (ms) => sqlTime(ms + 9 * HOUR)],
      ['minutes', TEXT.type, { format: 'yyyyMMddHHmm' }, (ms) => sqlTime(ms).replace(/\D/g, '').slice(0, 12)],
    ])('follows %s from the time of its first run', async (_, type, field, write) => {
      const clock = useClock('2026-06-01T12:00Z');
      const source = await watch([[0, write(Date.now() - MINUTE)]], { type, field, start_time: undefined });
      expect(await source.ids()).toEqual([]);
      await source.restart();
      for (const id of [1, 2]) {
        clock.pass(MINUTE);
        await source.table.insert([id, write(Date.now())]);
        clock.pass(id === 1 ? MINUTE : 0);
        expect(await source.field('ts')).toEqual([`2026-06-01T12:0${2 * id - 1}:00Z`]);
      }
    });

    test('follows a date, whose rows tie all day', async () => {
      const clock = useClock('2026-06-01T12:00Z');
      const { table, ids } = await watch(
        [
          [0, '2026-05-31'],
          [1, '2026-06-01'],
        ],
        { type: 'DATE' },
      );
      expect(await ids()).toEqual([1]);
      clock.pass(11 * HOUR);
      await table.insert([2, '2026-06-01']);
      expect(await ids()).toEqual([2]);
    });

    test('reads French, and warns that it does not sort', async () => {
      useClock('2026-08-20T12:00Z');
      const field = { format: 'dd MMM yyyy HH:mm', locale: 'fr', timezone: 'Europe/Paris' };
      const source = await watch([[1, '15 août 2026 14:00']], { ...TEXT, field, where: '1 = 1' });
      expect(await source.field('ts')).toEqual(['2026-08-15T12:00:00Z']);
      expect(source.warnings).toEqual([expect.stringContaining('does not sort as time does')]);
    });

    test.each<[string, Options]>([
      ['text', TEXT],
      ['a timestamp', {}],
    ])('loses nothing as clocks change, in %s', async (_, kind) => {
      const clock = useClock('2026-03-29T00:00Z');
      const field = { ...kind.field, timezone: 'Europe/Paris' };
      const source = await watch([], { ...kind, field, start_time: '2026-03-29T00:00:00Z' });
      for (const [now, written, read] of [
        ['03-29T01:31', '03-29 02:30', '03-29T01:30'],
        ['03-29T01:40', '03-29 03:10', '03-29T01:10'],
        ['03-29T01:46', '03-29 02:45', '03-29T01:45'],
        ['10-25T00:59', '10-25 02:58', '10-25T00:58'],
        ['10-25T01:06', '10-25 02:05', '10-25T00:05'],
        ['10-25T02:01', '10-25 03:00', '10-25T02:00'],
      ]) {
        clock.pass(Date.parse(`2026-${now}Z`) - Date.now());
        await source.table.insert([0, `2026-${written}:00`]);
        expect(await source.field('ts')).toEqual([`2026-${read}:00Z`]);
      }
    });

    test('copes with times that are unsorted, NULL, unreadable or in the future', async () => {
      const clock = useClock('2026-06-01T12:00Z');
      const times = [at('11:00:00'), null, '2099-01-01 00:00:00', at('09:00:00'), at('25:00:00')];
      const where = 'ts > @StartTime OR ts IS NULL';
      const source = await watch(
        times.map((time, id) => [id, time]),
        { ...TEXT, where },
      );
      expect(await source.ids()).toEqual([0, 2, 3]);
      expect(source.stored.get('item')).toBe('2026-06-01T11:00:00Z');
      await source.restart();
      clock.pass(HOUR);
      await source.table.insert([5, at('12:30:00')]);
      expect(await source.ids()).toEqual([5]);
      expect(source.badRows.map(({ batch: [message], reason }) => [message.value, reason])).toEqual([
        [{ id: 1, ts: null }, 'the reference field ts is NULL'],
        [{ id: 4, ts: at('25:00:00') }, expect.stringContaining('hour out of range')],
      ]);
    });

    test('does not walk a quiet month, and still finds what a logger adds to it', async () => {
      const clock = useClock('2026-07-01T00:00Z');
      const rows = [
        [1, at('00:00:30')],
        [2, '2026-06-02 00:00:00'],
      ];
      const { table, ids, restart } = await watch(rows, { input: { max_read_interval: '1m' } });
      const seen = watchQueries();
      expect(await ids()).toEqual([1, 2]);
      await restart();
      expect(await ids()).toEqual([]);
      expect(seen.queries).toBeLessThan(15);
      await table.insert([3, '2026-06-10 00:00:00'], [4, '2026-06-20 00:00:00']);
      clock.pass(10_000);
      seen.queries = 0;
      expect(await ids()).toEqual([3, 4]);
      expect(seen.queries).toBe(1);
    });

    test('resumes an interrupted query, or repeats it if its first rows have changed', async () => {
      useClock('2026-06-02T00:00Z');
      const rows = range(5000).map((id) => [id, sqlTime(Date.parse('2026-06-01') + ((id * 7919) % 5000) * 1000)]);
      const { table, ids, poll, stored, restart } = await watch(rows, { where: `${OPEN} ORDER BY id` });
      const first = await ids(3);
      expect(first.length).toBeGreaterThan(0);
      expect(stored.get('item')).toBe('2026-06-01T00:00:00Z');
      const rest = await poll();
      expect([...first, ...rest.map(({ value }) => (value as { id: number }).id)]).toEqual(range(5000));
      expect(rest.filter(({ metadata }) => metadata.sql_poll_last)).toEqual([rest.at(-1)]);

      stored.delete('item');
      await restart();
      await ids(3);
      await table.insert([0, at('00:10:00')]);
      expect(await ids()).toEqual(range(5001, 0));
    });

    test("never uses another query's cursor, unless it is set anew", async () => {
      useClock('2026-06-01T12:00Z');
      const { item, ids, restart, stored } = await watch([
        [1, at('01:00:00')],
        [2, at('02:00:00')],
      ]);
      await ids();
      await restart({ items: [{ ...item, query: item.query.replaceAll(' ', '\n  ') }] });
      expect(await ids()).toEqual([]);
      await restart({ items: [{ ...item, query: `${item.query} AND id > 0` }] });
      await expect(ids()).rejects.toThrow(/belongs to another query.*reset item\./);
      stored.set('item', '2026-06-01T01:30:00Z');
      await restart();
      expect(await ids()).toEqual([2]);
    });
  });
}
