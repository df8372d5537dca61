import { asBuffer } from '../../core/base/bytes.ts';
import { describeError } from '../../core/base/errors.ts';
import { unseal } from '../envelope.ts';
import type { LetterCause, LetterFilter, StoredLetter, StoreState, Totals } from '../protocol.ts';
import type { Connection } from './connection.ts';
import type { NewRow } from './queue-table.ts';

const LONGEST_REASON = 4000;
const PAGE_LETTERS = 500;

const SELECT = `
  SELECT id, stage, component, reason, attempts, first_failed_at AS firstFailedAt, last_failed_at AS lastFailedAt,
    row_id AS rowId, replay_to AS replayTo, messages, record
  FROM dead_letters
  WHERE id > ?1 AND (?2 IS NULL OR stage IN (SELECT value FROM json_each(?2))) AND (?3 IS NULL OR component = ?3)`;

/** The dead letters. Every change keeps `totals` in step. */
export class LetterTable {
  constructor(
    private readonly connection: Connection,
    private readonly totals: Totals,
  ) {}

  add({ stage, component, reason }: LetterCause, { messages, record }: NewRow, rowId: number | null = null): void {
    const values = [stage, component, asText(reason), Date.now(), rowId, messages, record];
    this.connection.all('INSERT INTO dead_letters VALUES (NULL, ?1, ?2, ?3, 1, ?4, ?4, ?5, NULL, ?6, ?7)', values);
    this.totals.deadLetters++;
    this.totals.setAside += messages;
    this.totals.deadBytes += record.length;
  }

  /** Returns what the letter held, still sealed. */
  remove(id: number): NewRow | undefined {
    const [row] = this.connection.all<NewRow>('DELETE FROM dead_letters WHERE id = ? RETURNING messages, record', [id]);
    if (row === undefined) return undefined;
    this.totals.deadLetters--;
    this.totals.deadBytes -= row.record.length;
    return row;
  }

  askReplay(id: number, to: string): void {
    this.connection.all('UPDATE dead_letters SET replay_to = ? WHERE id = ?', [to, id]);
  }

  failedAgain(id: number, reason: string): void {
    const changes = 'reason = ?, attempts = attempts + 1, last_failed_at = ?, replay_to = NULL';
    const sql = `UPDATE dead_letters SET ${changes} WHERE id = ? RETURNING messages`;
    for (const { messages } of this.connection.all<NewRow>(sql, [asText(reason), Date.now(), id]))
      this.totals.setAside += messages;
  }

  /** Takes a sealed record of one message. */
  replaceRecord(id: number, record: Uint8Array): void {
    const sql = 'SELECT length(record) AS size FROM dead_letters WHERE id = ?';
    for (const { size } of this.connection.all<{ size: number }>(sql, [id])) {
      this.connection.all('UPDATE dead_letters SET record = ?, messages = 1 WHERE id = ?', [record, id]);
      this.totals.deadBytes += record.length - size;
    }
  }

  summary(): StoreState['letters'] {
    if (this.totals.deadLetters === 0) return undefined;
    const first = 'SELECT first_failed_at FROM dead_letters ORDER BY id LIMIT 1';
    const sql = `SELECT (${first}) AS since, component FROM dead_letters ORDER BY id DESC LIMIT 1`;
    return this.connection.all<NonNullable<StoreState['letters']>>(sql)[0];
  }

  lastId(): number {
    return this.connection.all<{ id: number }>('SELECT coalesce(max(id), 0) AS id FROM dead_letters')[0]!.id;
  }

  /** A page of those that match and come after the id `after`. It is empty at the end. */
  list({ ids, stages, component, replayDue }: LetterFilter, after: number, mostBytes: number): StoredLetter[] {
    const values = [after, stages ? JSON.stringify(stages) : null, component ?? null];
    let sql = replayDue ? `${SELECT} AND replay_to IS NOT NULL` : SELECT;
    if (ids) sql += ` AND id IN (SELECT value FROM json_each(?${values.push(JSON.stringify(ids))}))`;

    const letters: StoredLetter[] = [];
    let bytes = 0;
    for (const row of this.connection.each<StoredLetter>(`${sql} ORDER BY id`, values)) {
      const letter = opened(row);
      letters.push(letter);
      if ((bytes += letter.record.length) >= mostBytes || letters.length === PAGE_LETTERS) break;
    }
    return letters;
  }
}

function opened(letter: StoredLetter): StoredLetter {
  try {
    return { ...letter, record: new Uint8Array(unseal(asBuffer(letter.record))), damage: undefined };
  } catch (error) {
    return { ...letter, damage: describeError(error) };
  }
}

export function asText(reason: string): string {
  return Buffer.from(reason.slice(0, LONGEST_REASON).replaceAll('\0', '\\0')).toString();
}
