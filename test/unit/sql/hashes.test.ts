import { expect, test } from 'vitest';
import { HashBag, hashCells, packHashes, unpackHashes } from '../../../internal/connectors/sql/polling/hashes.ts';
import { Timestamp } from '../../../internal/core/time/timestamp.ts';

const hash = (...cells: Parameters<typeof hashCells>[0]) => hashCells(cells, 0, cells.length);

test('the hash of a row never changes, since stored positions hold it', () => {
  const row = hash(1, 0.5, 'é', 2n ** 60n, true, null, Buffer.from([255]), new Timestamp(1, 2));
  expect([row, Buffer.from(packHashes([row])).toString('hex')]).toMatchInlineSnapshot(`
    [
      7580269823904354,
      "62ca271a37ee3a43",
    ]
  `);
  expect([...unpackHashes(packHashes([row]))]).toEqual([row]);
});

test('rows that differ in any way have different hashes', () => {
  const hashes = [
    hash('ab', 'c'),
    hash('a', 'bc'),
    hash(null, 'a'),
    hash('a', null),
    hash('', 'a'),
    hash('1'),
    hash(1),
  ];
  for (let id = 0; id < 100_000; id++) hashes.push(hash(id, 1), hash(`row ${id}`));
  expect(new Set(hashes).size).toBe(hashes.length);
});

test('a bag gives each hash as often as it was put in', () => {
  const bag = new HashBag([
    [7, 3],
    [7, 9],
  ]);
  expect([7, 7, 7, 1, 10, 3].map((each) => bag.take(each))).toEqual([true, true, false, false, false, true]);
  expect([bag.taken(), bag.left]).toEqual([[3, 7, 7], 1]);
});
