import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { onAbort, Roster } from '../../../internal/core/base/roster.ts';

test('a roster holds what a set would, also when an item is taken off twice', async () => {
  const steps = fc.array(fc.option(fc.nat(), { freq: 2 }), { minLength: 40 });
  const agrees = fc.property(steps, (choices) => {
    const [roster, model] = [new Roster<number>(), new Set<number>()];
    const removers: (() => void)[] = [];
    for (const choice of choices) {
      if (choice === null || removers.length === 0) model.add(removers.push(roster.add(removers.length)) - 1);
      else {
        removers[choice % removers.length]!();
        model.delete(choice % removers.length);
      }
      expect([...roster].sort((a, b) => a - b)).toEqual([...model]);
    }
  });
  await fc.assert(agrees, { seed: 3, numRuns: 30 });
});

test('an abort reaches each listener that is left, also those that remove themselves', () => {
  const controller = new AbortController();
  const heard: string[] = [];
  const removers = ['a', 'b', 'c'].map((name, at) =>
    onAbort(controller.signal, () => (heard.push(name), removers[at]!())),
  );
  removers[1]!();
  controller.abort();
  expect(heard.sort()).toEqual(['a', 'c']);
});
