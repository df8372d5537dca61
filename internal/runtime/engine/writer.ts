/**
 * Runs an output. A write takes everything that is waiting, so it shares one sync or transaction and waits for nothing.
 * An outage is retried in place, which keeps order. A refusal is narrowed to the messages at fault, which become dead
 * letters. Either is reported upwards instead if an output above handles it.
 */
import { Backoff } from '../../core/base/backoff.ts';
import { Budget } from '../../core/base/budget.ts';
import { abortable } from '../../core/base/clock.ts';
import { asError, Refusal } from '../../core/base/errors.ts';
import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import type { OutputContext, Counter, Timer } from '../../core/component/context.ts';
import { PartialFailure, type Output, type Sink } from '../../core/component/contracts.ts';
import {
  failAll,
  failedBatches,
  firstError,
  type Ack,
  type Emit,
  type Failures,
} from '../../core/component/transaction.ts';
import { countMessages, weighBatches, type Batch, type Message } from '../../core/message/message.ts';
import { ackEach, AckJoin } from '../flow/ack-join.ts';
import { joined } from '../flow/each-alone.ts';
import { isOutage } from '../flow/retrying.ts';
import type { Link } from './link.ts';

/** Senders wait once this much is queued, not counting what is being written. */
const MOST_QUEUED_BYTES = 4 * MIB;
/** Added to each message's weight. Many small ones in flight cost the garbage collector far more than a few large ones. */
const MESSAGE_OVERHEAD = KIB;

/** Makes dead letters of refused messages. Returns those that must be nacked instead. */
export type SetAside = (refused: Failures) => Promise<Failures>;

interface Queued {
  readonly batches: readonly Batch[];
  readonly ack: Ack;
  readonly weight: number;
}

export class Writer implements Sink {
  private readonly queue = new Fifo<Queued>();
  private readonly queued = new Budget(MOST_QUEUED_BYTES);
  private readonly closing: AbortController;
  private readonly linkChanged = new Notifier();
  private connectError: Error | undefined;
  private writing = 0;
  private readonly sent: Counter;
  private readonly batchesSent: Counter;
  private readonly errors: Counter;
  private readonly latency: Timer;

  constructor(
    private readonly output: Output,
    private readonly link: Link,
    private readonly context: OutputContext,
    private readonly setAside: SetAside,
  ) {
    this.closing = abortable(context.stopped);
    this.sent = context.metrics.counter('output_sent');
    this.batchesSent = context.metrics.counter('output_batch_sent');
    this.errors = context.metrics.counter('output_error');
    this.latency = context.metrics.timer('output_latency_ns');
  }

  start(): void {
    void this.connect();
  }

  readonly send: Emit = ({ batches, ack }) => {
    if (batches.length === 0) return ack();
    const most = this.output.maxBatches ?? Infinity;
    const join = new AckJoin(ack);
    for (let start = 0; start < batches.length; start += most) {
      const part = batches.length <= most ? batches : batches.slice(start, start + most);
      const weight = weighBatches(part) + MESSAGE_OVERHEAD * countMessages(part);
      this.queue.push({ batches: part, ack: join.part(), weight });
      void this.queued.take(weight);
      if (this.writing < (this.output.maxInFlight ?? 1)) void this.writeQueued();
    }
    join.seal();
    return this.queued.pressure() ?? this.output.pressure?.();
  };

  drain(): void {}

  async close(): Promise<void> {
    this.closing.abort();
    await this.link.close();
  }

  private async connect(): Promise<void> {
    const connected = await this.link.connect(this.closing.signal, (error) => {
      this.connectError = asError(error);
      this.linkChanged.notify();
    });
    if (!connected) return;
    this.connectError = undefined;
    // With a write to retry, only its success shows that the outage is over.
    if (this.writing === 0) this.link.working();
    this.linkChanged.notify();
  }

  private async writeQueued(): Promise<void> {
    this.writing++;
    // Lets the sender finish what it is doing, so that all of it is in the first write.
    await Promise.resolve();
    while (this.queue.length > 0) {
      const group = this.takeGroup();
      const failures = await this.deliver(group);
      // What was not delivered by now is never acknowledged, and so stays with its source.
      if (failures && this.closing.signal.aborted) return;
      const outage = this.context.catches.keepsOrder ? firstOutage(failures) : undefined;
      const behind: Queued[] = [];
      while (outage && this.queue.length > 0) behind.push(...this.takeGroup());
      ackEach(group, failures);
      for (const { batches, ack } of behind) ack(failAll(batches, outage!));
    }
    this.writing--;
  }

  private takeGroup(): Queued[] {
    const group: Queued[] = [];
    let room = this.output.maxBatches ?? Infinity;
    let weight = 0;
    for (
      let next = this.queue.peek();
      next && next.batches.length <= room && weight < 2 * MOST_QUEUED_BYTES;
      next = this.queue.peek()
    ) {
      group.push(this.queue.shift()!);
      room -= next.batches.length;
      weight += next.weight;
    }
    this.queued.release(weight);
    return group;
  }

  /** Returns the failures that are not this output's to deal with. Parts that are done before the rest leave `group`. */
  private async deliver(group: Queued[]): Promise<Failures | undefined> {
    const { signal } = this.closing;
    const reported = new Map<Message, Error>();
    const backoff = new Backoff();
    for (let batches = joined(group.map((part) => part.batches)); batches.length > 0;) {
      if (this.link.state !== 'up') await this.linkChanged.until(this.canAnswer);
      const failures = this.link.state === 'up' ? await this.attempt(batches) : failAll(batches, this.connectError!);
      if (signal.aborted) return failures;
      const refused = new Map([...(failures ?? [])].filter(([, error]) => error instanceof Refusal));
      const interrupted = new Map([...(failures ?? [])].filter(([message]) => !refused.has(message)));

      if (interrupted.size > 0) this.interrupted(firstError(interrupted));
      else this.link.working();
      if (refused.size > 0) for (const entry of await this.refused(refused)) reported.set(...entry);
      if (this.context.catches.outages) for (const entry of interrupted) reported.set(...entry);
      if (interrupted.size === 0 || this.context.catches.outages) break;
      batches = failedBatches(batches, interrupted);
      while (!group[0]!.batches.some((batch) => batch.some((message) => interrupted.has(message))))
        ackEach([group.shift()!], reported);
      await backoff.wait(signal);
    }
    return reported.size === 0 ? undefined : reported;
  }

  private readonly canAnswer = (): boolean =>
    this.link.state === 'up' || (this.context.catches.outages && this.connectError !== undefined);

  private async attempt(batches: readonly Batch[]): Promise<Failures | undefined> {
    const started = this.latency.start();
    let failures: Failures | undefined;
    try {
      await this.output.write(batches, this.closing.signal);
      this.latency.stop(started);
    } catch (error) {
      if (error instanceof Refusal && countMessages(batches) > 1) return this.attemptHalves(batches);
      failures = error instanceof PartialFailure ? error.failures : failAll(batches, asError(error));
      this.errors.add(1);
    }
    this.sent.add(countMessages(batches) - (failures?.size ?? 0));
    this.batchesSent.add(batches.length - (failures ? failedBatches(batches, failures).length : 0));
    return failures;
  }

  private async attemptHalves(batches: readonly Batch[]): Promise<Failures | undefined> {
    const [first, second] = batches.length > 1 ? halves(batches) : halves(batches[0]!).map((half) => [half]);
    const early = await this.attempt(first!);
    // After an outage the second half is not tried, or it would overtake the first.
    const outage = firstOutage(early);
    const late = outage ? failAll(second!, outage) : await this.attempt(second!);
    return early && late ? new Map([...early, ...late]) : (early ?? late);
  }

  private interrupted(error: Error): void {
    if (this.link.state !== 'up') return;
    this.link.failed('Cannot write', error);
    if (this.output.connect) void this.link.lost().then(() => this.connect());
  }

  /** Returns those that were not set aside. */
  private async refused(refused: Failures): Promise<Failures> {
    if (!this.context.catches.refusals) return this.setAside(refused);
    this.context.log.limited.warn(
      `Refused ${refused.size === 1 ? 'a message' : `${refused.size} messages`}: ${firstError(refused).message}`,
    );
    return refused;
  }
}

function firstOutage(failures: Failures | undefined): Error | undefined {
  return [...(failures?.values() ?? [])].find(isOutage);
}

function halves<T>(items: readonly T[]): (readonly T[])[] {
  const middle = items.length >> 1;
  return [items.slice(0, middle), items.slice(middle)];
}
