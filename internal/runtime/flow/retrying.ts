import type { AckWaits } from '../../core/base/ack-waits.ts';
import { Backoff } from '../../core/base/backoff.ts';
import { Budget } from '../../core/base/budget.ts';
import { sleep } from '../../core/base/clock.ts';
import { Refusal } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import { failedBatches, type Emit, type Failures, type Transaction } from '../../core/component/transaction.ts';
import { weighBatches, type Message } from '../../core/message/message.ts';

export interface RetryRule {
  /** Other failures are reported at once. */
  applies(error: Error): boolean;
  /** For each transaction that fails, the milliseconds to wait before each further try. When they end, so do the tries. */
  delays(): Iterator<number>;
}

/** New messages wait while this much has failed and not yet gone through. */
const MOST_FAILED_BYTES = 4 * MIB;

/** Sends just the failed messages again. When `giveUp` aborts, those that still fail are reported. */
export function retrying(emit: Emit, rule: RetryRule, giveUp: AbortSignal, ackWaits: AckWaits): Emit {
  const failed = new Budget(MOST_FAILED_BYTES);
  const room = (): Promise<void> | undefined => ackWaits.during(failed.pressure());

  async function retry({ batches: all, ack }: Transaction, first: Failures): Promise<void> {
    const reported = new Map<Message, Error>();
    const delays = rule.delays();
    let batches = failedBatches(all, first);
    const weight = weighBatches(batches);
    void failed.take(weight);
    for (let failures: Failures | undefined = first; failures; failures = await deliver(emit, batches)) {
      const delay = delays.next();
      if (!delay.done && [...failures.values()].some((error) => rule.applies(error))) await sleep(delay.value, giveUp);
      const again = new Map<Message, Error>();
      for (const [message, error] of failures)
        (!delay.done && !giveUp.aborted && rule.applies(error) ? again : reported).set(message, error);
      if (again.size === 0) break;
      batches = failedBatches(batches, again);
    }
    failed.release(weight);
    ack(reported.size === 0 ? undefined : reported);
  }

  return (transaction) => {
    const { batches, progress, ack } = transaction;
    const pressure = emit({
      batches,
      progress,
      ack: (failures) => (failures ? void retry(transaction, failures) : ack()),
    });
    return pressure instanceof Promise ? pressure.then(room) : room();
  };
}

export const isOutage = (error: Error): boolean => !(error instanceof Refusal);

export function* endlessDelays(): Iterator<number> {
  for (const backoff = new Backoff(10, 2_000); ;) yield backoff.nextDelay();
}

/** Sends batches and waits for the outcome, which is back-pressure enough for a caller that sends one lot at a time. */
export function deliver(emit: Emit, batches: Transaction['batches']): Promise<Failures | undefined> {
  return new Promise((ack) => void emit({ batches, ack }));
}
