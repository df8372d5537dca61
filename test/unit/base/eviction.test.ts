import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { adaptive, leastRecentlyUsed, twoQueues } from '../../../internal/core/base/eviction.ts';

const KINDS = {
  standard: (capacity) => leastRecentlyUsed(capacity),
  two_queues: (capacity) => twoQueues(capacity, 0.25, 0.5),
  arc: (capacity) => adaptive(capacity),
};
const KEYS = Array.from('abcdefghijkl');

test.each(Object.keys(KINDS))('%s stays within its capacity, and gives only the latest value', async (kind) => {
  const steps = fc.array(fc.tuple(fc.constantFrom('get', 'set', 'set', 'delete'), fc.constantFrom(...KEYS)), {
    size: 'large',
  });
  const holds = fc.property(fc.integer({ min: 1, max: 8 }), steps, (capacity, actions) => {
    const map = KINDS[kind](capacity);
    const latest = new Map();
    actions.forEach(([action, key], step) => {
      const result = map[action](key, `${step}`);
      latest[action](key, `${step}`);
      if (action === 'get') expect(result).toBe(map.has(key) ? latest.get(key) : undefined);
      else expect(map.has(key)).toBe(action === 'set');
      expect(KEYS.filter((other) => map.has(other)).length).toBeLessThanOrEqual(capacity);
    });
  });
  await fc.assert(holds, { seed: 1, numRuns: 50 });
});

test.each([
  ['standard', false],
  ['two_queues', true],
  ['arc', true],
])('in %s, a key in use outlasts a scan: %s', (kind, survives) => {
  const map = KINDS[kind](8);
  map.set('wanted', 'x');
  map.get('wanted');
  for (let key = 0; key < 100; key++) map.set(`${key}`, 'x');
  expect(map.has('wanted')).toBe(survives);
});
