/**
 * Reads the table. One operation, the sweep, reads some rows and sends those whose hashes it does not know. That delivers
 * new rows, rows that committed late, and the rest of a page that a crash cut short.
 */
import type { Counter } from '../../../core/component/context.ts';
import type { DeadLetter, Emit } from '../../../core/component/transaction.ts';
import { Identity } from '../../../core/message/identity.ts';
import { Message, type Batch } from '../../../core/message/message.ts';
import { steadyNow } from '../../../core/time/steady.ts';
import { present, RowShape, undecodedRows } from '../cells.ts';
import type { Database } from '../database.ts';
import type { RowPage, Statement } from '../driver.ts';
import { HashBag, hashCells } from '../polling/hashes.ts';
import { RowIds } from '../row-ids.ts';
import { nameParts } from '../text.ts';
import type { FollowerSettings } from './fields.ts';
import { boundsOf, isEmpty, type Ledger, type Sent, type Span } from './ledger.ts';
import type { Bound, Key, KeyQueries } from './queries.ts';
import { talliedAmong, type Tally } from './tally.ts';

/** What the steps of one poll share. */
export interface Poll {
  readonly ledger: Ledger;
  /** Undefined while rows are only being marked as sent. */
  readonly emit: Emit | undefined;
  readonly signal: AbortSignal;
  /** Rows that were sent while they lay in the future, and that the cursor may now reach. */
  readonly early: HashBag;
}

export class Sweeper {
  /** If so, the key alone identifies a row, and one that is updated is not sent again. */
  private isKeyPrimary = false;
  private readonly shape = new RowShape();
  idPrefix = '';

  constructor(
    private readonly database: Database,
    private readonly queries: KeyQueries,
    private readonly settings: FollowerSettings,
    private readonly rowsRead: Counter,
    private readonly component: string,
  ) {}

  async learnKey(signal: AbortSignal): Promise<void> {
    const { table, cursor } = this.settings;
    const primary = nameParts(table) && (await this.database.cells(this.database.dialect.primaryKey(table), signal));
    const keys = new Set(cursor.columns.map((column) => nameParts(column)?.at(-1)?.toLowerCase()));
    this.isKeyPrimary =
      primary?.length === keys.size && primary.every((name) => keys.has((name as string).toLowerCase()));
  }

  nthKey(bounds: readonly Bound[], place: number, signal: AbortSignal): Promise<Key | undefined> {
    return this.key(this.queries.nthKey(bounds, place), signal);
  }

  lastKey(bounds: readonly Bound[], signal: AbortSignal): Promise<Key | undefined> {
    return this.key(this.queries.lastKey(bounds), signal);
  }

  async count(span: Span, signal: AbortSignal): Promise<number> {
    const [count] = await this.database.cells(this.queries.count(boundsOf(span)), signal);
    return Number(count);
  }

  async sweepSpan(poll: Poll, span: Span): Promise<void> {
    const rows = this.queries.rows(boundsOf(span));
    if (span.tally !== undefined) await this.recall(poll, span, span.tally, rows);
    if (!isEmpty(span)) await this.sweep(poll, span, rows);
    span.checkedAt = steadyNow();
  }

  async sweep({ ledger, emit, signal, early }: Poll, sent: Sent, rows: Statement): Promise<void> {
    const known = new HashBag(sent.parts);
    const knownParts = sent.parts.length;
    const ids = new RowIds(this.idPrefix);
    for await (const page of this.database.pages(rows, signal)) {
      const { cells, columns } = page;
      const { build, names, origin } = this.shape.fit(columns.slice(0, -this.settings.cursor.columns.length));
      const hashes: number[] = [];
      const batches: Batch[] = [];
      const badRows: DeadLetter[] = [];
      const pageHashes = this.presentAndHash(page, this.isKeyPrimary && sent !== ledger.keyless);
      const problems = undecodedRows(page);
      pageHashes.forEach((hash, row) => {
        const earlier = ids.count(hash);
        const wasEarly = early.take(hash);
        if (known.take(hash)) return;
        hashes.push(hash);
        if (wasEarly) return;
        const at = row * columns.length;
        const metadata = { sql_columns: names, row_id: ids.idOf(cells, at, at + names.length, hash, earlier) };
        const batch = [Message.ofValue(build(cells, at), metadata, Identity.at(origin))];
        const reason = problems.get(row);
        if (reason === undefined) batches.push(batch);
        else badRows.push({ batch, reason, stage: 'input', component: this.component });
      });
      ledger.remember(sent, hashes);
      if (emit === undefined || batches.length + badRows.length === 0) continue;
      this.rowsRead.add(batches.length + badRows.length);
      await emit(ledger.writer.transaction(batches, badRows));
    }
    if (known.left === 0) return;
    // Rows that have gone are forgotten, so that the count matches again.
    const remaining = [known.taken(), ...sent.parts.slice(knownParts)];
    ledger.forget(sent);
    for (const hashes of remaining) ledger.remember(sent, hashes);
  }

  /** Turns a span's tally back into hashes. */
  private async recall({ ledger, signal }: Poll, span: Span, tally: Tally, rows: Statement): Promise<void> {
    const hashes: number[][] = [];
    for await (const page of this.database.pages(rows, signal))
      hashes.push(this.presentAndHash(page, this.isKeyPrimary));
    ledger.forget(span);
    ledger.remember(span, talliedAmong(tally, hashes.flat()));
  }

  private presentAndHash(page: RowPage, byKeyAlone: boolean): number[] {
    present(page);
    const width = page.columns.length;
    const skipped = byKeyAlone ? width - this.settings.cursor.columns.length : 0;
    const hashes: number[] = [];
    for (let at = 0; at < page.cells.length; at += width) hashes.push(hashCells(page.cells, at + skipped, at + width));
    return hashes;
  }

  private async key(statement: Statement, signal: AbortSignal): Promise<Key | undefined> {
    const cells = await this.database.cells(statement, signal);
    return cells.length === 0 ? undefined : cells;
  }
}
