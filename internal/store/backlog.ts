/** Reads a queue forward, a page at a time: from memory while it keeps up with the input, and otherwise from the file. */
import { Budget } from '../core/base/budget.ts';
import { asBuffer } from '../core/base/bytes.ts';
import { untilAborted } from '../core/base/clock.ts';
import { describeError } from '../core/base/errors.ts';
import { Fifo } from '../core/base/fifo.ts';
import { KIB, MIB } from '../core/base/units.ts';
import type { StoreClient } from './client.ts';
import type { ReadPages } from './protocol.ts';
import type { Page } from './record.ts';

const MOST_REMEMBERED_WEIGHT = 2 * MIB;
/**
 * An input that outruns a busy reader gains nothing: each row would be read back and decoded on the same thread. So it
 * pauses when it is this far ahead, but only for as long as the reader makes that up quickly.
 */
const MOST_AHEAD_WEIGHT = 512 * KIB;
const CATCH_UP_MS = 100;

export interface StoredPage extends Page {
  readonly id: number;
}

export interface Pages {
  readonly pages: readonly StoredPage[];
  /** Those whose records cannot be read. */
  readonly damaged: ReadPages['damaged'];
  /** Roughly what they take up. */
  readonly bytes: number;
}

export class Backlog {
  private readonly remembered = new Fifo<Pages>();
  private readonly ahead = new Budget(MOST_AHEAD_WEIGHT);
  private catchingUp: Promise<void> | undefined;
  private readerIsSlow = false;
  /** Every page below this has been handed out. */
  private cursor = 0;
  /** Where the pages of the last write end, which is known before the store's state says so. */
  private written = 0;
  private readAhead: Promise<ReadPages> | undefined;

  constructor(
    private readonly client: StoreClient,
    private readonly grew: () => void,
  ) {}

  /** Keeps pages that have just been committed, if there is room. */
  remember(firstId: number, pages: readonly Page[], weight: number): void {
    this.written = firstId + pages.length;
    this.grew();
    if (pages.length === 0 || this.ahead.used + weight > MOST_REMEMBERED_WEIGHT) return;
    this.remembered.push({
      pages: pages.map((page, at) => ({ ...page, id: firstId + at })),
      damaged: [],
      bytes: weight,
    });
    void this.ahead.take(weight);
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
  async next(): Promise<Pages> {
    // Pages may have been dropped or purged from under the cursor.
    if (this.cursor < this.client.state.oldestId)
      [this.cursor, this.readAhead] = [this.client.state.oldestId, undefined];
    while ((this.firstRemembered ?? Infinity) < this.cursor) this.forget();

    if (this.firstRemembered === this.cursor) {
      const remembered = this.forget();
      [this.cursor, this.readAhead] = [this.cursor + remembered.pages.length, undefined];
      if (!this.hasMore) this.readerIsSlow = false;
      return remembered;
    }
    const read = await (this.readAhead ?? this.read());
    this.cursor = read.next;
    this.readAhead = this.cursor < this.endOfReading() ? this.read() : undefined;
    // If the file fails, the call that waits for these pages reports it.
    this.readAhead?.catch(() => {});
    if (!this.hasMore) this.readerIsSlow = false;
    return this.decode(read);
  }

  private get firstRemembered(): number | undefined {
    return this.remembered.peek()?.pages[0]!.id;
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

  private forget(): Pages {
    const oldest = this.remembered.shift()!;
    this.ahead.release(oldest.bytes);
    return oldest;
  }

  private endOfReading(): number {
    return this.firstRemembered ?? this.end;
  }

  private read(): Promise<ReadPages> {
    return this.client.call('read', this.cursor, this.endOfReading());
  }

  private decode(read: ReadPages): Pages {
    const { records, state } = this.client;
    const pages: StoredPage[] = [];
    const damaged = [...read.damaged];
    for (const { id, record } of read.pages) {
      try {
        const place = { fileId: state.fileId, id };
        pages.push({ id, ...records.readPage(asBuffer(read.bytes).subarray(...record), { place }) });
      } catch (error) {
        damaged.push({ id, reason: `the record cannot be decoded: ${describeError(error)}` });
      }
    }
    return { pages, damaged, bytes: read.bytes.length };
  }
}
