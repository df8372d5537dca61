/** One open database, in the worker. */
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { cellBytes } from '../../cells.ts';
import { LEFT_OPEN, PAGE_BYTES, PAGE_ROWS, type Access } from '../../driver.ts';
import type { Address } from './dsn.ts';
import { CONSTRAINT_FOREIGN_KEY } from './errors.ts';
import type { Run, Stored, StoredPage } from './protocol.ts';
import { Spool } from './spool.ts';
import { Statements } from './statements.ts';

/** A wait for a lock cannot be interrupted, so it must be shorter than the time allowed for shutting down. */
const LONGEST_LOCK_WAIT_MS = 5000;

const DEFERRED_ORPHANS = `SELECT count(*) AS count FROM sqlite_schema AS t, pragma_foreign_key_check(t.name)
  WHERE t.type = 'table' AND t.sql LIKE '%DEFERRED%' AND (SELECT foreign_keys FROM pragma_foreign_keys)`;

interface Reading {
  readonly pages: Generator<StoredPage, void>;
  readonly ahead: Spool<StoredPage>;
  isOver: boolean;
  error?: unknown;
}

export class Session {
  private readonly database: DatabaseSync;
  private readonly statements: Statements;
  private readonly journalMode: StatementSync;
  private reading: Reading | undefined;
  private readonly inode: bigint | undefined;

  constructor(
    private readonly address: Address,
    private readonly access: Access,
  ) {
    const readOnly = !address.isInMemory && (access.readOnly || address.options.mode === 'ro');
    if (readOnly && !existsSync(address.path)) throw new Error('there is no such database file');
    this.database = new DatabaseSync(locationOf(address, readOnly), {
      readOnly,
      timeout: Math.ceil(Math.min(access.timeoutMs, LONGEST_LOCK_WAIT_MS)),
      // SQLite's own defaults, which Node changes.
      enableForeignKeyConstraints: false,
      enableDoubleQuotedStringLiterals: true,
    });
    try {
      this.database.exec('PRAGMA foreign_keys = OFF; PRAGMA synchronous = FULL');
      for (const pragma of address.pragmas) {
        if (!readOnly || !/^\s*journal_mode/i.test(pragma)) this.database.exec(`PRAGMA ${pragma}`);
      }
      this.database.exec('SELECT 1 FROM sqlite_schema LIMIT 1');
      this.journalMode = this.database.prepare('PRAGMA journal_mode');
    } catch (error) {
      this.database.close();
      throw error;
    }
    this.statements = new Statements(this.database);
    this.inode = inodeOf(address);
  }

  /** This session or, if the path now names another file, a new one. The old file would never show another row. */
  current(): Session {
    if (inodeOf(this.address) === this.inode) return this;
    const replacement = new Session(this.address, this.access);
    this.close();
    return replacement;
  }

  /** Gives the first page of the script's last statement. */
  query(sql: string, args: readonly Stored[]): StoredPage {
    const reading: Reading = { pages: this.pages(sql, args), ahead: new Spool(), isOver: false };
    this.reading = reading;
    const page = this.next();
    if (!page.isLast && this.blocksWriters()) void readAhead(reading);
    return page;
  }

  next(): StoredPage {
    const reading = this.reading!;
    if (reading.ahead.length === 0 && reading.error !== undefined) throw reading.error;
    const page = reading.ahead.shift() ?? reading.pages.next().value!;
    if (page.isLast) this.stopReading();
    return page;
  }

  transact(runs: readonly Run[], isRehearsal: boolean): void {
    const values: SQLInputValue[] = [];
    this.database.exec('BEGIN IMMEDIATE');
    try {
      const orphans = isRehearsal ? this.deferredOrphans() : 0;
      for (const { sql, times, width, args } of runs) {
        const steps = this.statements.steps(sql, width);
        for (let time = 0; time < times; time++) {
          for (const step of steps) this.statements.bind(step, args, time * width, values).run(...values);
        }
      }
      if (!isRehearsal) this.database.exec('COMMIT');
      else if (this.deferredOrphans() > orphans)
        throw Object.assign(new Error('FOREIGN KEY constraint failed'), { errcode: CONSTRAINT_FOREIGN_KEY });
    } finally {
      this.rollBack();
    }
  }

  stopReading(): void {
    if (this.reading === undefined) return;
    this.reading.isOver = true;
    this.reading.pages.return();
    this.reading.ahead.close();
    this.reading = undefined;
  }

  close(): void {
    this.stopReading();
    this.database.close();
  }

  private *pages(sql: string, args: readonly Stored[]): Generator<StoredPage, void> {
    const steps = this.statements.steps(sql, args.length);
    const values: SQLInputValue[] = [];
    let columns: StoredPage['columns'];
    let cells: Stored[] = [];
    let isFirst = true;
    try {
      for (const step of steps) {
        const statement = this.statements.bind(step, args, 0, values);
        if (step !== steps.at(-1) || statement.columns().length === 0) {
          statement.run(...values);
          continue;
        }
        let bytes = 0;
        for (const row of statement.iterate(...values) as Iterable<unknown> as Iterable<Stored[]>) {
          // Only running a statement makes SQLite notice that another program has changed a table.
          columns ??= statement.columns();
          if (bytes >= PAGE_BYTES || cells.length >= PAGE_ROWS * row.length) {
            yield { columns: isFirst ? columns : undefined, cells, isLast: false };
            [cells, bytes, isFirst] = [[], 0, false];
          }
          for (const cell of row) {
            cells.push(asStored(cell));
            bytes += cellBytes(cell);
          }
        }
      }
      if (this.database.isTransaction) throw new Error(LEFT_OPEN);
    } finally {
      this.rollBack();
    }
    yield { columns: columns ?? [], cells, isLast: true };
  }

  /** Only a commit checks a deferred foreign key, so a rehearsal counts the rows that break one. */
  private deferredOrphans(): number {
    return (this.database.prepare(DEFERRED_ORPHANS).all()[0] as { count: number }).count;
  }

  private rollBack(): void {
    if (this.database.isTransaction) this.database.exec('ROLLBACK');
  }

  private blocksWriters(): boolean {
    return (this.journalMode.all()[0] as { journal_mode: string }).journal_mode !== 'wal';
  }
}

/** Outside WAL mode a reader locks every writer out, so the result is taken at full speed, however slowly it is used. */
async function readAhead(reading: Reading): Promise<void> {
  try {
    for (await nextTurn(); !reading.isOver; await nextTurn()) {
      const page = reading.pages.next().value!;
      reading.ahead.push(page);
      reading.isOver = page.isLast;
    }
  } catch (error) {
    reading.error = error;
  }
}

/** `stat` opens nothing, so it cannot drop SQLite's locks. */
function inodeOf({ path, isInMemory }: Address): bigint | undefined {
  return isInMemory ? undefined : statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
}

function asStored(cell: Stored): Stored {
  if (typeof cell === 'number') return Number.isSafeInteger(cell) ? [cell] : cell;
  return typeof cell === 'bigint' && Number.isSafeInteger(Number(cell)) ? Number(cell) : cell;
}

/** Node takes options only in a URL. The `memdb` VFS shares a database without a shared cache's locks on tables. */
function locationOf({ path, isInMemory, options }: Address, readOnly: boolean): string | URL {
  if (isInMemory) {
    return options.cache === 'shared' ? new URL(`file:///${encodeURIComponent(path)}?vfs=memdb`) : ':memory:';
  }
  const url = pathToFileURL(resolve(path));
  url.search = String(new URLSearchParams({ mode: 'rwc', ...options, ...(readOnly && { mode: 'ro' }) }));
  return url;
}
