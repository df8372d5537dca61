/** Reads a queue forward, a page at a time: from memory while it keeps up with the input, and otherwise from the file. */
import { asBuffer } from '../base/bytes.ts';
import { describeError } from '../base/errors.ts';
import { Fifo } from '../base/fifo.ts';
import { MIB } from '../base/units.ts';
import type { Batch, StoredRow } from '../message/message.ts';
import type { StoreClient } from './client.ts';
import type { Page } from './protocol.ts';
import { reviveBatch, type FlatBatch } from './record.ts';

const MOST_REMEMBERED_BYTES = 4 * MIB;

export interface Rows {
  readonly rows: readonly StoredRow[];
  /** Those whose records cannot be read. */
  readonly damaged: Page['damaged'];
  readonly bytes: number;
}

interface Remembered {
  readonly firstId: number;
  readonly rows: readonly FlatBatch[];
  readonly bytes: number;
}

export class Backlog {
  private readonly remembered = new Fifo<Remembered>();
  private rememberedBytes = 0;
  /** Every row below this has been handed out. */
  private cursor = 0;
  private readAhead: Promise<Page> | undefined;
  private lastWriter = { run: '', writer: '' };

  constructor(private readonly client: StoreClient) {}

  /** Keeps rows that have just been committed, if there is room. */
  remember(firstId: number, rows: readonly FlatBatch[], bytes: number): void {
    if (rows.length === 0 || this.rememberedBytes + bytes > MOST_REMEMBERED_BYTES) return;
    this.remembered.push({ firstId, rows, bytes });
    this.rememberedBytes += bytes;
  }

  get hasMore(): boolean {
    const { oldestId, nextId } = this.client.state;
    return Math.max(this.cursor, oldestId) < nextId;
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
      return { rows: rows.map((flat, index) => this.revive(firstId + index, flat)), damaged: [], bytes };
    }
    const page = await (this.readAhead ?? this.read());
    this.cursor = page.next;
    this.readAhead = this.cursor < this.endOfReading() ? this.read() : undefined;
    // If the file fails, the call that waits for this page reports it.
    this.readAhead?.catch(() => {});
    return this.decode(page);
  }

  private forget(): Remembered {
    const oldest = this.remembered.shift()!;
    this.rememberedBytes -= oldest.bytes;
    return oldest;
  }

  private endOfReading(): number {
    return this.remembered.peek()?.firstId ?? this.client.state.nextId;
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
    const { run } = flat;
    if (this.lastWriter.run !== run) this.lastWriter = { run, writer: `${this.client.state.fileId}${run}` };
    const row = { writer: this.lastWriter.writer, id, batch: [] as Batch };
    row.batch = reviveBatch(flat, row);
    return row;
  }
}
