/** Reads a queue forward, a page at a time: from memory while it keeps up with the input, and otherwise from the file. */
import { Budget } from '../core/base/budget.ts';
import { asBuffer } from '../core/base/bytes.ts';
import { untilAborted } from '../core/base/clock.ts';
import { describeError } from '../core/base/errors.ts';
import { Fifo } from '../core/base/fifo.ts';
import { KIB, MIB } from '../core/base/units.ts';
import type { Origin } from '../core/message/identity.ts';
import type { Batch } from '../core/message/message.ts';
import type { StoreClient } from './client.ts';
import type { Page } from './protocol.ts';
import { asStored, reviveBatch, type FlatBatch, type WrittenBatch } from './record.ts';

const MOST_REMEMBERED_BYTES = 3 * MIB;
/**
 * An input that outruns a busy reader gains nothing: each row would be read back and decoded on the same thread. So it
 * pauses when it is this far ahead, but only for as long as the reader makes that up quickly.
 */
const MOST_AHEAD_BYTES = 256 * KIB;
const CATCH_UP_MS = 100;

export interface StoredRow extends Origin {
  /** With `id`, it tells this row from every other, in any file. */
  readonly writer: string;
  readonly id: number;
  readonly batch: Batch;
}

export interface Rows {
  readonly rows: readonly StoredRow[];
  /** Those whose records cannot be read. */
  readonly damaged: Page['damaged'];
  readonly bytes: number;
}

/** A row that has no id until it is committed. */
export type NewRow = { -readonly [Field in keyof StoredRow]: StoredRow[Field] };

const NO_MESSAGES: Batch = [];

interface Remembered {
  readonly firstId: number;
  readonly rows: readonly StoredRow[];
  readonly bytes: number;
}

export class Backlog {
  private readonly remembered = new Fifo<Remembered>();
  private readonly ahead = new Budget(MOST_AHEAD_BYTES);
  private catchingUp: Promise<void> | undefined;
  private readerIsSlow = false;
  /** Every row below this has been handed out. */
  private cursor = 0;
  /** Where the rows of the last write end, which is known before the store's state says so. */
  private written = 0;
  private readAhead: Promise<Page> | undefined;
  private lastWriter = { run: '', writer: '' };

  constructor(
    private readonly client: StoreClient,
    private readonly grew: () => void,
  ) {}

  /** Made at once, so that the cells are garbage while they are young. */
  rowFor(batch: Batch, written: WrittenBatch): NewRow {
    const row = this.emptyRow(0, written);
    row.batch = asStored(batch, written, row);
    return row;
  }

  /** Keeps rows that have just been committed, if there is room. */
  remember(firstId: number, rows: readonly NewRow[], bytes: number): void {
    this.written = firstId + rows.length;
    this.grew();
    if (rows.length === 0 || this.ahead.used + bytes > MOST_REMEMBERED_BYTES) return;
    rows.forEach((row, index) => (row.id = firstId + index));
    this.remembered.push({ firstId, rows, bytes });
    void this.ahead.take(bytes);
  }

  /** A promise for the input to wait for, while the reader catches up. */
  pressure(): Promise<void> | undefined {
    const caughtUp = this.readerIsSlow ? undefined : this.ahead.pressure();
    return caughtUp && (this.catchingUp ??= this.waitForReader(caughtUp));
  }

  get hasMore(): boolean {
    return Math.max(this.cursor, this.client.state.oldestId) < this.end;
  }

  /** Call it while `hasMore`, and one call at a time. */
  async next(): Promise<Rows> {
    // Rows may have been dropped or purged from under the cursor.
    if (this.cursor < this.client.state.oldestId)
      [this.cursor, this.readAhead] = [this.client.state.oldestId, undefined];
    while ((this.remembered.peek()?.firstId ?? Infinity) < this.cursor) this.forget();

    if (this.remembered.peek()?.firstId === this.cursor) {
      const { firstId, rows, bytes } = this.forget();
      [this.cursor, this.readAhead] = [firstId + rows.length, undefined];
      if (!this.hasMore) this.readerIsSlow = false;
      return { rows, damaged: [], bytes };
    }
    const page = await (this.readAhead ?? this.read());
    this.cursor = page.next;
    this.readAhead = this.cursor < this.endOfReading() ? this.read() : undefined;
    // If the file fails, the call that waits for this page reports it.
    this.readAhead?.catch(() => {});
    if (!this.hasMore) this.readerIsSlow = false;
    return this.decode(page);
  }

  private get end(): number {
    return Math.max(this.written, this.client.state.nextId);
  }

  private async waitForReader(caughtUp: Promise<void>): Promise<void> {
    const inTime = await untilAborted(
      caughtUp.then(() => true),
      AbortSignal.timeout(CATCH_UP_MS),
    );
    this.readerIsSlow = !inTime;
    this.catchingUp = undefined;
  }

  private forget(): Remembered {
    const oldest = this.remembered.shift()!;
    this.ahead.release(oldest.bytes);
    return oldest;
  }

  private endOfReading(): number {
    return this.remembered.peek()?.firstId ?? this.end;
  }

  private read(): Promise<Page> {
    return this.client.call('read', this.cursor, this.endOfReading());
  }

  private decode(page: Page): Rows {
    const bytes = asBuffer(page.bytes);
    const rows: StoredRow[] = [];
    const damaged = [...page.damaged];
    page.ids.forEach((id, index) => {
      try {
        rows.push(this.revive(id, this.client.records.readBatch(bytes, page.ends[index - 1] ?? 0, page.ends[index])));
      } catch (error) {
        damaged.push({ id, reason: `the record cannot be decoded: ${describeError(error)}` });
      }
    });
    return { rows, damaged, bytes: bytes.length };
  }

  private revive(id: number, flat: FlatBatch): StoredRow {
    const row = this.emptyRow(id, flat);
    row.batch = reviveBatch(flat, row);
    return row;
  }

  private emptyRow(id: number, { run }: FlatBatch): NewRow {
    if (this.lastWriter.run !== run) this.lastWriter = { run, writer: `${this.client.state.fileId}${run}` };
    return {
      writer: this.lastWriter.writer,
      id,
      batch: NO_MESSAGES,
      get name() {
        return `${this.writer}-${this.id}-`;
      },
    };
  }
}
