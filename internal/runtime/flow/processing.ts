/**
 * Applies a processor to a stream of transactions. Results leave in the order that batches came. Those of an unfinished
 * page leave every few milliseconds, so a slow processor neither holds back the page nor costs a sync for each message.
 * A transaction with progress leaves in one piece.
 */
import type { Awaitable } from '../../core/base/awaitable.ts';
import { Pacer } from '../../core/base/clock.ts';
import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Checkpoint, Processor } from '../../core/component/contracts.ts';
import type { Ack, Emit, Transaction } from '../../core/component/transaction.ts';
import { anyFault, type Batch } from '../../core/message/message.ts';
import { AckJoin } from './ack-join.ts';
import { PASS_THROUGH } from './chain.ts';
import { Clearance } from './checkpoint.ts';
import { traceFailures } from './trace.ts';

export interface Stage {
  readonly send: Emit;
  /** Resolves when everything sent so far has been passed on. */
  idle(): Promise<void>;
}

/** `processor` must never throw, as is true of those from `Context.processors`. */
export function processing(processor: Processor, checkpoint: Checkpoint, emit: Emit, concurrency: number = 1): Stage {
  const stage =
    processor === PASS_THROUGH
      ? { send: emit, idle: () => Promise.resolve() }
      : new Processing(processor, checkpoint, emit, concurrency);
  checkpoint.open(stage.send);
  return stage;
}

interface Job {
  readonly transaction: Transaction;
  readonly join: AckJoin;
  /** One for each batch that has been started; undefined until it is done, and again once it has been passed on. */
  readonly results: (readonly Batch[] | undefined)[];
  finished: number;
  passedOn: number;
}

/** How many transactions may finish behind one that is slow. */
const MOST_WAITING = 5;
const PART_OF_PAGE_MS = 5;
/** Reading the clock costs as much as a small mapping does. */
const BATCHES_BETWEEN_PAUSES = 8;

class Processing implements Stage {
  private readonly jobs = new Fifo<Job>();
  /** How many of `jobs` have had all their batches started. */
  private started = 0;
  private running = 0;
  /** Nothing starts while the next stage, or the event loop, has asked for a pause. */
  private pauses = 0;
  private advancing = false;
  /** Nothing overtakes results with faults while those are being dealt with. */
  private isClearing = false;
  /** Set while the results of an unfinished page are held back. */
  private gathering: NodeJS.Timeout | undefined;
  private readonly pacer = new Pacer();
  private readonly changed = new Notifier();

  constructor(
    private readonly processor: Processor,
    private readonly checkpoint: Checkpoint,
    private readonly emit: Emit,
    private readonly concurrency: number,
  ) {}

  readonly send: Emit = (transaction) => {
    this.jobs.push({ transaction, join: new AckJoin(transaction.ack), results: [], finished: 0, passedOn: 0 });
    this.advance();
    return this.hasRoom() ? undefined : this.changed.until(this.hasRoom);
  };

  idle(): Promise<void> {
    return this.changed.until(() => this.jobs.length === 0 && !this.isClearing);
  }

  private readonly hasRoom = (): boolean =>
    this.pauses === 0 && this.started === this.jobs.length && this.jobs.length < MOST_WAITING + this.concurrency;

  private advance(): void {
    // An ack may send again at once. The loop below picks that up.
    if (this.advancing || this.checkpoint.stopped.aborted) return;
    this.advancing = true;
    do {
      this.startBatches();
      this.passOn();
    } while (this.canStart());
    this.advancing = false;
    this.changed.notify();
  }

  private canStart(): boolean {
    return this.pauses === 0 && this.running < this.concurrency && this.started < this.jobs.length;
  }

  private startBatches(): void {
    while (this.canStart()) {
      const job = this.jobs.peek(this.started)!;
      this.startSome(job);
      if (job.results.length === job.transaction.batches.length) this.started++;
    }
  }

  private startSome(job: Job): void {
    const { batches } = job.transaction;
    for (let index = job.results.length; index < batches.length && this.canStart(); index++) {
      this.start(job, index, batches[index]!);
      if (index % BATCHES_BETWEEN_PAUSES === 0) this.pauseFor(this.pacer.pause());
    }
  }

  private start(job: Job, index: number, batch: Batch): void {
    const result = this.processor.process(batch, this.checkpoint.stopped, job.join);
    if (!(result instanceof Promise)) {
      job.results.push(result);
      job.finished++;
      return;
    }
    job.results.push(undefined);
    this.running++;
    void result.then((made) => {
      job.results[index] = made;
      job.finished++;
      this.running--;
      this.advance();
    });
  }

  private passOn(): void {
    for (let job = this.jobs.peek(); job !== undefined && !this.isClearing; job = this.jobs.peek()) {
      const { batches, progress } = job.transaction;
      const complete = this.started > 0 && job.finished === batches.length;
      if (!complete && (progress !== undefined || this.gathering || job.results[job.passedOn] === undefined)) return;
      if (!complete) this.gathering = setTimeout(this.gathered, PART_OF_PAGE_MS);

      const first = job.passedOn;
      while (job.results[job.passedOn] !== undefined) job.passedOn++;
      const results = job.results.slice(first, job.passedOn) as (readonly Batch[])[];
      job.results.fill(undefined, first, job.passedOn);
      const made: Batch[] = [];
      for (const result of results) for (const batch of result) made.push(batch);
      if (anyFault(made)) {
        this.pauseFor(this.clear(job, first, results));
      } else if (made.length > 0 || progress !== undefined) {
        this.pauseFor(this.emit({ batches: made, progress, ack: tracingAck(job, first, results) }));
      }
      if (!complete) return;
      this.jobs.shift();
      this.started--;
      job.join.seal();
    }
  }

  private async clear(
    { transaction, join }: Job,
    first: number,
    results: readonly (readonly Batch[])[],
  ): Promise<void> {
    const done = join.part();
    this.isClearing = true;
    const clearance = new Clearance(this.checkpoint, this.emit, join);
    for (const [at, made] of results.entries()) {
      const processed = { batch: transaction.batches[first + at]!, made };
      if (anyFault(made)) await clearance.addProcessed(processed, this.processor);
      else clearance.add(processed);
    }
    await clearance.finish(transaction.progress);
    this.isClearing = false;
    if (!this.checkpoint.stopped.aborted) done();
  }

  private readonly gathered = (): void => {
    this.gathering = undefined;
    this.advance();
  };

  private pauseFor(wait: Awaitable<void>): void {
    if (!(wait instanceof Promise)) return;
    this.pauses++;
    void wait.then(() => {
      this.pauses--;
      this.advance();
    });
  }
}

function tracingAck({ transaction, join }: Job, first: number, results: readonly (readonly Batch[])[]): Ack {
  const done = join.part();
  return (failures) => {
    if (failures)
      results.forEach((made, at) => join.part()(traceFailures(transaction.batches[first + at]!, made, failures)));
    done();
  };
}
