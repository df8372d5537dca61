import type { AckWaits } from '../../core/base/ack-waits.ts';
import { after } from '../../core/base/awaitable.ts';
import { Budget } from '../../core/base/budget.ts';
import { Fifo } from '../../core/base/fifo.ts';
import type { Store } from '../../core/component/contracts.ts';
import type { Emit, Transaction } from '../../core/component/transaction.ts';
import { joinProgress } from './batcher.ts';
import { Replayer } from './replayer.ts';

/** How many transactions may be delivered and still wait for an earlier one, or for their commit. */
const MOST_UNCOMMITTED = 1024;

interface Entry {
  readonly progress: Transaction['progress'];
  readonly ack: Transaction['ack'] | undefined;
  delivered: boolean;
}

/**
 * Keeps positions in the state file of a config with no SQLite buffer. A transaction's progress commits once it and all
 * earlier ones are delivered. Nacks stop here, since a position must never pass a message that failed.
 */
export class ProgressOrder {
  private readonly entries = new Fifo<Entry>();
  private readonly uncommitted = new Budget(MOST_UNCOMMITTED);
  private readonly replayer: Replayer;

  constructor(
    private readonly store: Store,
    emit: Emit,
    stopped: AbortSignal,
    private readonly ackWaits: AckWaits,
  ) {
    this.replayer = new Replayer(emit, stopped, ackWaits);
  }

  readonly send: Emit = ({ batches, progress, ack }) => {
    const entry: Entry = { progress, ack: progress && ack, delivered: false };
    this.entries.push(entry);
    const delivered = (): void => {
      entry.delivered = true;
      void this.uncommitted.take(1);
      if (progress === undefined) ack();
      void this.commitDelivered();
    };
    // The progress goes on only as a sign to a memory buffer that this ack must wait for delivery.
    const pressure = batches.length === 0 ? delivered() : this.replayer.send({ batches, progress, ack: delivered });
    return after(pressure, () => this.ackWaits.during(this.uncommitted.pressure()));
  };

  private async commitDelivered(): Promise<void> {
    const ready: Entry[] = [];
    while (this.entries.peek()?.delivered) ready.push(this.entries.shift()!);
    const progress = joinProgress(ready.flatMap((entry) => entry.progress ?? []));
    if (progress !== undefined) await this.store.commit(progress);
    for (const entry of ready) entry.ack?.();
    this.uncommitted.release(ready.length);
  }
}
