/** When a schedule's turns come, on the clock of `performance.now()`, so that setting the host's clock back does not stop them. */
import type { Schedule } from './schedule.ts';

/** The two clocks drift, so a turn of cron may begin just before its time. It must not then be the next turn too. */
const EARLY_MS = 250;

/** A duration starts at once, and cron waits for its turn. */
export function firstTurn(schedule: Schedule | undefined): number {
  return schedule === undefined || schedule.intervalMs !== undefined ? 0 : nextTurn(schedule);
}

/** The turn after one that begins now. Without a schedule there is none. */
export function nextTurn(schedule: Schedule | undefined): number {
  if (schedule === undefined) return Infinity;
  const now = Date.now();
  return performance.now() + (schedule.intervalMs ?? schedule.next(now + EARLY_MS) - now);
}
