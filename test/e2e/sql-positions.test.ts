/** Positions as version 0.1.0 stored them. Their fingerprints are left out, since those name the database's path. */
import { expect, test } from 'vitest';
import { hashCells, packHashes } from '../../internal/connectors/sql/polling/hashes.ts';
import type { Value } from '../../internal/core/message/value.ts';
import { useDatabase } from '../support/sql/databases.ts';
import { followWith, KINDS, sorted, useClock } from '../support/sql/poller.ts';

const db = useDatabase('sqlite');
const bytes = (hex: string) => Buffer.from(hex, 'hex');

const STORED: Record<(typeof KINDS)[number], Record<string, Value>> = {
  sql_select: {
    cursor: [5],
    '.first': { key: [1], hash: 8270997357218871 },
    '.span/1': { after: [], through: [2], at: 1780401600000 },
    '.sent/1/0': bytes('405ff50bc2743c43b604cd72fed02d43'),
    '.span/2': { after: [2], through: [5], at: 1780401600000 },
    '.sent/2/0': bytes('e4c2eb7807e52943f0dde44662972c43'),
  },
  sql_poll: {
    item: '2026-06-02T11:59:59Z',
    '.window/item': {
      cursor: '2026-06-02T11:59:59Z',
      since: 1780401569000,
      scanned: 1780401600000,
      sample: { text: '2026-06-02 11:59:59', isText: true },
      unreadable: bytes(''),
      unfinished: null,
    },
    '.sent/1/item': { until: 1780401600000, hashes: bytes('7c20920de87a30433027aaa524791143b777bdc547233243') },
  },
};

test.each(KINDS)('%s resumes from an earlier version with no repeat and no gap', async (kind) => {
  const clock = useClock('2026-06-02T12:10Z');
  const times = ['11:30:00', '11:59:40', '11:59:45', '11:59:50', '11:59:59', '12:05:00'];
  const rows = times.map((time, index) => [index + 1, `2026-06-02 ${time}`]);
  const table = await db.table('id INTEGER PRIMARY KEY, ts TIMESTAMP', rows);
  const { ids, stored, restart } = followWith(kind, db.connection, table.name);
  for (const [key, value] of Object.entries(STORED[kind])) stored.set(key, value);
  expect(sorted(await ids())).toEqual([3, 6]);
  await restart();
  clock.pass(7_200_000);
  await table.insert([7, '2026-06-02 14:00:00']);
  expect(await ids()).toEqual([7]);
});

test('sql_select reads on below a stray key at which an earlier version was stuck', async () => {
  const stray = 10 ** 12;
  const table = await db.table('id INTEGER PRIMARY KEY', [[1], [2], [stray]]);
  const { ids, stored, restart } = followWith('sql_select', db.connection, table.name);
  stored.set('cursor', [stray]);
  stored.set('.first', { key: [1], hash: null });
  stored.set('.span/2', { after: null, through: [stray], at: 1780401600000 });
  stored.set('.sent/2/0', packHashes([hashCells([stray], 0, 1)]));
  expect(await ids()).toEqual([]);
  await restart();
  await table.insert([3]);
  expect(await ids()).toEqual([3]);
});
