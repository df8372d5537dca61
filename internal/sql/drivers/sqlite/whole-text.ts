/** The package reads text only up to a NUL. So a query is wrapped, to give any text that holds one as marked JSON. */
import { randomUUID } from 'node:crypto';
import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';

const MARK = randomUUID();

interface Reader {
  readonly schemaVersion: unknown;
  /** Has the query's rows and placeholders. `unmarked` makes its text whole. */
  readonly statement: StatementSyncInstance;
  readonly columns: ReturnType<StatementSyncInstance['columns']>;
}

export class WholeText {
  private readonly readers = new WeakMap<StatementSyncInstance, Reader>();
  private readonly schemaVersion: StatementSyncInstance;

  constructor(private readonly database: DatabaseSyncInstance) {
    this.schemaVersion = database.prepare('PRAGMA schema_version');
  }

  reader(query: StatementSyncInstance): Reader {
    const schemaVersion: unknown = this.schemaVersion.all()[0].schema_version;
    if (this.readers.get(query)?.schemaVersion !== schemaVersion) {
      // Only running a statement makes SQLite notice that another program has changed a table.
      this.database.exec('SELECT 1 FROM sqlite_schema LIMIT 1');
      const columns = this.database.prepare(query.sourceSQL).columns();
      this.readers.set(query, { schemaVersion, columns, statement: this.wrap(query, columns.length) });
    }
    return this.readers.get(query)!;
  }

  private wrap(query: StatementSyncInstance, width: number): StatementSyncInstance {
    const names = Array.from({ length: width }, (_, index) => `c${index}`);
    const cells = names.map(
      (name) =>
        `iif(typeof(${name}) = 'text' AND instr(${name}, char(0)), '${MARK}' || json_quote(${name} || ''), ${name})`,
    );
    try {
      // OFFSET keeps SQLite from merging the two queries, which would work each of the user's expressions out thrice.
      const statement = this.database.prepare(
        `WITH tiffin_rows(${names.join()}) AS (SELECT * FROM (${query.sourceSQL}\n) LIMIT -1 OFFSET 0) SELECT ${cells.join()} FROM tiffin_rows`,
      );
      statement.setReadBigInts(true);
      statement.setReturnArrays(true);
      return statement;
    } catch {
      // A PRAGMA, or a write with RETURNING, cannot be a subquery.
      return query;
    }
  }
}

export function unmarked(text: string): string {
  return text.startsWith(MARK) ? (JSON.parse(text.slice(MARK.length)) as string) : text;
}
