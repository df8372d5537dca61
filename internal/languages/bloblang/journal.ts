/**
 * Lets a mapping wait for a cache on another server, though its code is synchronous. The run is abandoned, and begun again
 * once the answer is here. Each call with a side effect or a varying result is made only the first time, and its outcome is
 * replayed after that, so every run takes the same course.
 */
import { describeError, Outage } from '../../core/base/errors.ts';
import { Abort, asFailure, Failure } from './failure.ts';
import type { Outcome } from './table.ts';

/** Thrown by a function whose outcome is not here yet. */
export class Pending extends Abort {
  readonly outcome: Promise<Outcome>;
  /** Set once the outcome is here, if the server was away. */
  outage: Outage | undefined;

  /** `message` is the failure for a place that cannot wait. */
  constructor(message: string, outcome: Promise<Outcome>) {
    super(message);
    this.outcome = outcome.catch((error: unknown) => {
      if (error instanceof Outage) this.outage = error;
      return new Failure(describeError(error));
    });
  }
}

export class Journal {
  /** An outage that a call met. If the mapping fails, it is put down to that. */
  outage: Outage | undefined;
  /** By the order in which the calls began. `next` skips the calls made inside that one. */
  private readonly entries: ({ readonly outcome: Outcome; readonly next: number } | undefined)[] = [];
  private position = 0;
  private waiting: Promise<void> | undefined;

  once(call: () => Outcome): Outcome {
    const slot = this.position++;
    const entry = this.entries[slot];
    if (entry !== undefined) {
      this.position = entry.next;
      return entry.outcome;
    }
    const record = (outcome: Outcome, next: number): Outcome => (this.entries[slot] = { outcome, next }).outcome;
    try {
      return record(call(), this.position);
    } catch (thrown) {
      if (thrown instanceof Pending)
        this.waiting ??= thrown.outcome.then((outcome) => {
          this.outage ??= thrown.outage;
          record(outcome, slot + 1);
        });
      return record(asFailure(thrown), this.position);
    }
  }

  /** Readies the journal for another run. Undefined if the last one came to its end. */
  rewind(): Promise<void> | undefined {
    const { waiting } = this;
    this.waiting = undefined;
    this.position = 0;
    return waiting;
  }
}
