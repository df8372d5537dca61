/** The package reads text only up to a NUL. So a query is wrapped, to give any text that holds one as marked JSON. */
import { randomUUID } from 'node:crypto';
import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';
import { codeOf, doubleQuoted, splitList } from '../../text.ts';
import { SYNTAX } from './protocol.ts';

const MARK = randomUUID();
/** A subquery that names no column is worked out only once, which would give every row the same value. */
const VARIES_BY_CALL = /\b(?:random|randomblob|last_insert_rowid)\s*\(/i;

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
      this.readers.set(query, { schemaVersion, columns, statement: this.wrap(query, columns) });
    }
    return this.readers.get(query)!;
  }

  private wrap(query: StatementSyncInstance, columns: Reader['columns']): StatementSyncInstance {
    const sql = query.sourceSQL;
    const names = columns.map(({ name }) => name);
    try {
      const statement = this.database.prepare(wrapReturning(sql, names) ?? wrapQuery(sql, names.length));
      statement.setReadBigInts(true);
      statement.setReturnArrays(true);
      return statement;
    } catch {
      // A PRAGMA cannot be a subquery.
      return query;
    }
  }
}

function wrapQuery(sql: string, width: number): string {
  const names = Array.from({ length: width }, (_, index) => `c${index}`);
  const cells = names.map(
    (name) =>
      `iif(typeof(${name}) = 'text' AND instr(${name}, char(0)), '${MARK}' || json_quote(${name} || ''), ${name})`,
  );
  // OFFSET keeps SQLite from merging the two queries, which would work each of the user's expressions out thrice.
  return `WITH tiffin_rows(${names.join()}) AS (SELECT * FROM (${sql}\n) LIMIT -1 OFFSET 0) SELECT ${cells.join()} FROM tiffin_rows`;
}

/** A write cannot be a subquery, but each thing that it returns can. Undefined for a statement with no RETURNING. */
function wrapReturning(sql: string, names: readonly string[]): string | undefined {
  const listStart = /^.*\bRETURNING\b/is.exec(codeOf(sql, SYNTAX))?.[0].length;
  if (listStart === undefined) return undefined;
  const items = splitList(sql.slice(listStart), SYNTAX);
  const isStar = (item: string): boolean => codeOf(item, SYNTAX).trim() === '*';
  const stars = items.filter(isStar).length;
  const starWidth = (names.length - items.length + stars) / stars;
  const firstStar = items.findIndex(isStar);
  const expanded = items.flatMap((item) =>
    isStar(item) ? names.slice(firstStar, firstStar + starWidth).map(doubleQuoted) : [item],
  );
  const wrapped = expanded.map((item) => (VARIES_BY_CALL.test(item) ? item : `(${wrapQuery(`SELECT ${item}`, 1)})`));
  return `${sql.slice(0, listStart)} ${wrapped.join()}`;
}

export function unmarked(text: string): string {
  return text.startsWith(MARK) ? (JSON.parse(text.slice(MARK.length)) as string) : text;
}
