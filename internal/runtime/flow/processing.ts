/**
 * Applies a processor to a stream of transactions. Results leave in the order that batches came. Those of an unfinished
 * page leave every few milliseconds, so a slow processor neither holds back the page nor costs a sync for each message.
 * A transaction with progress leaves in one piece, unless its results are too much to hold. Its progress then goes with
 * the last of them.
 */
import type { Awaitable } from '../../core/base/awaitable.ts';
import { Pacer } from '../../core/base/clock.ts';
import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Checkpoint } from '../../core/component/contracts.ts';
import type { Ack, Emit, Progress, Transaction } from '../../core/component/transaction.ts';
import { anyFault, type Batch } from '../../core/message/message.ts';
import { AckJoin } from './ack-join.ts';
import { MOST_GATHERED_BYTES, PASS_THROUGH, type Chain } from './chain.ts';
import { Clearance } from './checkpoint.ts';
import { joined } from './each-alone.ts';
import { traceFailures } from './trace.ts';
import { asHeavyAs, Scales, type Results } from './weighing.ts';

export interface Stage {
  readonly send: Emit;
  /** Resolves when everything sent so far has been passed on. */
  idle(): Promise<void>;
}

/** How many batches are processed at once: always `least`, and up to `most` while their results are small. */
export interface Concurrency {
  readonly least: number;
  readonly most: number;
}

/** `processor` must never throw, as is true of those from `Context.processors`. */
export function processing(
  processor: Chain,
  checkpoint: Checkpoint,
  emit: Emit,
  concurrency: Concurrency = { least: 1, most: 1 },
): Stage {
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
  readonly weights: number[];
  /** The weight of the results that wait to be passed on. */
  held: number;
  finished: number;
  passedOn: number;
}

/** How many transactions may finish behind one that is slow. */
const MOST_WAITING = 5;
const PART_OF_PAGE_MS = 5;
/** Reading the clock costs as much as a small mapping does. */
const BATCHES_BETWEEN_PAUSES = 8;
/** Goes with the earlier pieces of a transaction that has progress, so that they too are acknowledged only once safe. */
export const MORE_TO_COME: Progress = { positions: [], badRows: [] };

class Processing implements Stage {
  private readonly jobs = new Fifo<Job>();
  /** How many of `jobs` have had all their batches started. */
  private started = 0;
  private running = 0;
  /** The sum of what the jobs hold. */
  private held = 0;
  /** What the result of a running batch may weigh, going by the latest. */
  private expected = MOST_GATHERED_BYTES;
  /** Nothing starts while the next stage, or the event loop, has asked for a pause. */
  private pauses = 0;
  private advancing = false;
  /** Nothing overtakes results with faults while those are being dealt with. */
  private isClearing = false;
  /** Set while the results of an unfinished page are held back. */
  private gathering: NodeJS.Timeout | undefined;
  private readonly pacer = new Pacer();
  private readonly scales = new Scales();
  private readonly changed = new Notifier();

  constructor(
    private readonly processor: Chain,
    private readonly checkpoint: Checkpoint,
    private readonly emit: Emit,
    private readonly concurrency: Concurrency,
  ) {}

  readonly send: Emit = (transaction) => {
    const join = new AckJoin(transaction.ack);
    this.jobs.push({ transaction, join, results: [], weights: [], held: 0, finished: 0, passedOn: 0 });
    this.advance();
    return this.hasRoom() ? undefined : this.changed.until(this.hasRoom);
  };

  idle(): Promise<void> {
    return this.changed.until(() => this.jobs.length === 0 && !this.isClearing);
  }

  private readonly hasRoom = (): boolean =>
    this.pauses === 0 && this.started === this.jobs.length && this.jobs.length < MOST_WAITING + this.concurrency.most;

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
    const { running, concurrency } = this;
    if (this.pauses > 0 || running >= concurrency.most || this.started === this.jobs.length) return false;
    return this.held + (running < concurrency.least ? 0 : running * this.expected) < MOST_GATHERED_BYTES;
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
    job.results.push(undefined);
    job.weights.push(0);
    const spill = (made: readonly Batch[]): Promise<void> => this.spill(job, index, made);
    const result = this.processor.process(batch, this.checkpoint.stopped, job.join, spill);
    if (!(result instanceof Promise)) return this.finish(job, index, result);
    this.running++;
    void result.then((made) => {
      this.finish(job, index, made);
      this.running--;
      this.advance();
    });
  }

  private finish(job: Job, index: number, made: readonly Batch[]): void {
    const weight = this.scales.weigh(made);
    job.results[index] = made;
    job.weights[index] = weight;
    job.finished++;
    this.hold(job, weight);
    this.expected = Math.max(weight, this.expected >>> 1);
  }

  private hold(job: Job, weight: number): void {
    job.held += weight;
    this.held += weight;
  }

  /** Passes on results of a batch that is still running, once all before them have gone. */
  private async spill(job: Job, index: number, made: readonly Batch[]): Promise<void> {
    const weight = this.scales.weigh(made);
    if (weight === 0) return;
    this.hold(job, MOST_GATHERED_BYTES);
    this.advance();
    await this.changed.until(() => this.jobs.peek() === job && job.passedOn === index && this.pauses === 0);
    this.pass(job, index, [made], weight, false);
    await this.changed.until(() => this.pauses === 0);
    this.hold(job, -MOST_GATHERED_BYTES);
  }

  private passOn(): void {
    for (let job = this.jobs.peek(); job !== undefined && !this.isClearing; job = this.jobs.peek()) {
      const { batches, progress } = job.transaction;
      const complete = this.started > 0 && job.finished === batches.length;
      const mayWait = job.held < MOST_GATHERED_BYTES && (progress !== undefined || this.gathering);
      if (!complete && (mayWait || job.results[job.passedOn] === undefined)) return;
      if (!complete) this.gathering ??= setTimeout(this.gathered, PART_OF_PAGE_MS);

      const first = job.passedOn;
      let weight = 0;
      while (job.results[job.passedOn] !== undefined) weight += job.weights[job.passedOn++]!;
      const results = job.results.slice(first, job.passedOn) as Results;
      job.results.fill(undefined, first, job.passedOn);
      this.hold(job, -weight);
      this.pass(job, first, results, weight, complete);
      if (!complete) return;
      this.jobs.shift();
      this.started--;
      job.join.seal();
    }
  }

  /** `given` are the results of the job's batches from `first` on. */
  private pass({ transaction, join }: Job, first: number, given: Results, weight: number, isLast: boolean): void {
    const sources = transaction.batches.slice(first, first + given.length);
    const results = asHeavyAs(sources, given, weight);
    const batches = joined(results);
    const progress = isLast ? transaction.progress : transaction.progress && MORE_TO_COME;
    if (anyFault(batches)) this.pauseFor(this.clear(join, sources, results, progress));
    else if (batches.length > 0 || (isLast && progress !== undefined))
      this.pauseFor(this.emit({ batches, progress, ack: tracingAck(join, sources, results) }));
  }

  private async clear(join: AckJoin, sources: readonly Batch[], results: Results, progress?: Progress): Promise<void> {
    const done = join.part();
    this.isClearing = true;
    const clearance = new Clearance(this.checkpoint, this.emit, join);
    for (const [at, made] of results.entries()) {
      const processed = { batch: sources[at]!, made };
      if (anyFault(made)) await clearance.addProcessed(processed, this.processor);
      else clearance.add(processed);
    }
    await clearance.finish(progress);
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

function tracingAck(join: AckJoin, sources: readonly Batch[], results: Results): Ack {
  const done = join.part();
  return (failures) => {
    if (failures) results.forEach((made, at) => join.part()(traceFailures(sources[at]!, made, failures)));
    done();
  };
}
