import { AckWaits } from '../base/ack-waits.ts';
import { abortable } from '../base/clock.ts';
import type { Logger } from '../component/context.ts';

/** How far a stream is on its way to stopping, and whether it will have done all that it was given. */
export class Lifetime {
  private readonly stoppedController = abortable();
  private readonly stoppingController = abortable(this.stoppedController.signal);
  readonly stopping: AbortSignal = this.stoppingController.signal;
  readonly stopped: AbortSignal = this.stoppedController.signal;
  private readonly readingController = abortable(this.stoppedController.signal);
  /** Aborts when the buffer has been told that nothing more will come. */
  readonly inputEnded: AbortSignal = this.readingController.signal;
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

  endInput(): void {
    this.readingController.abort();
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

  incomplete(log: Logger, reason: string): void {
    this.isIncomplete = true;
    log.limited.error(reason);
  }
}
