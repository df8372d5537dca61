import { AckWaits } from '../../core/base/ack-waits.ts';
import { Budget } from '../../core/base/budget.ts';
import { abortable, untilAborted } from '../../core/base/clock.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import type { Context } from '../../core/component/context.ts';
import type { Loss } from '../../core/component/health.ts';
import { failAll, type Ack, type Emit } from '../../core/component/transaction.ts';

const LEFT_BEHIND: Loss = {
  kind: 'data left behind',
  advice: 'Some was not read, or not delivered. The log says which.',
};

/** How far a stream is on its way to stopping, and whether it will have done all that it was given. */
export class Lifetime {
  private readonly stoppedController = abortable();
  private readonly stoppingController = abortable(this.stoppedController.signal);
  readonly stopping: AbortSignal = this.stoppingController.signal;
  readonly stopped: AbortSignal = this.stoppedController.signal;
  private readonly readingController = abortable(this.stoppedController.signal);
  /** Aborts when the buffer has been told that nothing more will come. */
  readonly inputEnded: AbortSignal = this.readingController.signal;
  private readonly replaying = new Budget(Infinity);
  readonly ackWaits = new AckWaits();
  /** The error that stopped it, if one did. */
  failure: Error | undefined;
  /** Whether any data was left unread or undelivered. */
  isIncomplete = false;

  /** Whether it is stopping only to make way for a new config. */
  isReloading = false;
  /** Whether it was ended on purpose with messages unacknowledged. */
  isAbandoned = false;

  /** Stops the input. Work in flight goes on. */
  stop(reason: 'shutdown' | 'reload' = 'shutdown'): void {
    this.isReloading = reason === 'reload';
    this.stoppingController.abort();
  }

  /** Waits for the dead letters that are on their way through an input's processors, and lets no more in. */
  async endInput(): Promise<void> {
    await untilAborted(this.replaying.empty(), this.stopping);
    this.readingController.abort();
  }

  /** The way into an input's processors, for a replay. */
  whileReading(emit: Emit): Emit {
    return ({ batches, progress, ack }) => {
      if (this.inputEnded.aborted) return ack(failAll(batches, new ExpectedError('the input has ended')));
      void this.replaying.take(1);
      const answered: Ack = (failures) => {
        ack(failures);
        this.replaying.release(1);
      };
      return emit({ batches, progress, ack: answered });
    };
  }

  abandon(): void {
    this.isAbandoned = true;
    this.halt();
  }

  /** Ends every wait. */
  halt(): void {
    this.stoppedController.abort();
  }

  fail(error: Error): void {
    this.failure ??= error;
    this.stop();
  }

  incomplete({ log, health }: Pick<Context, 'log' | 'health'>, reason: string, loss: Loss = LEFT_BEHIND): void {
    this.isIncomplete = true;
    log.limited.error(reason);
    health.lost(loss);
  }
}
