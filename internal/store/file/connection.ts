/** A connection through node-sqlite3-wasm, with its traps kept in one place. */
import type * as Sqlite from 'node-sqlite3-wasm';
import { describeError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';

export const sqlite = lazyPackage<typeof Sqlite>('node-sqlite3-wasm');

/** Text is cut at a NUL, so anything that may hold one is bound as bytes. */
export type Bound = number | string | Uint8Array | null;

export class Connection {
  private database!: Sqlite.Database;
  private readonly statements = new Map<string, Sqlite.Statement>();

  /** The caller must be the file's only user: the library's own lock keeps nobody out. */
  constructor(private readonly path: string) {
    this.reopen();
  }

  /** After `close`, opens the file that has the path now. */
  reopen(): this {
    this.database = new (sqlite().Database)(this.path);
    // Without shared memory, the library can use a write-ahead log only in this mode.
    this.exec('PRAGMA locking_mode = EXCLUSIVE');
    return this;
  }

  exec(sql: string): void {
    this.database.exec(sql);
  }

  /** Runs a statement to its end: one that is left open neither commits nor lets a checkpoint pass. */
  all<Row>(sql: string, values: Bound[] = []): Row[] {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.delete(sql);
    try {
      const rows = statement.all(values) as Row[];
      this.statements.set(sql, statement);
      return rows;
    } catch (error) {
      discard(statement);
      throw error;
    }
  }

  /** For a reader that may stop early. */
  *each<Row>(sql: string, values: Bound[] = []): Generator<Row> {
    const statement = this.database.prepare(sql);
    try {
      yield* statement.iterate(values) as Iterable<Row>;
    } finally {
      discard(statement);
    }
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
      if (this.database.inTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  close(): void {
    for (const statement of this.statements.values()) discard(statement);
    this.statements.clear();
    this.database.close();
  }
}

function discard(statement: Sqlite.Statement): void {
  try {
    statement.finalize();
  } catch {
    // Finalizing a statement that failed throws its error a second time.
  }
}

/** The library's errors have no codes. */
export function isCorruption(error: unknown): boolean {
  return /malformed|not a database|no such table|unsupported file format/.test(describeError(error));
}
