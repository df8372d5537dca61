import type { AckWaits } from '../../core/base/ack-waits.ts';
import { Budget } from '../../core/base/budget.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import type { Emit } from '../../core/component/transaction.ts';
import { endlessDelays, retrying } from './retrying.ts';

/** The failure of a message that came after its reader had finished. It stays with its source, unacknowledged. */
export class Unwanted extends ExpectedError {}

/**
 * Stops nacks: offers just the failed messages again, with backoff and without limit, and acknowledges the transaction
 * once all have gone through. After `giveUp` aborts, a transaction that fails is never acknowledged.
 */
export class Replayer {
  private readonly outstanding = new Budget(Infinity);
  private readonly emit: Emit;

  constructor(emit: Emit, giveUp: AbortSignal, ackWaits: AckWaits) {
    const applies = (error: Error): boolean => !(error instanceof Unwanted);
    this.emit = retrying(emit, { applies, delays: endlessDelays }, giveUp, ackWaits);
  }

  readonly send: Emit = ({ batches, progress, ack }) => {
    void this.outstanding.take(1);
    return this.emit({
      batches,
      progress,
      ack: (failures) => {
        if (failures === undefined) ack();
        this.outstanding.release(1);
      },
    });
  };

  /** Resolves when every transaction has been acknowledged or given up on. */
  settled(): Promise<void> {
    return this.outstanding.empty();
  }
}
