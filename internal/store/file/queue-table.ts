import { asBuffer, ByteWriter } from '../../core/base/bytes.ts';
import { describeError } from '../../core/base/errors.ts';
import { unseal } from '../envelope.ts';
import type { IdRange, ReadPages, Totals } from '../protocol.ts';
import type { Connection } from './connection.ts';

export interface NewRow {
  readonly messages: number;
  /** Sealed. */
  readonly record: Uint8Array;
}

export interface QueueRow extends NewRow {
  readonly id: number;
  readonly stored_at: number;
}

const MOST_MESSAGES_READ = 1000;

/** The backlog: one row for each page, under ids that only rise. Every change keeps `totals` in step. */
export class QueueTable {
  constructor(
    private readonly connection: Connection,
    private readonly totals: Totals,
  ) {}

  insert({ messages, record }: NewRow, id: number = this.totals.nextId++, storedAt: number = Date.now()): void {
    this.connection.all('INSERT INTO queue VALUES (?, ?, ?, ?)', [id, storedAt, messages, record]);
    this.totals.messages += messages;
    this.totals.bytes += record.length;
  }

  /** Does nothing if the page has been dropped or purged meanwhile. */
  replace(id: number, page: NewRow): void {
    for (const { stored_at } of this.connection.all<QueueRow>('SELECT stored_at FROM queue WHERE id = ?', [id])) {
      this.remove([id, id]);
      this.insert(page, id, stored_at);
    }
  }

  /** Returns how many messages were still there. */
  remove(range: IdRange): number {
    const [removed] = this.connection.all<{ messages: number; bytes: number }>(
      'SELECT total(messages) AS messages, total(length(record)) AS bytes FROM queue WHERE id BETWEEN ? AND ?',
      [...range],
    );
    this.connection.all('DELETE FROM queue WHERE id BETWEEN ? AND ?', [...range]);
    this.totals.messages -= removed!.messages;
    this.totals.bytes -= removed!.bytes;
    return removed!.messages;
  }

  /** Removes the oldest rows below `before`, until they come to `bytes`. Returns how many messages they held. */
  removeOldest(bytes: number, before: number = this.totals.nextId): number {
    const sql = 'SELECT id, length(record) AS size FROM queue WHERE id < ? ORDER BY id';
    let left = bytes;
    let last = 0;
    for (const { id, size } of this.connection.each<{ id: number; size: number }>(sql, [before])) {
      last = id;
      if ((left -= size) <= 0) break;
    }
    return this.remove([0, last]);
  }

  oldest(): Pick<QueueRow, 'id' | 'stored_at'> | undefined {
    return this.connection.all<QueueRow>('SELECT id, stored_at FROM queue ORDER BY id LIMIT 1')[0];
  }

  get(id: number): QueueRow | undefined {
    return this.connection.all<QueueRow>('SELECT * FROM queue WHERE id = ?', [id])[0];
  }

  /** Some of the pages from `from` and below `before`. */
  read(from: number, before: number, mostBytes: number): ReadPages {
    const out = new ByteWriter(mostBytes);
    const pages: ReadPages['pages'][number][] = [];
    const damaged: ReadPages['damaged'][number][] = [];
    let next = before;
    let messages = 0;
    const sql = 'SELECT * FROM queue WHERE id >= ? AND id < ? ORDER BY id';
    for (const row of this.connection.each<QueueRow>(sql, [from, before])) {
      try {
        const start = out.length;
        out.bytes(unseal(asBuffer(row.record)));
        pages.push({ id: row.id, storedAt: row.stored_at, record: [start, out.length] });
      } catch (error) {
        damaged.push({ id: row.id, reason: describeError(error) });
      }
      messages += row.messages;
      if (messages < MOST_MESSAGES_READ && out.length < mostBytes) continue;
      next = row.id + 1;
      break;
    }
    return { bytes: new Uint8Array(out.view()), pages, damaged, next };
  }
}
