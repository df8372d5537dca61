/** The way out of a queue: through the post-processors, to the next stage, and off the disk once it is delivered. */
import { after, type Awaitable } from '../core/base/awaitable.ts';
import { Budget } from '../core/base/budget.ts';
import { MIB } from '../core/base/units.ts';
import { bufferCommand } from '../core/base/wording.ts';
import type { StageContext, Counter } from '../core/component/context.ts';
import type { Checkpoint, Processor } from '../core/component/contracts.ts';
import { failedBatches, ignoreAck, type Emit, type Failures } from '../core/component/transaction.ts';
import { weighBatches, type Batch } from '../core/message/message.ts';
import { AckJoin } from '../runtime/flow/ack-join.ts';
import { MOST_GATHERED_BYTES, PASS_THROUGH } from '../runtime/flow/chain.ts';
import { ownFaults, ownOutages } from '../runtime/flow/checkpoint.ts';
import { Replayer } from '../runtime/flow/replayer.ts';
import { asHeavyAs, Scales } from '../runtime/flow/weighing.ts';
import type { Pages } from './backlog.ts';
import type { StoreClient } from './client.ts';
import type { Seats } from './custody.ts';
import { OpenPage, pagesStay, Remainders, type Run } from './remainders.ts';
import { WriteBuilder } from './write-builder.ts';

/** No new pages are read while the batches with a failed message come to this much. */
const MOST_RETRYING_BYTES = 8 * MIB;
/** So many stored batches are acknowledged together. A message that is stuck keeps no more than these on the disk. */
const BATCHES_IN_A_FLIGHT = 64;

/** Stored batches on their way, and the batches that came of them. */
class Flight {
  readonly runs: Run[] = [];
  made: Batch[] = [];
  /** Of what post-processors made. */
  weight = 0;
  /** Where each stored batch's share of `made` ends. Empty if they are the stored batches themselves. */
  readonly ends: number[] = [];
  stored = 0;
  /** Sealed once all is delivered, for the post-processors that need to know. */
  readonly receipt = new AckJoin(ignoreAck);

  add(run: Run, made: readonly Batch[]): void {
    this.runs.push(run);
    this.stored += run.end - run.start;
    for (const batch of made) this.made.push(batch);
  }
}

export class Outlet {
  private readonly outstanding = new Budget(Infinity);
  private readonly retrying = new Budget(MOST_RETRYING_BYTES);
  private readonly scales = new Scales();
  private readonly builder: WriteBuilder;
  private readonly remainders: Remainders;
  private readonly replayer: Replayer;
  private readonly setAsideCount: Counter;

  constructor(
    private readonly client: StoreClient,
    private readonly seats: Seats | undefined,
    private readonly postProcessors: Processor,
    private readonly checkpoint: Checkpoint,
    private readonly emit: Emit,
    private readonly context: StageContext,
  ) {
    this.builder = new WriteBuilder(client.records, context.name);
    this.remainders = new Remainders(client, this.builder, seats);
    this.replayer = new Replayer(emit, context.stopping, context.ackWaits);
    this.setAsideCount = context.metrics.counter('buffer_set_aside');
  }

  /** Resolves when there is room for more. */
  async send({ pages, damaged, bytes }: Pages): Promise<void> {
    const pageBytes = bytes / (pages.length || 1);
    for (const { id, reason } of damaged)
      this.client.call('setAside', id, this.causeOf(`Page ${id}`, reason), pageBytes).catch(pagesStay);
    const isPlain = this.postProcessors === PASS_THROUGH;
    let flight = new Flight();
    // The pages are in memory anyway, so the output may take them in one write, unless post-processors make much more.
    let pressure: Awaitable<void> = undefined;
    let unheeded = 0;
    for (const stored of pages) {
      const seated = this.seats?.seat(stored.id, stored);
      const page = seated ? { ...stored, batches: seated.batches } : stored;
      const open = new OpenPage(page, pageBytes, seated?.page);
      for (let start = 0, end = 0; start < page.batches.length; start = end) {
        end = Math.min(start + (isPlain ? BATCHES_IN_A_FLIGHT - flight.stored : 1), page.batches.length);
        const run = { open, start, end };
        const pending = isPlain ? flight.add(run, page.batches.slice(start, end)) : this.unpack(run, flight);
        // A slow post-processor must not hold back a whole flight.
        if (pending instanceof Promise) await pending.then(() => pressure);
        else if (flight.stored < BATCHES_IN_A_FLIGHT && unheeded + flight.weight < MOST_GATHERED_BYTES) continue;
        if (this.context.stopping.aborted) return;
        pressure = this.launch(flight);
        unheeded += flight.weight;
        flight = new Flight();
        if (unheeded < MOST_GATHERED_BYTES) continue;
        await pressure;
        unheeded = 0;
      }
    }
    await (flight.stored === 0 ? pressure : this.launch(flight));
    await this.context.ackWaits.during(this.retrying.pressure());
  }

  /** Resolves once every batch has been delivered or, at shutdown, left for the next run. */
  async settled(): Promise<void> {
    await this.outstanding.empty();
    await this.replayer.settled();
  }

  close(): void {
    this.remainders.flush();
  }

  private unpack(run: Run, flight: Flight): Awaitable<void> {
    const batch = run.open.page.batches[run.start]!;
    const process = (): Awaitable<readonly Batch[]> =>
      this.postProcessors.process(batch, this.context.stopped, flight.receipt);
    return after(process(), (made) => {
      const [outage] = ownOutages(batch, made);
      if (outage === undefined) return this.add(run, made, flight);
      return this.checkpoint.waitOut(outage, async () => {
        flight.receipt.undo(batch);
        const again = await process();
        const [next] = ownOutages(batch, again);
        if (next === undefined) this.add(run, again, flight);
        return next;
      });
    });
  }

  private add(run: Run, made: readonly Batch[], flight: Flight): void {
    // A processor that shutdown has cut short fails through no fault of the batch.
    if (this.context.stopping.aborted) return;
    const { id, batches } = run.open.page;
    const batch = batches[run.start]!;
    const [fault] = ownFaults(batch, made);
    if (fault !== undefined) {
      const letter = { batch, ...this.causeOf('A batch', `a post-processor failed: ${fault.cause.reason}`) };
      const progress = { positions: [], badRows: [letter] };
      this.builder.addProgress(this.seats?.marked(progress) ?? progress, id);
      this.client.call('record', this.builder.finish()).catch(pagesStay);
      this.remainders.done([run]);
      return flight.receipt.undo(batch);
    }
    flight.add(run, made);
    flight.ends.push(flight.made.length);
    flight.weight += this.scales.weigh(made);
  }

  private launch(flight: Flight): Awaitable<void> {
    if (flight.made.length === 0) return this.finish(flight, flight.runs);
    if (flight.weight > 0) {
      const stored = flight.runs.map(({ open, start }) => open.page.batches[start]!);
      flight.made = [...asHeavyAs(stored, [flight.made], flight.weight)[0]!];
    }
    void this.outstanding.take(1);
    return this.emit({
      batches: flight.made,
      ack: (failures) => {
        if (failures === undefined) this.finish(flight, flight.runs);
        else this.retryFailed(flight, failures);
        this.outstanding.release(1);
      },
    });
  }

  private finish({ receipt }: Flight, runs: readonly Run[]): void {
    this.remainders.done(runs);
    receipt.seal();
  }

  /** Batches with no failed message are done now, so that a restart does not send them again. */
  private retryFailed(flight: Flight, failures: Failures): void {
    const [delivered, kept, again]: [Run[], Run[], Batch[]] = [[], [], []];
    const each = flight.runs.flatMap(({ open, start, end }) =>
      Array.from({ length: end - start }, (_, at): Run => ({ open, start: start + at, end: start + at + 1 })),
    );
    for (const [index, run] of each.entries()) {
      const made = flight.made.slice(flight.ends[index - 1] ?? index, flight.ends[index] ?? index + 1);
      const failed = failedBatches(made, failures);
      (failed.length === 0 ? delivered : kept).push(run);
      for (const batch of failed) again.push(batch);
    }
    this.remainders.done(delivered);
    if (this.context.stopping.aborted) return;
    // Each keeps its whole page in memory.
    const weight = weighBatches(again) + kept[0]!.open.bytes;
    void this.retrying.take(weight);
    void this.replayer.send({
      batches: again,
      ack: () => {
        this.finish(flight, kept);
        this.retrying.release(weight);
      },
    });
  }

  private causeOf(what: string, reason: string): { stage: 'buffer'; component: string; reason: string } {
    const { name, log } = this.context;
    this.setAsideCount.add(1);
    const command = bufferCommand('dead list', this.client.settings.path);
    log.limited.error(`${what} was set aside (${reason}). See \`${command}\`.`);
    return { stage: 'buffer', component: name, reason };
  }
}
