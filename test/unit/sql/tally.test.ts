import { expect, test } from 'vitest';
import { joinTallies, talliedAmong, tallyOf } from '../../../internal/connectors/sql/cursor/tally.ts';
import { hashCells } from '../../../internal/connectors/sql/polling/hashes.ts';

const hashes = (count: number, first: number) =>
  Array.from({ length: count }, (_, index) => hashCells([first + index], 0, 1));
const sent = hashes(5000, 0);
const tally = joinTallies(tallyOf([sent.slice(0, 2000)]), tallyOf([sent.slice(2000)]));

test.each([0, 1, 150])('a tally tells %i new rows from those that were sent', (count) => {
  expect(new Set(talliedAmong(tally, [...hashes(count, 5000), ...sent]))).toEqual(new Set(sent));
});

test('a tally counts equal rows', () => {
  expect(talliedAmong(tally, [...sent, sent[7]])).toHaveLength(sent.length);
});

test.each([
  [400, 0],
  [20, 20],
])('with %i new rows and %i gone, a tally still takes no new row for one that was sent', (count, gone) => {
  const added = hashes(count, 5000);
  const tallied = new Set(talliedAmong(tally, [...added, ...sent.slice(gone)]));
  expect(added.filter((hash) => tallied.has(hash))).toEqual([]);
  expect(tallied.size).toBeGreaterThan(0);
});
