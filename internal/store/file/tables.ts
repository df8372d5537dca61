import { asBuffer } from '../../core/base/bytes.ts';
import { seal } from '../envelope.ts';
import type { LetterCause, Span, Totals, Write } from '../protocol.ts';
import type { Connection } from './connection.ts';
import { LetterTable } from './letter-table.ts';
import { PositionTable } from './position-table.ts';
import { QueueTable, type NewRow } from './queue-table.ts';

/** A `Write` with its records sealed, once, however often its commit is tried. */
export interface SealedWrite {
  readonly pages: readonly (NewRow & { replaces: number | undefined })[];
  readonly positions: readonly { source: string; key: string; record: Uint8Array | undefined }[];
  readonly letters: readonly (LetterCause & NewRow & { pageId: number | null })[];
  readonly bytes: number;
}

export function sealWrite(write: Write): SealedWrite {
  const buffer = asBuffer(write.bytes);
  let bytes = 0;
  const sealed = ([start, end]: Span): Buffer => {
    const record = seal(buffer.subarray(start, end));
    bytes += record.length;
    return record;
  };
  const pages = write.pages.map((page) => ({ ...page, record: sealed(page.record) }));
  const positions = write.positions.map(({ source, key, record }) => ({
    source,
    key,
    record: record && sealed(record),
  }));
  const letters = write.letters.map((letter) => ({ ...letter, record: sealed(letter.record) }));
  return { pages, positions, letters, bytes };
}

/** The contents of a file. Its totals are stored, so that nothing has to count a backlog. */
export class Tables {
  readonly totals = { setAside: 0 } as Totals;
  readonly queue: QueueTable;
  readonly positions: PositionTable;
  readonly letters: LetterTable;

  constructor(readonly connection: Connection) {
    this.reload();
    this.queue = new QueueTable(connection, this.totals);
    this.positions = new PositionTable(connection);
    this.letters = new LetterTable(connection, this.totals);
  }

  reload(): this {
    const [stored] = this.connection.all<Totals>(
      `SELECT file_id AS fileId, next_id AS nextId, messages, bytes, dead_letters AS deadLetters, dead_bytes AS deadBytes
       FROM totals`,
    );
    if (stored === undefined) throw new Error('its totals are malformed');
    Object.assign(this.totals, stored);
    return this;
  }

  /** Every change to the tables is made inside this. */
  transaction<T>(work: () => T): T {
    const { totals } = this;
    const before = { ...totals };
    try {
      return this.connection.transaction(() => {
        const result = work();
        const values = [totals.nextId, totals.messages, totals.bytes, totals.deadLetters, totals.deadBytes];
        const sql = 'UPDATE totals SET next_id = ?, messages = ?, bytes = ?, dead_letters = ?, dead_bytes = ?';
        this.connection.all(sql, values);
        return result;
      });
    } catch (error) {
      Object.assign(totals, before);
      throw error;
    }
  }

  /** Returns the id of its first new page. The others follow it without a gap. */
  apply({ pages, positions, letters }: SealedWrite): number {
    const firstId = this.totals.nextId;
    for (const { source, key, record } of positions) this.positions.set(source, key, record);
    for (const letter of letters) this.letters.add(letter, letter, letter.pageId);
    for (const page of pages) {
      if (page.replaces === undefined) this.queue.insert(page);
      else this.queue.replace(page.replaces, page);
    }
    return firstId;
  }

  /** Moves a page to the dead letters, whole. */
  setAside(id: number, cause: LetterCause): void {
    const row = this.queue.get(id);
    if (row === undefined) return;
    this.letters.add(cause, row, id);
    this.queue.remove([id, id]);
  }

  /** Moves what was set aside to the end of the queue. */
  requeue(letterId: number): void {
    const row = this.letters.remove(letterId);
    if (row !== undefined) this.queue.insert(row);
  }
}
