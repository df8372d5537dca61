/** The way into a queue. The transactions of one turn of the event loop go to the store's thread as one write. */
import { Budget } from '../core/base/budget.ts';
import { asError } from '../core/base/errors.ts';
import { KIB, MIB } from '../core/base/units.ts';
import type { Context } from '../core/component/context.ts';
import type { Emit, Transaction } from '../core/component/transaction.ts';
import { weighBatch, type Batch } from '../core/message/message.ts';
import type { Backlog } from './backlog.ts';
import type { StoreClient } from './client.ts';
import type { Page } from './record.ts';
import { WriteBuilder } from './write-builder.ts';

/** A page ends with the batch that brings it to this much memory. */
const PAGE_WEIGHT = 512 * KIB;
/** Enough to keep the source busy through a sync. */
const MOST_UNCOMMITTED_WEIGHT = 1.5 * MIB;
/** What a transaction counts for beside its messages: the objects that are held until it commits. */
const TRANSACTION_WEIGHT = 512;

export class Intake {
  private readonly builder: WriteBuilder;
  private readonly uncommitted = new Budget(MOST_UNCOMMITTED_WEIGHT);
  private readonly pageWeight: number;
  private waiting: Pick<Transaction, 'progress' | 'ack'>[] = [];
  private pages: Batch[][] = [];
  private weight = 0;
  /** The weight at which the last of `pages` is full. */
  private pageEnd = 0;
  private turnEnd: NodeJS.Immediate | undefined;
  private broken = false;

  constructor(
    private readonly client: StoreClient,
    private readonly backlog: Backlog,
    private readonly context: Pick<Context, 'name' | 'fail'>,
  ) {
    this.builder = new WriteBuilder(client.records, context.name);
    // A page is dropped whole, and a write is admitted whole, so a small store has small ones.
    this.pageWeight = Math.min(PAGE_WEIGHT, client.settings.maxSize / 16 || Infinity);
  }

  readonly send: Emit = ({ batches, progress, ack }) => {
    if (this.broken) return this.uncommitted.take(MOST_UNCOMMITTED_WEIGHT);
    const before = this.weight;
    for (const batch of batches) {
      if (this.weight >= this.pageEnd) {
        this.pages.push([]);
        this.pageEnd = this.weight + this.pageWeight;
      }
      this.pages[this.pages.length - 1]!.push(batch);
      this.weight += weighBatch(batch);
    }
    this.weight += TRANSACTION_WEIGHT;
    this.waiting.push({ progress, ack });
    const pressure = this.uncommitted.take(this.weight - before);
    if (this.weight >= this.pageWeight / 2) void this.write();
    else this.turnEnd ??= setImmediate(() => void this.write());
    return pressure ?? this.backlog.pressure();
  };

  /** Resolves once all that was sent has been committed. */
  idle(): Promise<void> {
    return this.uncommitted.empty();
  }

  private async write(): Promise<void> {
    clearImmediate(this.turnEnd);
    const { waiting, weight } = this;
    const pages = this.encode();
    [this.turnEnd, this.waiting, this.pages, this.weight, this.pageEnd] = [undefined, [], [], 0, 0];
    if (pages === undefined) return;
    try {
      this.backlog.remember(await this.client.call('admit', this.builder.finish()), pages, weight);
    } catch {
      // The file is closed or unusable, so the program is ending. What is not acknowledged stays with its source.
      return;
    }
    this.uncommitted.release(weight);
    for (const { ack } of waiting) ack();
  }

  private encode(): Page[] | undefined {
    try {
      const pages = this.pages.flatMap((batches) => this.builder.addPage(batches));
      for (const { progress } of this.waiting) if (progress) this.builder.addProgress(progress);
      return pages;
    } catch (error) {
      // Nothing more may commit, or a position could pass what was not stored.
      this.broken = true;
      this.context.fail(asError(error));
      return undefined;
    }
  }
}
