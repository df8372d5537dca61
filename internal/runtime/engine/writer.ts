/**
 * Runs an output. A write takes what is waiting, so it shares one sync or transaction and waits for nothing. An outage is
 * retried in place, which keeps order. A refusal is narrowed to the messages at fault, which become dead letters. Either
 * is reported upwards instead if an output above handles it.
 */
import { Backoff } from '../../core/base/backoff.ts';
import { abortable } from '../../core/base/clock.ts';
import { asError, Doubt, Objection, Refusal, Rejection } from '../../core/base/errors.ts';
import type { OutputContext, Counter, Timer } from '../../core/component/context.ts';
import { PartialFailure, type Output, type Sink } from '../../core/component/contracts.ts';
import {
  byReason,
  failAll,
  failedBatches,
  firstError,
  type Emit,
  type Failures,
} from '../../core/component/transaction.ts';
import { countMessages, type Batch, type Message } from '../../core/message/message.ts';
import { ackEach } from '../flow/ack-join.ts';
import { joined } from '../flow/each-alone.ts';
import { Inquiry, isSuspicion, type Trials } from '../flow/inquiry.ts';
import { WriteQueue, type Part } from '../flow/write-queue.ts';
import { Streak } from '../health/streak.ts';
import { checkWhileIdle, type Activity } from './idle-check.ts';
import type { Link } from './link.ts';
import { WriteSize } from './write-size.ts';

export interface Surroundings {
  /** Makes dead letters of refused messages. Returns those that must be nacked instead. */
  setAside(refused: Failures): Promise<Failures>;
  /** Whether a buffer feeds it, which hands on more rows while earlier ones wait. */
  readonly isBuffered: boolean;
}

/** Why the first row of the queue is back there. Nothing is written until that has been dealt with. */
interface Setback {
  readonly failures: Failures;
  /** How many of the rows that were put back had been sent before one that was taken. */
  readonly witnessed: number;
}

export class Writer implements Sink, Activity {
  writes = 0;
  private readonly queue = new WriteQueue();
  private readonly size = new WriteSize();
  private readonly backoff = new Backoff();
  private readonly inquiry: Inquiry;
  private readonly streak: Streak;
  private readonly closing: AbortController;
  private connectError: Error | undefined;
  private setback: Setback | undefined;
  private writing = 0;
  private hasWriteFailed = false;
  private isStarting = false;
  private isDraining = false;
  private readonly sent: Counter;
  private readonly batchesSent: Counter;
  private readonly errors: Counter;
  private readonly latency: Timer;

  constructor(
    private readonly output: Output,
    private readonly link: Link,
    private readonly context: OutputContext,
    private readonly surroundings: Surroundings,
  ) {
    this.closing = abortable(context.stopped);
    this.inquiry = new Inquiry(this.queue, this.closing.signal, this.trials());
    this.streak = new Streak(context.health, context.path, 'every row is refused');
    this.sent = context.metrics.counter('output_sent');
    this.batchesSent = context.metrics.counter('output_batch_sent');
    this.errors = context.metrics.counter('output_error');
    this.latency = context.metrics.timer('output_latency_ns');
  }

  start(): void {
    void this.connect();
    if (this.output.check) void checkWhileIdle(this.output, this.link, this, this.closing.signal);
  }

  get isIdle(): boolean {
    return this.writing === 0 && this.queue.isEmpty;
  }

  readonly send: Emit = ({ batches, ack }) => {
    if (batches.length === 0) return ack();
    this.queue.push(batches, ack, this.output.maxBatches ?? Infinity);
    // Lets the sender finish what it is doing, so that all of it is in the first write.
    if (!this.isStarting && this.mayWrite) void Promise.resolve().then(this.writeQueued);
    this.isStarting ||= this.mayWrite;
    return this.queue.pressure() ?? this.output.pressure?.();
  };

  drain(): void {
    this.isDraining = true;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.link.close();
  }

  private async connect(): Promise<void> {
    const connected = await this.link.connect(this.closing.signal, (error) => {
      this.connectError = asError(error);
      this.writeQueued();
    });
    if (!connected) return;
    this.connectError = undefined;
    // Once a write has failed, only a write shows that the outage is over.
    if (!this.hasWriteFailed) this.link.working();
    this.writeQueued();
  }

  private get room(): number {
    return this.output.pressure ? Infinity : this.size.room;
  }

  private get mayWrite(): boolean {
    const { output, link, writing } = this;
    if (this.setback || writing >= (output.maxInFlight ?? 1) || this.closing.signal.aborted) return false;
    return this.room > 0 && (link.state === 'up' || (this.context.catches.outages && !!this.connectError));
  }

  private readonly writeQueued = (): void => {
    this.isStarting = false;
    while (!this.queue.isEmpty && this.mayWrite)
      void this.write(this.queue.take(this.room, this.output.maxBatches ?? Infinity));
  };

  private async write(group: readonly Part[]): Promise<void> {
    this.writing++;
    this.writes++;
    const batches = joined(group.map((part) => part.batches));
    const ended = this.size.begin(group.reduce((sum, { bytes }) => sum + bytes, 0));
    const outcome = this.link.state === 'up' ? await this.attempt(batches) : this.connectError;
    ended(outcome === undefined);
    if (outcome === undefined) {
      this.accepted(batches.at(-1)!.at(-1)!);
      ackEach(group, undefined);
    } else if (this.isOursToBlame(outcome) && countMessages(batches) > 1) this.queue.putBackInHalves(group);
    else await this.sort(group, outcome instanceof PartialFailure ? outcome.failures : failAll(batches, outcome)!);
    if (this.setback && this.writing === 1) await this.recover(this.setback);
    this.writing--;
    this.writeQueued();
  }

  private async attempt(batches: readonly Batch[], tries?: 'once'): Promise<Error | undefined> {
    const started = this.latency.start();
    try {
      await this.output.write(batches, this.closing.signal, tries);
      this.latency.stop(started);
      this.sent.add(countMessages(batches));
      this.batchesSent.add(batches.length);
      return undefined;
    } catch (error) {
      const isNarrowed = error instanceof Refusal && countMessages(batches) > 1;
      if (!isNarrowed) this.errors.add(1);
      if (!(error instanceof PartialFailure)) return asError(error);
      this.sent.add(countMessages(batches) - error.failures.size);
      this.batchesSent.add(batches.length - failedBatches(batches, error.failures).length);
      return error;
    }
  }

  private accepted(message: Message): void {
    this.inquiry.accepted = message;
    this.backoff.reset();
    this.streak.passed();
    this.working();
  }

  private working(): void {
    this.hasWriteFailed = false;
    this.link.working();
  }

  private isOursToBlame(error: Error): boolean {
    return error instanceof Refusal || (error instanceof Doubt && !this.context.catches.outages);
  }

  /** Acknowledges what a write delivered, and deals with each of its failures. */
  private async sort(group: readonly Part[], failures: Failures): Promise<void> {
    const { catches } = this.context;
    const messages = joined(joined(group.map((part) => part.batches)));
    const lastTaken = messages.findLastIndex((message) => !failures.has(message));
    const [refused, again] = [new Map<Message, Error>(), new Map<Message, Error>()];
    let witnessed = 0;
    messages.forEach((message, place) => {
      const error = failures.get(message);
      if (error === undefined) return;
      const needsWitness = error instanceof Objection && place > lastTaken && this.mayWait(message);
      (error instanceof Refusal && !needsWitness ? refused : again).set(message, error);
      if (again.has(message) && place < lastTaken) witnessed++;
    });
    // What was not delivered by now is never acknowledged, and so stays with its source.
    if (this.closing.signal.aborted) return this.queue.putBack(group, failures);
    if (lastTaken >= 0) this.inquiry.accepted = messages[lastTaken];
    if (lastTaken >= 0) this.streak.passed();
    const error = again.size > 0 ? firstError(again) : undefined;
    if (error === undefined) this.working();
    else if (catches.outages || !isSuspicion(error)) this.interrupted(error);

    const nacked = refused.size > 0 ? await this.refuse(refused) : refused;
    if (error === undefined || !catches.outages) {
      this.queue.putBack(group, again, nacked);
      if (error) this.setback = { failures: again, witnessed };
      return;
    }
    const behind = catches.keepsOrder ? this.queue.takeAll() : [];
    ackEach(group, new Map([...nacked, ...again]));
    for (const { batches, ack } of behind) ack(failAll(batches, error));
  }

  /** Whether a refused message may wait for evidence. An output above, or a client, wants its answer now. */
  private mayWait(message: Message): boolean {
    const { outages, refusals } = this.context.catches;
    return !outages && !refusals && (this.surroundings.isBuffered || !message.identity.origin.requester);
  }

  private async recover({ failures, witnessed }: Setback): Promise<void> {
    const [message, error] = failures.entries().next().value!;
    // Another write may have been put back in front of it.
    const [first] = this.queue.messages();
    const mayInquire = isSuspicion(error) && this.link.state === 'up' && first === message;
    const outage = mayInquire ? await this.inquiry.run(failures, witnessed) : error;
    if (outage !== undefined && outage !== error) this.interrupted(outage);
    if (outage !== undefined) await this.backoff.wait(this.closing.signal);
    this.setback = undefined;
  }

  private interrupted(error: Error): void {
    this.size.reset();
    if (this.link.state !== 'up' || this.closing.signal.aborted) return;
    this.hasWriteFailed = true;
    this.link.failed('Cannot write', error);
    if (this.output.connect) void this.link.lost().then(() => this.connect());
  }

  /** Returns those that were not set aside. */
  private async refuse(refused: Failures): Promise<Failures> {
    // A refusal that the config asks for, or that a client is told of, says nothing against the output.
    const [message, error] = refused.entries().next().value!;
    const isExpected = error instanceof Rejection || message.identity.origin.requester !== undefined;
    if (!isExpected) this.streak.failed(refused.size);
    if (!this.context.catches.refusals) return this.surroundings.setAside(refused);
    for (const [messages, reason] of byReason(refused)) this.context.log.limited.warn(`Refused ${messages}: ${reason}`);
    return refused;
  }

  private trials(): Trials {
    const { queue, output, context, link } = this;
    const { signal } = this.closing;
    return {
      write: async (message) => {
        const error = signal.aborted ? asError(signal.reason) : await this.attempt([[message]], 'once');
        return error instanceof PartialFailure ? firstError(error.failures) : error;
      },
      async rehearsal() {
        const { rehearsal } = output;
        if (!rehearsal || !(await rehearsal.isPossible(signal).catch(() => false))) return undefined;
        return (message) => rehearsal.run(message, signal).then(() => undefined, asError);
      },
      rehearseStored: () => output.rehearsal?.runStored?.(signal).then(() => undefined, asError),
      delivered: (message) => {
        this.accepted(message);
        ackEach(queue.extract([message]), undefined);
      },
      refused: async (refusals) => {
        const parts = queue.extract([...refusals.keys()]);
        this.working();
        ackEach(parts, await this.refuse(refusals));
      },
      failing: (error) => link.failed('Cannot write', error),
      supply: () => {
        if (context.stopping.aborted) return this.surroundings.isBuffered ? 'stopping' : 'unknown';
        if (this.isDraining || context.ackWaits.any) return 'waiting';
        return this.surroundings.isBuffered ? 'flowing' : 'unknown';
      },
    };
  }
}
