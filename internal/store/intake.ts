/** The way into a queue. The transactions of one turn of the event loop go to the store's thread as one write. */
import { Budget } from '../core/base/budget.ts';
import { asError } from '../core/base/errors.ts';
import { KIB, MIB } from '../core/base/units.ts';
import type { Context } from '../core/component/context.ts';
import type { Ack, Emit } from '../core/component/transaction.ts';
import type { Backlog, NewRow } from './backlog.ts';
import type { StoreClient } from './client.ts';
import { countRows } from './record.ts';
import { WriteBuilder } from './write-builder.ts';

const WRITE_BYTES = 128 * KIB;
/** Enough to keep the source busy through a sync. */
const MOST_UNCOMMITTED_BYTES = 3 * MIB;
/** What a transaction or a message counts for beside its record: the objects that are held until it commits. */
const OVERHEAD_BYTES = 512;

export class Intake {
  private readonly builder: WriteBuilder;
  private readonly uncommitted = new Budget(MOST_UNCOMMITTED_BYTES);
  private readonly writeBytes: number;
  private acks: Ack[] = [];
  private rows: NewRow[] = [];
  private overhead = 0;
  private turnEnd: NodeJS.Immediate | undefined;
  private broken = false;

  constructor(
    private readonly client: StoreClient,
    private readonly backlog: Backlog,
    private readonly context: Pick<Context, 'name' | 'fail'>,
  ) {
    this.builder = new WriteBuilder(client.records, context.name);
    // A write is admitted whole, so its size is how far the store may pass its limit.
    this.writeBytes = Math.min(WRITE_BYTES, client.settings.maxSize / 16 || Infinity);
  }

  readonly send: Emit = ({ batches, progress, ack }) => {
    if (this.broken) return this.uncommitted.take(MOST_UNCOMMITTED_BYTES);
    const { builder } = this;
    const before = builder.byteLength;
    try {
      for (const batch of batches) {
        const written = builder.addRow(batch);
        if (written !== undefined) this.rows.push(this.backlog.rowFor(batch, written));
      }
      if (progress !== undefined) builder.addProgress(progress);
    } catch (error) {
      // Nothing more may commit, or a position could pass what was not stored.
      this.broken = true;
      return this.context.fail(asError(error));
    }
    this.acks.push(ack);
    const overhead = OVERHEAD_BYTES * batches.reduce((messages, batch) => messages + countRows(batch), 1);
    this.overhead += overhead;
    const pressure = this.uncommitted.take(builder.byteLength - before + overhead);
    if (builder.byteLength >= this.writeBytes) void this.write();
    else this.turnEnd ??= setImmediate(() => void this.write());
    return pressure ?? this.backlog.pressure();
  };

  /** Resolves once all that was sent has been committed. */
  idle(): Promise<void> {
    return this.uncommitted.empty();
  }

  private async write(): Promise<void> {
    clearImmediate(this.turnEnd);
    this.turnEnd = undefined;
    if (this.broken) return;
    const { acks, rows, overhead } = this;
    [this.acks, this.rows, this.overhead] = [[], [], 0];
    const write = this.builder.finish();
    const bytes = write.bytes.length;

    try {
      this.backlog.remember(await this.client.call('admit', write), rows, bytes);
    } catch {
      // The file is closed or unusable, so the program is ending. What is not acknowledged stays with its source.
      return;
    }
    this.uncommitted.release(bytes + overhead);
    for (const ack of acks) ack();
  }
}
