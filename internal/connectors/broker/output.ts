/** What all outputs to brokers do alike: send in order, keep a window of messages in flight, and wait for each answer. */
import type { Socket } from 'node:net';
import { asError, ExpectedError, Refusal } from '../../core/base/errors.ts';
import { onAbort } from '../../core/base/roster.ts';
import { PartialFailure, type Output } from '../../core/component/contracts.ts';
import type { Health } from '../../core/component/health.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { Patience, SILENCE_MS } from '../../runtime/net/patience.ts';

/** One connection's way of sending. */
export interface Publisher {
  /** Most messages that may await their answer. */
  readonly window: number;
  /** How long there may be no progress while some do. */
  readonly timeoutMs: number;
  sockets(this: void): readonly Socket[];
  /** Queues a message, and returns a ticket that no other in flight has. Throws a `Refusal`, having queued nothing. */
  publish(batch: Batch, index: number): number;
  /** Sends what was queued, which has these tickets. */
  flush(tickets: readonly number[]): void;
  /** Makes a round trip. Not needed where the connection checks itself. */
  ping?(): Promise<unknown>;
  close(): Promise<void>;
}

/** Where a publisher reports. */
export interface Answers {
  /** The server confirmed this message or, with an error, turned it down. */
  settle(ticket: number, error?: Error): void;
  /** The server said something else. `flush` follows, as it does after an answer. */
  heard(): void;
  /** The connection is no good. Whatever has no answer yet has failed. */
  fail(error: unknown): void;
}

export type OpenPublisher = (answers: Answers, signal: AbortSignal) => Promise<Publisher>;

export function brokerOutput(health: Health, open: OpenPublisher): Output {
  let window: SendWindow | undefined;
  let renewing: Promise<void> | undefined;
  const patience = new Patience(health);

  async function connect(signal: AbortSignal): Promise<void> {
    const fresh = new SendWindow();
    fresh.publisher = await open(fresh, signal);
    window = fresh;
  }

  async function close(): Promise<void> {
    const closing = window;
    window = undefined;
    closing?.fail(new ExpectedError('the connection was closed'));
    await closing?.publisher.close();
  }

  /** A connection that was lost while idle says nothing about the server now. */
  function renew(signal: AbortSignal): Promise<void> | undefined {
    if (window !== undefined && window.failure === undefined) return undefined;
    return (renewing ??= close()
      .then(() => connect(signal))
      .finally(() => (renewing = undefined)));
  }

  return {
    connect,
    close,
    async check(signal) {
      await renew(signal);
      const checked = window!;
      const { publisher } = checked;
      if (publisher.ping === undefined) return;
      await patience
        .within({ sockets: publisher.sockets, limitMs: SILENCE_MS }, () => publisher.ping!())
        .catch((error: unknown) => {
          checked.fail(error);
          throw error;
        });
    },
    async write(batches, signal) {
      const renewed = renew(signal);
      if (renewed) await renewed;
      const failures = await window!.write(batches, patience, signal);
      if (failures.size > 0) throw new PartialFailure(failures);
    },
  };
}

interface Write {
  readonly batches: readonly Batch[];
  /** The next message to send. */
  batch: number;
  index: number;
  readonly failures: Map<Message, Error>;
  /** After an outage nothing more is sent, so that as little as possible overtakes the message that failed. */
  outage: Error | undefined;
  finish(): void;
}

class SendWindow implements Answers {
  publisher!: Publisher;
  failure: Error | undefined;
  private inFlight = new Map<number, Message>();
  private current: Write | undefined;
  private isAdvancing = false;
  private answers = 0;

  /** Returns the failures, which may be none. */
  async write(batches: readonly Batch[], patience: Patience, signal: AbortSignal): Promise<Map<Message, Error>> {
    signal.throwIfAborted();
    const failures = new Map<Message, Error>();
    // A map that has grown old keeps all that it ever held until the next full collection.
    this.inFlight = new Map();
    const { sockets, timeoutMs } = this.publisher;
    const wait = { sockets, limitMs: timeoutMs, answers: (): number => this.answers };
    const watch = patience.watch(wait, (error) => this.fail(error));
    const stopListening = onAbort(signal, () => this.fail(signal.reason));
    await new Promise<void>((finish) => {
      this.current = { batches, batch: 0, index: 0, failures, outage: undefined, finish };
      this.advance();
    });
    if (this.failure === undefined) watch.answered();
    else watch.cancel();
    stopListening();
    return failures;
  }

  settle(ticket: number, error?: Error): void {
    const message = this.inFlight.get(ticket);
    if (message === undefined) return;
    this.inFlight.delete(ticket);
    this.answers++;
    if (error !== undefined) this.note(this.current!, message, error);
    this.advanceSoon();
  }

  heard(): void {
    this.advanceSoon();
  }

  fail(error: unknown): void {
    this.failure ??= asError(error);
    this.advanceSoon();
  }

  /** Answers come many to a read, and the room that they make is filled by one write. */
  private advanceSoon(): void {
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    queueMicrotask(() => {
      this.isAdvancing = false;
      this.advance();
    });
  }

  private advance(): void {
    const write = this.current;
    if (write === undefined) return;
    if (this.failure === undefined) this.fill(write);
    if (this.failure === undefined && this.inFlight.size > 0) return;

    const outage = write.outage ?? this.failure;
    if (outage !== undefined) {
      const unsent = write.batches.slice(write.batch).flat().slice(write.index);
      for (const message of [...this.inFlight.values(), ...unsent]) write.failures.set(message, outage);
      this.inFlight.clear();
    }
    this.current = undefined;
    write.finish();
  }

  private fill(write: Write): void {
    const { publisher, inFlight } = this;
    const tickets: number[] = [];
    while (write.batch < write.batches.length && write.outage === undefined && inFlight.size < publisher.window) {
      const batch = write.batches[write.batch]!;
      const message = batch[write.index]!;
      try {
        const ticket = publisher.publish(batch, write.index);
        inFlight.set(ticket, message);
        tickets.push(ticket);
      } catch (error) {
        this.note(write, message, asError(error));
      }
      if (++write.index === batch.length) [write.batch, write.index] = [write.batch + 1, 0];
    }
    if (inFlight.size > 0) publisher.flush(tickets);
  }

  private note(write: Write, message: Message, error: Error): void {
    write.failures.set(message, error);
    if (!(error instanceof Refusal)) write.outage ??= error;
  }
}

export function tooLarge(bytes: number, limit: number): Refusal {
  return new Refusal(`the message takes ${bytes} bytes, and the server accepts at most ${limit}`);
}

/** Text from a message, fit for an error. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}
