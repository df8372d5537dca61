import type { Counter } from '../../../core/component/context.ts';
import type { DeadLetter, Emit } from '../../../core/component/transaction.ts';
import type { Batch } from '../../../core/message/message.ts';
import { PAGE_ROWS } from '../driver.ts';
import type { PositionWriter } from '../polling/positions.ts';
import type { Mark } from './item-ledger.ts';

/** Sends one query's rows a page late, since only the end of the result shows which row is the last. */
export class Outbox {
  private batches: Batch[] = [];
  private badRows: DeadLetter[] = [];
  private mark: Mark | undefined;

  /** `onMark` is told how far the page that is about to leave reaches. */
  constructor(
    private readonly writer: PositionWriter,
    private readonly emit: Emit,
    private readonly rowsRead: Counter,
    private readonly onMark: (mark: Mark) => void,
  ) {}

  async add(batches: Batch[], badRows: DeadLetter[], mark: Mark | undefined): Promise<void> {
    if (batches.length + badRows.length === 0) return;
    if (batches.length === 0 && this.batches.length > 0) {
      // The last good row may be among those held, so bad ones overtake them if there are too many to hold.
      if (this.badRows.push(...badRows) >= PAGE_ROWS) await this.send([], this.badRows.splice(0));
    } else {
      if (this.mark !== undefined) this.onMark(this.mark);
      await this.send(this.batches, this.badRows);
      [this.batches, this.badRows] = [batches, badRows];
    }
    this.mark = mark;
  }

  finish(): Promise<void> {
    const last = this.batches.pop()?.[0];
    if (last !== undefined) this.batches.push([last.withMetadata({ ...last.metadata, sql_poll_last: true })]);
    return this.send(this.batches, this.badRows);
  }

  private async send(batches: readonly Batch[], badRows: readonly DeadLetter[]): Promise<void> {
    const rows = batches.length + badRows.length;
    this.rowsRead.add(rows);
    if (rows > 0 || this.writer.hasChanges) await this.emit(this.writer.transaction(batches, badRows));
  }
}
