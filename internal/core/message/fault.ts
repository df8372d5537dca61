/**
 * A message's error flag, and the fault behind it. The flag says what the last processor to fail said. The fault is
 * the first failure that nothing has handled, and decides whether the message may be delivered.
 */
import type { Identity } from './identity.ts';
import type { Batch } from './message.ts';

/** The processor that flagged a message. */
export interface ErrorSource {
  readonly type: string;
  readonly label: string;
  readonly path: string;
}

export interface Failed {
  readonly reason: string;
  /** Undefined if it was not a processor that failed. */
  readonly source?: ErrorSource | undefined;
}

export interface Flag extends Failed {
  readonly fault: Fault;
}

/** What becomes a dead letter unless the fault is handled. Faults among the pieces of one message share it. */
export interface Held {
  /** The messages as they were before the list of processors in which they failed. */
  batch: Batch;
  /** The name of that list. Undefined if they were flagged when they were read. */
  readonly entrance: string | undefined;
  isSetAside?: boolean;
}

export class Fault {
  /** Set when the message leaves the list of processors in which it failed. */
  held: Held | undefined;
  private state: 'open' | 'handled' | 'final' = 'open';
  private readonly forks: Fault[] = [];

  constructor(
    readonly cause: Failed,
    /** The message that failed. */
    readonly identity: Identity,
    /** Whether a server was away, so that the same data may well go through later. */
    readonly isOutage: boolean = false,
    /** For a merger: the faults of the messages in it. */
    readonly parts: readonly Fault[] = [],
  ) {}

  get isHandled(): boolean {
    return this.state === 'handled' || (this.forks.length > 0 && this.forks.every((fork) => fork.isHandled));
  }

  /** Nothing can handle it any more, so its message goes round all later processors. */
  get isFinal(): boolean {
    return this.state === 'final';
  }

  /** The config has read the flag or cleared it, and so knows of the failure. */
  handle(): void {
    if (this.state !== 'open') return;
    this.state = 'handled';
    for (const part of this.parts) part.handle();
  }

  finalize(): void {
    if (this.state === 'open') this.state = 'final';
  }

  /** A fault of its own for one output, since what that one reads says nothing of what another may be given. */
  fork(): Fault {
    const fork = new Fault(this.cause, this.identity, this.isOutage);
    [fork.held, fork.state] = [this.held, this.state];
    this.forks.push(fork);
    return fork;
  }
}
