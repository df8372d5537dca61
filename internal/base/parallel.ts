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
