/** Shares a stateless pipeline's work with as many other threads as its `Tuner` finds to pay. */
import type { Worker } from 'node:worker_threads';
import { describeError } from '../../base/errors.ts';
import { Fifo } from '../../base/fifo.ts';
import { startWorker } from '../../base/modules.ts';
import type { Logger } from '../../component/context.ts';
import type { Helpers, Outcome } from '../../flow/processing.ts';
import { countMessages, weighBatches, type Batch } from '../../message/message.ts';
import type { MetricsRegistry } from '../../observe/metrics.ts';
import { Records } from '../../store/record.ts';
import { Packer, Unpacker } from './parcel.ts';
import { READY, type Answer, type Blueprint } from './protocol.ts';
import { Tuner } from './tuner.ts';

/** One to work on, and enough waiting to last while this thread is busy with pages of its own. */
const PAGES_PER_THREAD = 3;
/** A thread holds one page at a time, so a quarter of V8's usual room for new objects does. */
const THREAD_LIMITS = { maxYoungGenerationSizeMb: 12 };

interface Page {
  readonly batches: readonly Batch[];
  readonly resolve: (outcome: Outcome | undefined) => void;
}

interface Thread {
  readonly worker: Worker;
  readonly pages: Fifo<Page>;
  isReady: boolean;
}

export class ThreadPool implements Helpers {
  private threads: Thread[] = [];
  private readonly tuner: Tuner;
  private mayStart = true;
  private records: Records | undefined;

  constructor(
    private readonly blueprint: Blueprint,
    mostThreads: number,
    private readonly metrics: MetricsRegistry,
    private readonly log: Logger,
  ) {
    this.tuner = new Tuner(mostThreads);
  }

  worked(ms: number): void {
    this.tuner.worked(ms);
  }

  offer(batches: readonly Batch[]): Promise<Outcome | undefined> | undefined {
    // A message that holds an archive's members cannot travel.
    if (batches.some((batch) => batch.some((message) => message.archive !== undefined))) return undefined;
    if (this.threads.every(({ isReady }) => isReady)) this.tuner.page(countMessages(batches), performance.now());
    this.resize();
    const thread = this.threads
      .slice(0, this.tuner.inUse)
      .find(({ isReady, pages }) => isReady && pages.length < PAGES_PER_THREAD);
    if (thread === undefined) return undefined;

    const packer = new Packer(this.records!, false, weighBatches(batches));
    packer.add(batches);
    const parcel = packer.finish();
    thread.worker.postMessage(parcel, [parcel.bytes.buffer, parcel.table.buffer]);
    return new Promise((resolve) => thread.pages.push({ batches, resolve }));
  }

  async close(): Promise<void> {
    this.mayStart = false;
    await Promise.all(this.threads.splice(0).map(({ worker }) => worker.terminate()));
  }

  private resize(): void {
    const { threads, tuner } = this;
    while (this.mayStart && threads.length < tuner.wanted) this.start();
    while (threads.length > tuner.wanted && threads.at(-1)!.pages.length === 0) {
      void threads.pop()!.worker.terminate();
      this.report();
    }
  }

  private start(): void {
    this.records ??= new Records();
    const thread: Thread = {
      worker: startWorker('pipeline', { workerData: this.blueprint, resourceLimits: THREAD_LIMITS }),
      pages: new Fifo(),
      isReady: false,
    };
    this.threads.push(thread);
    thread.worker.on('error', (error) => this.lose(thread, error));
    thread.worker.on('message', (answer: Answer | typeof READY) => {
      if (answer !== READY) return this.receive(thread.pages.shift()!, answer);
      thread.isReady = true;
      this.report();
    });
  }

  private report(): void {
    const count = this.threads.filter(({ isReady }) => isReady).length + 1;
    this.log.debug(`The pipeline now runs on ${count === 1 ? 'one thread' : `${count} threads`}`);
  }

  private receive({ batches, resolve }: Page, { parcel, metrics }: Answer): void {
    const unpacker = new Unpacker(this.records!, parcel);
    resolve(batches.map((batch) => unpacker.take(batch)));
    this.metrics.merge(metrics);
  }

  /** Its pages are processed here instead, and no other thread is started. */
  private lose(thread: Thread, error: Error): void {
    this.log.warn(`A thread of the pipeline ended, and the others take its work: ${describeError(error)}`);
    this.threads = this.threads.filter((other) => other !== thread);
    this.mayStart = false;
    while (thread.pages.length > 0) thread.pages.shift()!.resolve(undefined);
  }
}
