import { expect } from 'vitest';

/** A payload is an id, and dots up to its size. */
export const padded = (id: string, bytes: number) => id.padEnd(bytes, '.');

export interface Expectation {
  readonly mostRepeats: number;
  /** Whether it is the last arrival of each that must be in order. */
  readonly byLast?: boolean;
  readonly unordered?: boolean | undefined;
}

/** Each of `expected` has arrived and nothing else, in this order, and few of them again. */
export function expectArrivals(arrived: string[], expected: string[], { mostRepeats, unordered, byLast }: Expectation) {
  const distinct: string[] = byLast ? [...new Set(arrived.toReversed())].reverse() : [...new Set(arrived)];
  expect(unordered ? distinct.toSorted() : distinct).toEqual(unordered ? expected.toSorted() : expected);
  expect(arrived.length - distinct.length, 'repeats').toBeLessThanOrEqual(mostRepeats);
}
