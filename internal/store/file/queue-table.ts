import { asBuffer, ByteWriter } from '../../core/base/bytes.ts';
import { describeError } from '../../core/base/errors.ts';
import { unseal } from '../envelope.ts';
import type { IdRange, Page, Totals } from '../protocol.ts';
import type { Bound, Connection } from './connection.ts';

export interface NewRow {
  readonly messages: number;
  /** Sealed. */
  readonly record: Uint8Array;
}

export interface QueueRow extends NewRow {
  readonly id: number;
  readonly stored_at: number;
}

const PAGE_MESSAGES = 1000;
const ROWS_AT_ONCE = 50;

function insertOf(count: number): string {
  const rows = Array.from({ length: count }, (_, row) => `(?1 + ${row}, ?2, ?${2 * row + 3}, ?${2 * row + 4})`);
  return `INSERT INTO queue VALUES ${rows.join(', ')}`;
}

const INSERT_ONE = insertOf(1);
const INSERT_MANY = insertOf(ROWS_AT_ONCE);

/** The backlog: one row for each batch, under ids that only rise. Every change keeps `totals` in step. */
export class QueueTable {
  constructor(
    private readonly connection: Connection,
    private readonly totals: Totals,
  ) {}

  /** Returns the id of the first. The others follow it without a gap. */
  insert(rows: readonly NewRow[], storedAt: number = Date.now()): number {
    const { totals } = this;
    const firstId = totals.nextId;
    for (let at = 0; at < rows.length;) {
      const count = rows.length - at >= ROWS_AT_ONCE ? ROWS_AT_ONCE : 1;
      const values: Bound[] = [totals.nextId, storedAt];
      for (const end = at + count; at < end; at++) {
        const { messages, record } = rows[at]!;
        values.push(messages, record);
        totals.messages += messages;
        totals.bytes += record.length;
      }
      this.connection.all(count === 1 ? INSERT_ONE : INSERT_MANY, values);
      totals.nextId += count;
    }
    return firstId;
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

  /** A page of the rows from `from` and below `before`. */
  read(from: number, before: number, mostBytes: number): Page {
    const out = new ByteWriter(mostBytes);
    const [ids, ends, storedAt]: [number[], number[], number[]] = [[], [], []];
    const damaged: Page['damaged'][number][] = [];
    let next = before;
    let messages = 0;
    const sql = 'SELECT * FROM queue WHERE id >= ? AND id < ? ORDER BY id';
    for (const row of this.connection.each<QueueRow>(sql, [from, before])) {
      try {
        out.bytes(unseal(asBuffer(row.record)));
        ids.push(row.id);
        ends.push(out.length);
        storedAt.push(row.stored_at);
      } catch (error) {
        damaged.push({ id: row.id, reason: describeError(error) });
      }
      messages += row.messages;
      if (messages < PAGE_MESSAGES && out.length < mostBytes) continue;
      next = row.id + 1;
      break;
    }
    return { bytes: new Uint8Array(out.view()), ids, ends, storedAt, damaged, next };
  }
}
