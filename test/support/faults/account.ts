import { expect } from 'vitest';
import type { Running } from '../running.ts';
import { within } from './time.ts';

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

/** Rows are stuck, and health says why in words of its own. */
export const expectFailing = (tiffin: Running, seconds = 30) =>
  within(seconds, async () => {
    const [verdict, ...kinds] = await tiffin.health();
    expect([verdict, await tiffin.status('/ready')], tiffin.log()).toEqual(['failing', 503]);
    expect(kinds, tiffin.log()).not.toContain('other error');
  });

export const expectHealthy = (tiffin: Running, deadLetters = 0) =>
  within(30, async () => {
    const expected = deadLetters > 0 ? ['degraded', 'dead letters'] : ['healthy'];
    expect([await tiffin.health(), await tiffin.status('/ready')], tiffin.log()).toEqual([expected, 200]);
  });
