import { Backoff } from '../base/backoff.ts';
import { Budget } from '../base/budget.ts';
import { MIB } from '../base/units.ts';
import { failedBatches, type Emit, type Failures, type Transaction } from '../component/transaction.ts';
import { weighBatches } from '../message/message.ts';

/** New messages wait while this much has failed and not yet gone through. */
const MOST_FAILED_BYTES = 8 * MIB;

/**
 * Stops nacks: offers just the failed messages again, with backoff and without limit, and acknowledges the transaction
 * once all have gone through. After `giveUp` aborts, a transaction that fails is never acknowledged.
 */
export class Replayer {
  private readonly outstanding = new Budget(Infinity);
  private readonly failed = new Budget(MOST_FAILED_BYTES);

  constructor(
    private readonly emit: Emit,
    private readonly giveUp: AbortSignal,
  ) {}

  readonly send: Emit = (transaction) => {
    void this.outstanding.take(1);
    const pressure = this.emit({
      batches: transaction.batches,
      progress: transaction.progress,
      ack: (failures) => (failures ? void this.replay(transaction, failures) : this.finish(transaction)),
    });
    return pressure instanceof Promise ? pressure.then(() => this.failed.pressure()) : this.failed.pressure();
  };

  /** Resolves when every transaction has been acknowledged or given up on. */
  settled(): Promise<void> {
    return this.outstanding.empty();
  }

  private finish(transaction: Transaction): void {
    transaction.ack();
    this.outstanding.release(1);
  }

  private async replay(transaction: Transaction, firstFailures: Failures): Promise<void> {
    const backoff = new Backoff(10, 2_000);
    let batches = failedBatches(transaction.batches, firstFailures);
    const weight = weighBatches(batches);
    void this.failed.take(weight);
    while (batches.length > 0) {
      await backoff.wait(this.giveUp);
      if (this.giveUp.aborted) break;
      const failures = await deliver(this.emit, batches);
      batches = failures ? failedBatches(batches, failures) : [];
    }
    this.failed.release(weight);
    if (batches.length === 0) this.finish(transaction);
    else this.outstanding.release(1);
  }
}

/** Sends batches and waits for the outcome, which is back-pressure enough for a caller that sends one lot at a time. */
export function deliver(emit: Emit, batches: Transaction['batches']): Promise<Failures | undefined> {
  return new Promise((ack) => void emit({ batches, ack }));
}
