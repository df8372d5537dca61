import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { include, includes } from '../../../internal/runtime/flow/ranges.ts';

test('ranges hold what a set would, in the fewest runs', async () => {
  const property = fc.property(fc.array(fc.nat(30), { size: 'medium' }), (numbers) => {
    const ranges: number[] = [];
    for (const number of numbers) include(ranges, number);
    for (let number = 0; number < 32; number++) expect(includes(ranges, number)).toBe(numbers.includes(number));
    expect(ranges).toEqual([...new Set(ranges)].sort((left, right) => left - right));
  });
  await fc.assert(property, { seed: 1 });
});
