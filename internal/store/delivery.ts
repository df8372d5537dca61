/** The way out of a queue: through the post-processors, to the next stage, and off the disk once it is delivered. */
import { after, type Awaitable } from '../core/base/awaitable.ts';
import { Budget } from '../core/base/budget.ts';
import { MIB } from '../core/base/units.ts';
import type { Context, Counter } from '../core/component/context.ts';
import type { Checkpoint, Processor } from '../core/component/contracts.ts';
import { failedBatches, ignoreAck, type Emit, type Failures } from '../core/component/transaction.ts';
import { weighBatches, type Batch } from '../core/message/message.ts';
import { AckJoin } from '../runtime/flow/ack-join.ts';
import { PASS_THROUGH } from '../runtime/flow/chain.ts';
import { ownFaults, ownOutages } from '../runtime/flow/checkpoint.ts';
import { Replayer } from '../runtime/flow/replayer.ts';
import type { Rows, StoredRow } from './backlog.ts';
import type { StoreClient } from './client.ts';
import type { IdRange } from './protocol.ts';

/** No new rows are read while those with a failed message come to this much. */
const MOST_RETRYING_BYTES = 8 * MIB;

/** Rows on their way, each with the batches that came of it. */
interface Flight {
  readonly ids: number[];
  /** Where each row's batches end. */
  readonly ends: number[];
  readonly batches: Batch[];
  readonly rowBytes: number;
  /** Sealed once all is delivered, for the post-processors that need to know. */
  readonly outcome: AckJoin;
}

export class Delivery {
  private readonly outstanding = new Budget(Infinity);
  private readonly retrying = new Budget(MOST_RETRYING_BYTES);
  private readonly replayer: Replayer;
  private readonly setAsideCount: Counter;

  constructor(
    private readonly client: StoreClient,
    private readonly postProcessors: Processor,
    private readonly checkpoint: Checkpoint,
    private readonly emit: Emit,
    private readonly context: Context,
  ) {
    this.replayer = new Replayer(emit, context.stopping, context.ackWaits);
    this.setAsideCount = context.metrics.counter('buffer_set_aside');
  }

  /** Resolves when there is room for more. */
  async send({ rows, damaged, bytes }: Rows): Promise<void> {
    const rowBytes = bytes / (rows.length || 1);
    for (const { id, reason } of damaged) this.setAside(id, reason, rowBytes);
    const newFlight = (): Flight => ({ ids: [], ends: [], batches: [], rowBytes, outcome: new AckJoin(ignoreAck) });
    let flight = newFlight();
    for (const row of rows) {
      const pending = this.unpack(row, flight);
      if (!(pending instanceof Promise)) continue;
      // A slow post-processor must not hold back a whole page.
      await pending;
      await this.launch(flight);
      if (this.context.stopping.aborted) return;
      flight = newFlight();
    }
    await this.launch(flight);
  }

  /** Resolves once every row has been delivered or, at shutdown, left for the next run. */
  async settled(): Promise<void> {
    await this.outstanding.empty();
    await this.replayer.settled();
  }

  private unpack(row: StoredRow, flight: Flight): Awaitable<void> {
    if (this.postProcessors === PASS_THROUGH) {
      flight.ids.push(row.id);
      flight.ends.push(flight.batches.push(row.batch));
      return;
    }
    const { outcome } = flight;
    const process = (): Awaitable<readonly Batch[]> =>
      this.postProcessors.process(row.batch, this.context.stopped, outcome);
    return after(process(), (made) => {
      const outage = ownOutages(row.batch, made)[0];
      if (outage === undefined) return this.add(row, made, flight);
      return this.checkpoint.waitOut(outage, async () => {
        outcome.undo(row.batch);
        const again = await process();
        const [next] = ownOutages(row.batch, again);
        if (next === undefined) this.add(row, again, flight);
        return next;
      });
    });
  }

  private add(row: StoredRow, made: readonly Batch[], flight: Flight): void {
    // A processor that shutdown has cut short fails through no fault of the row.
    if (this.context.stopping.aborted) return;
    const [fault] = ownFaults(row.batch, made);
    if (fault !== undefined) {
      this.setAside(row.id, `a post-processor failed: ${fault.cause.reason}`, flight.rowBytes);
      return flight.outcome.undo(row.batch);
    }
    for (const batch of made) flight.batches.push(batch);
    flight.ids.push(row.id);
    flight.ends.push(flight.batches.length);
  }

  private async launch(flight: Flight): Promise<void> {
    if (this.context.stopping.aborted) return;
    if (flight.batches.length === 0) return this.finish(flight, flight.ids);
    void this.outstanding.take(1);
    await this.emit({
      batches: flight.batches,
      ack: (failures) => {
        if (failures === undefined) this.finish(flight, flight.ids);
        else this.retryFailed(flight, failures);
        this.outstanding.release(1);
      },
    });
    await this.context.ackWaits.during(this.retrying.pressure());
  }

  private finish({ rowBytes, outcome }: Pick<Flight, 'rowBytes' | 'outcome'>, ids: readonly number[]): void {
    this.remove(ids, rowBytes);
    outcome.seal();
  }

  /** Rows with no failed message leave now, so that neither memory nor a restart holds on to them. */
  private retryFailed({ ids, ends, batches, rowBytes, outcome }: Flight, failures: Failures): void {
    const [delivered, kept, again]: [number[], number[], Batch[]] = [[], [], []];
    let weight = 0;
    for (const [index, id] of ids.entries()) {
      const made = batches.slice(ends[index - 1] ?? 0, ends[index]);
      const failed = failedBatches(made, failures);
      (failed.length === 0 ? delivered : kept).push(id);
      if (failed.length > 0) weight += weighBatches(made);
      for (const batch of failed) again.push(batch);
    }
    this.remove(delivered, rowBytes);
    if (this.context.stopping.aborted) return;
    void this.retrying.take(weight);
    void this.replayer.send({
      batches: again,
      ack: () => {
        this.finish({ rowBytes, outcome }, kept);
        this.retrying.release(weight);
      },
    });
  }

  private remove(ids: readonly number[], rowBytes: number): void {
    if (ids.length > 0) this.client.call('remove', asRanges(ids), ids.length * rowBytes).catch(rowsStay);
  }

  private setAside(id: number, reason: string, bytes: number): void {
    const { name, log } = this.context;
    this.setAsideCount.add(1);
    log.limited.error(
      `Row ${id} was set aside (${reason}). See \`tiffin buffer dead list ${this.client.settings.path}\`.`,
    );
    this.client.call('setAside', id, { stage: 'buffer', component: name, reason }, bytes).catch(rowsStay);
  }
}

/** A change fails only once the file is closed or unusable. Its rows are then still stored, for the next run. */
function rowsStay(): void {}

function asRanges(ids: readonly number[]): IdRange[] {
  const ranges: [number, number][] = [];
  for (const id of ids) {
    const last = ranges.at(-1);
    if (last?.[1] === id - 1) last[1] = id;
    else ranges.push([id, id]);
  }
  return ranges;
}
