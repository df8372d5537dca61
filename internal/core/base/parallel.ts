import { after, allOf, type Awaitable } from './awaitable.ts';

/** Runs `step` on each item, `most` at a time. After a failure no more start, and it is thrown once the rest have ended. */
export async function inParallel<T>(
  items: readonly T[],
  most: number,
  step: (item: T, index: number) => Promise<void>,
): Promise<void> {
  let next = 0;
  const failures: unknown[] = [];
  async function work(): Promise<void> {
    try {
      while (next < items.length && failures.length === 0) await step(items[next]!, next++);
    } catch (error) {
      failures.push(error);
    }
  }
  await Promise.all(Array.from({ length: Math.min(most, items.length) }, work));
  if (failures.length > 0) throw failures[0];
}

/**
 * The results of `step` for each item, in order, with at most `limit` pending at once. It stays synchronous for as long
 * as `step` does. `step` must not fail.
 */
export function mapInParallel<T, R>(
  items: readonly T[],
  limit: number,
  step: (item: T, index: number) => Awaitable<R>,
): Awaitable<R[]> {
  const results: R[] = [];
  function work(): Awaitable<void> {
    while (results.length < items.length) {
      const index = results.length;
      const result = step(items[index]!, index);
      results.push(result as R);
      if (result instanceof Promise) {
        return result.then((value: R) => {
          results[index] = value;
          return work();
        });
      }
    }
  }
  const lanes: Awaitable<void>[] = [];
  while (lanes.length < limit && results.length < items.length) lanes.push(work());
  return after(allOf(lanes), () => results);
}
