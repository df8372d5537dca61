import { sleep } from '../../core/base/clock.ts';
import type { Output } from '../../core/component/contracts.ts';
import { kindOf } from '../health/error-kinds.ts';
import type { Link } from './link.ts';

const FIRST_CHECK_MS = 1000;
const CHECK_EVERY_MS = 15_000;
const CHECK_AGAIN_MS = 5000;

export interface Activity {
  /** Whether nothing is being written, or waiting to be. */
  readonly isIdle: boolean;
  /** How many writes have begun. */
  readonly writes: number;
}

/** With nothing to write, an output would not learn that its destination has gone, nor that it is back. */
export async function checkWhileIdle(
  output: Output,
  link: Link,
  activity: Activity,
  signal: AbortSignal,
): Promise<void> {
  /** What the last check found, if that is still the link's error. */
  let found: string | undefined;
  for (let waitMs = FIRST_CHECK_MS; ; waitMs = link.error === undefined ? CHECK_EVERY_MS : CHECK_AGAIN_MS) {
    const { writes } = activity;
    await sleep(waitMs, signal);
    const isUndisturbed = (): boolean => activity.isIdle && activity.writes === writes && link.state === 'up';
    if (signal.aborted) return;
    // A server that answers may still turn writes down, so a check neither ends such a failure nor renames it.
    if (!isUndisturbed() || (link.error !== found && link.error !== undefined && !isUnreachable(link.error))) continue;
    try {
      await output.check!(signal);
      if (isUndisturbed()) link.working();
    } catch (error) {
      if (isUndisturbed() && !signal.aborted) link.failed('Cannot connect', error);
      if (isUndisturbed()) found = link.error;
    }
  }
}

function isUnreachable(error: string): boolean {
  const { kind } = kindOf(error);
  return ['connection refused', 'no route to the host', 'name not found'].includes(kind);
}
