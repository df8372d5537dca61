/** The result of work that is usually synchronous. An `await` for each message would cost more than most stages do. */
export type Awaitable<T> = T | Promise<T>;

export function after<T, U>(result: Awaitable<T>, next: (value: T) => Awaitable<U>): Awaitable<U> {
  return result instanceof Promise ? result.then(next) : next(result);
}

/** The result of `work` or, if that throws or rejects, of `recover`. */
export function attempt<T>(work: () => Awaitable<T>, recover: (error: unknown) => T): Awaitable<T> {
  try {
    const result = work();
    return result instanceof Promise ? result.catch(recover) : result;
  } catch (error) {
    return recover(error);
  }
}

/** Runs `step` on each item in turn, and stays synchronous for as long as `step` does. */
export function inTurn<T>(items: readonly T[], step: (item: T, index: number) => Awaitable<void>): Awaitable<void> {
  for (let index = 0; index < items.length; index++) {
    const pending = step(items[index]!, index);
    if (pending instanceof Promise) return finishInTurn(items, step, index + 1, pending);
  }
}

async function finishInTurn<T>(
  items: readonly T[],
  step: (item: T, index: number) => Awaitable<void>,
  from: number,
  pending: Promise<void>,
): Promise<void> {
  await pending;
  for (let index = from; index < items.length; index++) await step(items[index]!, index);
}

/** Waits for those of `results` that are promises. */
export function allOf(results: readonly Awaitable<void>[]): Awaitable<void> {
  const pending = results.filter((result) => result instanceof Promise);
  if (pending.length > 0) return Promise.all(pending).then(() => undefined);
}
