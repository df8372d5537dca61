/**
 * Shares a stateless pipeline's work with other threads, where measurement shows that it pays. A thread costs memory and
 * time to start, and each hand-over costs this thread some work. So threads start only under sustained load, and get
 * pages only while handing one over is clearly cheaper than processing it here.
 */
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

/** A thread starts when processing has taken this much of a span this long. */
const BUSY = { share: 0.3, spanMs: 100 };
/** Handing a message over takes about half of this. */
const LIGHTEST_MESSAGE_MS = 0.0015;
/** One to work on, and enough waiting to last while this thread is busy with pages of its own. */
const PAGES_PER_THREAD = 3;
/** A page that takes less than this is not worth two messages between threads. */
const SMALLEST_PAGE_MS = 0.3;
/** The most that a hand-over may cost, as a share of what it saves. */
const DEAREST_HANDOVER = 0.6;
/** Costs change with the data, so a page in this many goes to a thread even when that has not been paying. */
const PROBE_EVERY = 32;
/** A thread holds one page at a time, so a quarter of V8's usual room for new objects does. */
const THREAD_LIMITS = { maxYoungGenerationSizeMb: 12 };
const SAMPLES = 9;
/** The first hand-overs run code that is not yet optimized, and say nothing of the later ones. */
const WARM_UP_PAGES = 40;

interface Page {
  readonly batches: readonly Batch[];
  readonly packingMs: number;
  readonly resolve: (outcome: Outcome | undefined) => void;
}

interface Thread {
  readonly worker: Worker;
  readonly pages: Fifo<Page>;
  isReady: boolean;
}

/** Milliseconds for each message, of late. It is a median, since a collection of garbage may fall into any one page. */
class Cost {
  each = 0;
  private samples: number[] = [];

  add(ms: number, messages: number): void {
    if (messages === 0 || this.samples.push(ms / messages) < SAMPLES) return;
    this.each = this.samples.sort((left, right) => left - right)[SAMPLES >> 1]!;
    this.samples = [];
  }
}

export class ThreadPool implements Helpers {
  private threads: Thread[] = [];
  private readonly processing = new Cost();
  private readonly handover = new Cost();
  private span = { began: 0, busyMs: 0 };
  private declined = 0;
  private received = 0;
  private records: Records | undefined;

  constructor(
    private readonly blueprint: Blueprint,
    private mostThreads: number,
    private readonly metrics: MetricsRegistry,
    private readonly log: Logger,
  ) {}

  worked(ms: number, messages: number): void {
    this.processing.add(ms, messages);
    const now = performance.now();
    const length = now - this.span.began;
    this.span.busyMs += ms;
    if (length < BUSY.spanMs) return;
    const isBusy = this.span.busyMs > BUSY.share * length && this.processing.each > LIGHTEST_MESSAGE_MS;
    this.span = { began: now, busyMs: 0 };
    if (isBusy && this.pays && this.threads.length < this.mostThreads && this.threads.every(({ isReady }) => isReady))
      this.start();
  }

  offer(batches: readonly Batch[]): Promise<Outcome | undefined> | undefined {
    const thread = this.threads.find(({ isReady, pages }) => isReady && pages.length < PAGES_PER_THREAD);
    if (thread === undefined || countMessages(batches) * this.processing.each < SMALLEST_PAGE_MS) return undefined;
    if (!this.pays && ++this.declined % PROBE_EVERY !== 0) return undefined;
    if (batches.some((batch) => batch.some((message) => message.archive !== undefined))) return undefined;

    const began = performance.now();
    const packer = new Packer(this.records!, false, weighBatches(batches));
    packer.add(batches);
    const parcel = packer.finish();
    thread.worker.postMessage(parcel, [parcel.bytes.buffer, parcel.table.buffer]);
    return new Promise((resolve) => thread.pages.push({ batches, packingMs: performance.now() - began, resolve }));
  }

  async close(): Promise<void> {
    this.mostThreads = 0;
    await Promise.all(this.threads.splice(0).map(({ worker }) => worker.terminate()));
  }

  private get pays(): boolean {
    return this.handover.each <= DEAREST_HANDOVER * this.processing.each;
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
      this.log.debug(`The pipeline now runs on ${this.threads.length + 1} threads`);
    });
  }

  private receive({ batches, packingMs, resolve }: Page, { parcel, metrics }: Answer): void {
    const began = performance.now();
    const unpacker = new Unpacker(this.records!, parcel);
    resolve(batches.map((batch) => unpacker.take(batch)));
    this.metrics.merge(metrics);
    if (++this.received > WARM_UP_PAGES)
      this.handover.add(packingMs + performance.now() - began, countMessages(batches));
  }

  /** Its pages are processed here instead, and no other thread is started. */
  private lose(thread: Thread, error: Error): void {
    this.log.warn(`A thread of the pipeline ended, and the others take its work: ${describeError(error)}`);
    this.threads = this.threads.filter((other) => other !== thread);
    this.mostThreads = 0;
    while (thread.pages.length > 0) thread.pages.shift()!.resolve(undefined);
  }
}
