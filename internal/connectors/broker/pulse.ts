/** A client that only listens would never learn that its link has gone silent, so it asks whenever nothing arrives. */
import type { Socket } from 'node:net';
import { abortable, sleep } from '../../core/base/clock.ts';
import { IDLE_MS, Patience, SILENCE_MS } from '../../runtime/net/patience.ts';

const LOOK_EVERY_MS = 1_000;

/** How to check one connection. */
export interface Pulse {
  sockets(this: void): readonly Socket[];
  /** Resolves when the server has answered. The answer may be behind a download, whose bytes then count instead. */
  ping(this: void): Promise<unknown>;
  /** Whether silence means nothing just now, such as while the client is not reading. */
  isExcused?(this: void): boolean;
  readonly idleMs?: number;
}

/** Calls `lost` if a ping fails or the link is silent. The result ends the checks. */
export function checkWhenIdle(pulse: Pulse, lost: (error: unknown) => void): () => void {
  const { sockets, ping, isExcused, idleMs = IDLE_MS } = pulse;
  const ended = abortable();
  const patience = new Patience();
  let excuses = 0;

  function signsOfLife(): number {
    if (isExcused?.()) excuses++;
    return sockets().reduce((sum, { bytesRead }) => sum + bytesRead, excuses);
  }

  async function keepChecking(): Promise<void> {
    for (let seen = -1, seenAt = 0; !ended.signal.aborted; await sleep(LOOK_EVERY_MS, ended.signal)) {
      if (signsOfLife() === seen && performance.now() - seenAt >= idleMs)
        await patience.within({ sockets, answers: signsOfLife, limitMs: SILENCE_MS }, ping);
      const signs = signsOfLife();
      if (signs !== seen) [seen, seenAt] = [signs, performance.now()];
    }
  }

  keepChecking().catch((error: unknown) => ended.signal.aborted || lost(error));
  return () => {
    ended.abort();
    patience.cancelAll();
  };
}
