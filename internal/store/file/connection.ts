import { DatabaseSync, type StatementSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { describeError } from '../../core/base/errors.ts';

/** Text is cut at a NUL, so anything that may hold one is bound as bytes. */
export type Bound = number | string | Uint8Array | null;

/** A connection that takes no locks. The caller must own the file. */
export class Connection {
  private readonly database: DatabaseSync;
  private readonly statements = new Map<string, StatementSync>();

  constructor(path: string) {
    const location = pathToFileURL(path);
    location.searchParams.set('vfs', 'unix-none');
    // Defensive mode would refuse to work without a journal.
    this.database = new DatabaseSync(location, { open: false, defensive: false });
    this.reopen();
  }

  /** After `close`, opens the file that has the path now. */
  reopen(): this {
    this.database.open();
    // Without locks there is no shared memory, and a write-ahead log then needs this mode.
    this.exec('PRAGMA locking_mode = EXCLUSIVE');
    return this;
  }

  exec(sql: string): void {
    this.database.exec(sql);
  }

  all<Row>(sql: string, values: Bound[] = []): Row[] {
    return this.prepared(sql).all(...values) as Row[];
  }

  /** For a reader that may stop early. */
  each<Row>(sql: string, values: Bound[] = []): Iterable<Row> {
    return this.prepared(sql).iterate(...values) as Iterable<Row>;
  }

  pragma<T extends number | string = number>(text: string): T {
    return Object.values(this.all<Record<string, T>>(`PRAGMA ${text}`)[0]!)[0]!;
  }

  transaction<T>(work: () => T): T {
    this.exec('BEGIN');
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } catch (error) {
      if (this.database.isTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  /** Moves what it can of the log into the file. */
  close(): void {
    this.statements.clear();
    if (this.database.isOpen) this.database.close();
  }

  private prepared(sql: string): StatementSync {
    return this.statements.getOrInsertComputed(sql, () => this.database.prepare(sql));
  }
}

/** It goes by the text, since some damage has only SQLite's general code, and some is found by our own checks. */
export function isCorruption(error: unknown): boolean {
  return /malformed|not a database|no such table|unsupported file format/.test(describeError(error));
}
