import { asError } from '../../core/base/errors.ts';
import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import type { Context } from '../../core/component/context.ts';
import type { Message } from '../../core/message/message.ts';

/** A message from a broker. Each connector adds what it needs to acknowledge it. */
export interface Arrival {
  readonly message: Message;
}

export const PAGE_MESSAGES = 1000;
export const PAGE_BYTES = 512 * KIB;

/** Where a connector that can stop reading does so. */
const PAUSE_BYTES = 4 * MIB;
/** Where a connector that cannot has to drop messages. */
const OVERFLOW_BYTES = 64 * MIB;

/** What one connection has received and the pipeline has not yet taken. */
export class Inbox<A extends Arrival> {
  /** Why the connection was lost, once it has been. */
  failure: Error | undefined;
  private readonly waiting = new Fifo<A>();
  private bytes = 0;
  private readonly arrived = new Notifier();
  private readonly taken = new Notifier();

  get length(): number {
    return this.waiting.length;
  }

  get isFull(): boolean {
    return this.bytes >= PAUSE_BYTES;
  }

  get isOverflowing(): boolean {
    return this.bytes >= OVERFLOW_BYTES;
  }

  add(arrival: A): void {
    this.waiting.push(arrival);
    this.bytes += arrival.message.weight;
    this.arrived.notify();
  }

  fail(error: unknown): void {
    this.failure ??= asError(error);
    this.arrived.notify();
    this.taken.notify();
  }

  /** Resolves when a message arrives or the connection is lost. */
  next(): Promise<void> {
    return this.arrived.next();
  }

  /** Resolves once the pipeline has taken everything, or the connection is lost. */
  emptied(): Promise<void> {
    return this.taken.until(() => this.length === 0 || this.failure !== undefined);
  }

  takePage(): A[] {
    const page: A[] = [];
    const floor = this.bytes - PAGE_BYTES;
    while (this.length > 0 && page.length < PAGE_MESSAGES && this.bytes > floor) {
      const arrival = this.waiting.shift()!;
      this.bytes -= arrival.message.weight;
      page.push(arrival);
    }
    this.taken.notify();
    return page;
  }
}

/** For a broker that cannot be asked to wait: gives the function that reports a message dropped for lack of room. */
export function overflowReporter({ health, metrics }: Pick<Context, 'health' | 'metrics'>): () => void {
  const dropped = metrics.counter('input_dropped');
  return () => {
    dropped.add(1);
    const why = 'they arrive faster than they are delivered, and this protocol cannot wait';
    health.lost({
      kind: 'rows dropped',
      advice: `Messages were dropped: ${why}.`,
      detail: `dropped a message: ${why}`,
    });
  };
}

export const FETCH_BYTES = 2 * PAGE_BYTES;
/** Long enough that the round trip between two fetches costs little, and well within a lease. */
const FETCH_MS = 6_000;
/** The first messages say little about the size of the next, or about the link. */
const MOST_GROWTH = 8;

/** How many messages to ask a broker for: enough to fill a page, if the link carries that in a few seconds. */
export class FetchSize {
  count = 1;

  constructor(private readonly most: number = PAGE_MESSAGES) {}

  /** `began` is when the fetch did, by the monotonic clock. */
  received(messages: number, bytes: number, began: number): void {
    if (messages === 0) return;
    const growth = Math.min(FETCH_MS / (performance.now() - began), MOST_GROWTH);
    const byTime = Math.max(messages * growth, growth < 1 ? 1 : this.count);
    const byBytes = Math.ceil((FETCH_BYTES * messages) / bytes);
    this.count = Math.min(Math.floor(byTime), byBytes, this.most);
  }
}
