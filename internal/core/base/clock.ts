import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Waits for `ms`, or less if `signal` aborts. Never rejects: callers check the signal. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  for (let left = ms; left > 0 && !signal?.aborted; left -= LONGEST_TIMER_MS) {
    let timer: NodeJS.Timeout | undefined;
    await untilAborted(
      new Promise((resolve) => (timer = setTimeout(resolve, Math.min(left, LONGEST_TIMER_MS)))),
      signal,
    );
    clearTimeout(timer);
  }
}

/** The result of `work`, or undefined as soon as `signal` aborts. The work itself goes on. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T | undefined> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    if (signal.aborted) giveUp();
    else signal.addEventListener('abort', giveUp, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}

export async function aborted(signal: AbortSignal): Promise<void> {
  await untilAborted(new Promise<never>(() => {}), signal);
}

const SLICE_MS = 2;

/** Tells a synchronous loop when to let timers, signals and sockets have their turn. */
export class Pacer {
  private turnStarted: number | undefined;
  private turnEnded: Promise<void> | undefined;

  /** A promise to wait for once this turn of the event loop has run long enough. */
  pause(): Promise<void> | undefined {
    const now = performance.now();
    if (this.turnStarted === undefined) {
      this.turnStarted = now;
      this.turnEnded = nextTurn().then(() => (this.turnStarted = undefined));
    }
    return now - this.turnStarted > SLICE_MS ? this.turnEnded : undefined;
  }
}

/** A controller whose signal any number of tasks may wait on. It also aborts when `parent` does. */
export function abortable(parent?: AbortSignal): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  if (parent?.aborted) controller.abort();
  else parent?.addEventListener('abort', () => controller.abort(), { signal: controller.signal });
  return controller;
}
