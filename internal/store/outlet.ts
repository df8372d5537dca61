/** The way out of a queue: through the post-processors, to the next stage, and off the disk once it is delivered. */
import { after, type Awaitable } from '../core/base/awaitable.ts';
import { Budget } from '../core/base/budget.ts';
import { MIB } from '../core/base/units.ts';
import { shellWord } from '../core/base/wording.ts';
import type { StageContext, Counter } from '../core/component/context.ts';
import type { Checkpoint, Processor } from '../core/component/contracts.ts';
import { failedBatches, ignoreAck, type Emit, type Failures } from '../core/component/transaction.ts';
import { weighBatches, type Batch } from '../core/message/message.ts';
import { AckJoin } from '../runtime/flow/ack-join.ts';
import { PASS_THROUGH } from '../runtime/flow/chain.ts';
import { ownFaults, ownOutages } from '../runtime/flow/checkpoint.ts';
import { Replayer } from '../runtime/flow/replayer.ts';
import type { Pages } from './backlog.ts';
import type { StoreClient } from './client.ts';
import { OpenPage, pagesStay, Remainders, type Place } from './remainders.ts';
import { WriteBuilder } from './write-builder.ts';

/** No new pages are read while the batches with a failed message come to this much. */
const MOST_RETRYING_BYTES = 8 * MIB;
/** So many stored batches are acknowledged together. A message that is stuck keeps no more than these on the disk. */
const BATCHES_IN_A_FLIGHT = 64;

/** Stored batches on their way, and the batches that came of them. */
class Flight {
  readonly places: Place[] = [];
  readonly made: Batch[] = [];
  /** Where each stored batch's share of `made` ends. */
  readonly ends: number[] = [];
  /** Sealed once all is delivered, for the post-processors that need to know. */
  readonly receipt = new AckJoin(ignoreAck);
}

export class Outlet {
  private readonly outstanding = new Budget(Infinity);
  private readonly retrying = new Budget(MOST_RETRYING_BYTES);
  private readonly builder: WriteBuilder;
  private readonly remainders: Remainders;
  private readonly replayer: Replayer;
  private readonly setAsideCount: Counter;

  constructor(
    private readonly client: StoreClient,
    private readonly postProcessors: Processor,
    private readonly checkpoint: Checkpoint,
    private readonly emit: Emit,
    private readonly context: StageContext,
  ) {
    this.builder = new WriteBuilder(client.records, context.name);
    this.remainders = new Remainders(client, this.builder);
    this.replayer = new Replayer(emit, context.stopping, context.ackWaits);
    this.setAsideCount = context.metrics.counter('buffer_set_aside');
  }

  /** Resolves when there is room for more. */
  async send({ pages, damaged, bytes }: Pages): Promise<void> {
    const pageBytes = bytes / (pages.length || 1);
    for (const { id, reason } of damaged)
      this.client.call('setAside', id, this.causeOf(`Page ${id}`, reason), pageBytes).catch(pagesStay);
    let flight = new Flight();
    // All of it is in memory anyway, so pressure is heeded only at the end, and the output can take it in one write.
    let pressure: Awaitable<void> = undefined;
    for (const page of pages) {
      const open = new OpenPage(page, pageBytes);
      for (let index = 0; index < page.batches.length; index++) {
        const pending = this.unpack({ open, index }, flight);
        // A slow post-processor must not hold back a whole flight.
        if (pending instanceof Promise) await pending.then(() => pressure);
        else if (flight.places.length < BATCHES_IN_A_FLIGHT) continue;
        if (this.context.stopping.aborted) return;
        pressure = this.launch(flight);
        flight = new Flight();
      }
    }
    await (flight.places.length === 0 ? pressure : this.launch(flight));
    await this.context.ackWaits.during(this.retrying.pressure());
  }

  /** Resolves once every batch has been delivered or, at shutdown, left for the next run. */
  async settled(): Promise<void> {
    await this.outstanding.empty();
    await this.replayer.settled();
  }

  close(): void {
    this.remainders.trim();
  }

  private unpack(place: Place, flight: Flight): Awaitable<void> {
    const batch = place.open.page.batches[place.index]!;
    if (this.postProcessors === PASS_THROUGH) {
      flight.places.push(place);
      return void flight.ends.push(flight.made.push(batch));
    }
    const process = (): Awaitable<readonly Batch[]> =>
      this.postProcessors.process(batch, this.context.stopped, flight.receipt);
    return after(process(), (made) => {
      const [outage] = ownOutages(batch, made);
      if (outage === undefined) return this.add(place, made, flight);
      return this.checkpoint.waitOut(outage, async () => {
        flight.receipt.undo(batch);
        const again = await process();
        const [next] = ownOutages(batch, again);
        if (next === undefined) this.add(place, again, flight);
        return next;
      });
    });
  }

  private add(place: Place, made: readonly Batch[], flight: Flight): void {
    // A processor that shutdown has cut short fails through no fault of the batch.
    if (this.context.stopping.aborted) return;
    const { id, batches } = place.open.page;
    const batch = batches[place.index]!;
    const [fault] = ownFaults(batch, made);
    if (fault !== undefined) {
      this.builder.addLetter(
        { batch, ...this.causeOf('A batch', `a post-processor failed: ${fault.cause.reason}`) },
        id,
      );
      this.client.call('record', this.builder.finish()).catch(pagesStay);
      this.remainders.done([place]);
      return flight.receipt.undo(batch);
    }
    for (const result of made) flight.made.push(result);
    flight.places.push(place);
    flight.ends.push(flight.made.length);
  }

  private launch(flight: Flight): Awaitable<void> {
    if (flight.made.length === 0) return this.finish(flight, flight.places);
    void this.outstanding.take(1);
    return this.emit({
      batches: flight.made,
      ack: (failures) => {
        if (failures === undefined) this.finish(flight, flight.places);
        else this.retryFailed(flight, failures);
        this.outstanding.release(1);
      },
    });
  }

  private finish({ receipt }: Flight, places: readonly Place[]): void {
    this.remainders.done(places);
    receipt.seal();
  }

  /** Batches with no failed message are done now, so that a restart does not send them again. */
  private retryFailed(flight: Flight, failures: Failures): void {
    const [delivered, kept, again]: [Place[], Place[], Batch[]] = [[], [], []];
    for (const [index, place] of flight.places.entries()) {
      const failed = failedBatches(flight.made.slice(flight.ends[index - 1] ?? 0, flight.ends[index]), failures);
      (failed.length === 0 ? delivered : kept).push(place);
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
    const command = `tiffin buffer dead list ${shellWord(this.client.settings.path)}`;
    log.limited.error(`${what} was set aside (${reason}). See \`${command}\`.`);
    return { stage: 'buffer', component: name, reason };
  }
}
