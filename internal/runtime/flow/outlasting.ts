import { Backoff } from '../../core/base/backoff.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { OutputContext } from '../../core/component/context.ts';
import { failedBatches, type Emit, type Failures } from '../../core/component/transaction.ts';
import type { Batch } from '../../core/message/message.ts';
import { AckJoin } from './ack-join.ts';
import { deliver, isOutage } from './retrying.ts';

interface Sent {
  /** Those that are not delivered yet. */
  batches: readonly Batch[];
  readonly join: AckJoin;
}

/**
 * For an output that is told of its children's outages: retries those that it passes up, unless they are caught above.
 * From the first such outage on, new messages wait, and one batch at a time is tried until it goes through.
 */
export function outlastingOutages(emit: Emit, { catches, stopped, ackWaits }: OutputContext): Emit {
  if (catches.outages) return emit;
  /** Oldest first. */
  const unsettled = new Set<Sent>();
  const answered = new Notifier();
  let inFlight = 0;
  let recovery: Promise<void> | undefined;

  /** Returns the messages that met an outage, and reports the other failures. */
  function interrupted(batches: readonly Batch[], failures: Failures | undefined, join: AckJoin): readonly Batch[] {
    const entries = [...(failures ?? [])];
    const refused = new Map(entries.filter(([, error]) => !isOutage(error)));
    if (refused.size > 0) join.part()(refused);
    return entries.length === refused.size
      ? []
      : failedBatches(batches, new Map(entries.filter(([, error]) => isOutage(error))));
  }

  function send(sent: Sent): ReturnType<Emit> {
    inFlight++;
    return emit({
      batches: sent.batches,
      ack(failures) {
        inFlight--;
        sent.batches = interrupted(sent.batches, failures, sent.join);
        if (sent.batches.length > 0) recovery ??= recover();
        else settle(sent);
        answered.notify();
      },
    });
  }

  function settle(sent: Sent): void {
    unsettled.delete(sent);
    sent.join.seal();
  }

  async function recover(): Promise<void> {
    await answered.until(() => inFlight === 0);
    const [oldest] = unsettled;
    const backoff = new Backoff(10, 2000);
    for (let first = oldest!.batches.slice(0, 1); first.length > 0;) {
      await backoff.wait(stopped);
      if (stopped.aborted) return;
      first = [...interrupted(first, await deliver(emit, first), oldest!.join)];
    }
    oldest!.batches = oldest!.batches.slice(1);
    recovery = undefined;
    // What is added meanwhile has been sent already.
    for (const sent of Array.from(unsettled)) void send(sent);
  }

  return ({ batches, ack }) => {
    const sent = { batches, join: new AckJoin(ack) };
    unsettled.add(sent);
    return recovery ? ackWaits.during(recovery) : send(sent);
  };
}
