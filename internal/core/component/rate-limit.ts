import { after, type Awaitable } from '../base/awaitable.ts';
import { sleep } from '../base/clock.ts';
import { ExpectedError } from '../base/errors.ts';
import type { Message } from '../message/message.ts';
import type { Context } from './context.ts';
import type { RateLimit } from './contracts.ts';

/** The resource that a component's `rate_limit` field names, or undefined if the field is empty. */
export function optionalRateLimit(context: Pick<Context, 'resource'>, label: string): RateLimit | undefined {
  return label === '' ? undefined : context.resource('rate_limit', label);
}

/** Takes one use of `limit`, and is synchronous unless it must wait for one. Throws if `signal` aborts first. */
export function waitForTurn(limit: RateLimit | undefined, signal: AbortSignal, message?: Message): Awaitable<void> {
  if (limit === undefined) return;
  return after(limit.take(message), (waitMs) => (waitMs > 0 ? keepAsking(limit, waitMs, signal, message) : undefined));
}

async function keepAsking(
  limit: RateLimit,
  firstWaitMs: number,
  signal: AbortSignal,
  message?: Message,
): Promise<void> {
  for (let waitMs = firstWaitMs; waitMs > 0; waitMs = await limit.take(message)) {
    await sleep(waitMs, signal);
    if (signal.aborted) throw new ExpectedError('stopped while waiting for the rate limit');
  }
}
