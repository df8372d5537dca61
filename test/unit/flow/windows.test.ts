import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Windows } from '../../../internal/builtin/shared/windows.ts';

const HOUR = 3_600_000;

test('each item is in just the windows that cover its time, in order of arrival', async () => {
  const shapes = fc.record({
    slide: fc.constantFrom(1, 2, 5),
    extra: fc.nat(7),
    offset: fc.integer({ min: -4, max: 4 }),
  });
  const holds = fc.property(shapes, fc.array(fc.nat(40)), ({ slide, extra, offset }, times) => {
    const size = slide + extra;
    const windows = new Windows({ size, slide, offset });
    times.forEach((time, item) => windows.add(item, time, -Infinity));
    const taken = [...windows.takeBefore(20), ...windows.takeBefore(Infinity)];

    const expected = Array.from({ length: 80 }, (_, step) => offset + (step - 20) * slide + size)
      .map((end) => ({
        end,
        items: [...times.keys()].filter((item) => times[item] > end - size && times[item] <= end),
      }))
      .filter(({ items }) => items.length > 0);
    expect(taken.map(({ end, items }) => ({ end, items }))).toEqual(expected);
    expect(taken.flatMap(({ leaving }) => leaving).sort((a, b) => a - b)).toEqual([...times.keys()]);
  });
  await fc.assert(holds, { seed: 1 });
});

test('an item joins only those of its windows that are still open', () => {
  const windows = new Windows({ size: 30, slide: 10, offset: 0 });
  expect(windows.add('too late', 5, 31)).toBeUndefined();
  windows.add('partly late', 15, 31);
  expect([...windows.takeBefore(Infinity)].map(({ end }) => end)).toEqual([40]);
});

test('a week starts on a Monday', () => {
  const windows = new Windows({ size: 168 * HOUR, slide: 168 * HOUR, offset: 0 });
  windows.add('Friday', Date.parse('2024-03-08T12:00:00Z'), 0);
  expect(new Date(windows.nextEnd).toISOString()).toBe('2024-03-11T00:00:00.000Z');
});
