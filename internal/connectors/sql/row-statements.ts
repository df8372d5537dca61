/** Rows as the statements that write them. */
import { MIB } from '../../core/base/units.ts';
import { cellBytes } from './cells.ts';
import { RowChangedTwice, type Cell, type Connection, type SqlDialect, type Statement } from './driver.ts';
import type { InsertSettings } from './fields.ts';
import { clauses, codeOf, withPlaceholders } from './text.ts';

export type Row = readonly Cell[];

/** Well under the 4 MiB that older MySQL servers take in one packet, even at three bytes a character. */
const STATEMENT_BYTES = MIB;
/** Below this, a bulk load's extra round trip costs more than it saves. */
const FEWEST_ROWS_TO_LOAD = 8;
/** Up to this, rows get one statement of their exact number, since each statement may take a round trip. */
const FEW_ROWS = 32;

export interface RowStatements {
  statements(rows: readonly Row[]): Statement[];
  /** From now on, each row gets a statement of its own. */
  part?(): void;
}

/** Rows that are written alike. */
export interface RowGroup {
  readonly by: RowStatements;
  readonly rows: readonly Row[];
}

/** Commits the groups in order, and then `closing`, as one transaction. */
export async function commitGroups(
  connection: Connection,
  groups: readonly RowGroup[],
  closing?: Statement,
): Promise<void> {
  const statements = groups.flatMap(({ by, rows }) => by.statements(rows));
  try {
    if (statements.length > 0) await connection.transact(closing ? [...statements, closing] : statements);
  } catch (error) {
    if (!(error instanceof RowChangedTwice) || statements.length === groups.flatMap(({ rows }) => rows).length)
      throw error;
    // Upserts of one key have met, and are likely to meet again.
    for (const { by } of groups) by.part?.();
    await commitGroups(connection, groups, closing);
  }
}

export class Inserts implements RowStatements {
  /** A prefix runs once a statement, and a subquery does not see its own statement's rows. */
  readonly joinsBatches: boolean;
  private readonly texts = new Map<number, string>();
  private rowsPerStatement: number;

  constructor(
    private readonly dialect: SqlDialect,
    private readonly settings: Omit<InsertSettings, 'args_mapping'>,
  ) {
    const { prefix, suffix, columns } = settings;
    this.joinsBatches = prefix === '' && !/\bSELECT\b/i.test(codeOf(suffix, dialect));
    const mostRows = Math.max(1, Math.floor(dialect.maxArguments / columns.length));
    this.rowsPerStatement = this.joinsBatches ? Math.min(mostRows, dialect.rowsPerInsert) : mostRows;
  }

  /** Commits about `count` rows as a bulk load, if that does the same. If not, it is false and takes no row. */
  async load(connection: Connection, rows: Iterable<Row>, count: number, closing?: Statement): Promise<boolean> {
    const { table, columns, prefix, suffix } = this.settings;
    if (prefix !== '' || suffix !== '' || count < FEWEST_ROWS_TO_LOAD) return false;
    return (await connection.load?.(table, columns, rows, closing)) ?? false;
  }

  part(): void {
    this.rowsPerStatement = 1;
  }

  statements(rows: readonly Row[]): Statement[] {
    const statements: Statement[] = [];
    for (let from = 0; from < rows.length;) {
      const count = this.rowsInStatement(rows, from);
      const args = count === 1 ? rows[from]! : joinRows(rows, from, count);
      statements.push({ sql: this.text(count), args });
      from += count;
    }
    return statements;
  }

  private rowsInStatement(rows: readonly Row[], from: number): number {
    const most = Math.min(this.rowsPerStatement, rows.length - from);
    if (most === 1) return 1;
    let count = 0;
    for (let bytes = 0; count < most; count++) {
      for (const cell of rows[from + count]!) bytes += cellBytes(cell);
      if (bytes > STATEMENT_BYTES && count > 0) break;
    }
    // With few different sizes, the server can reuse what it has prepared.
    return this.joinsBatches && count > FEW_ROWS && count < this.rowsPerStatement
      ? 2 ** Math.floor(Math.log2(count))
      : count;
  }

  text(rowCount: number): string {
    let sql = this.texts.get(rowCount);
    if (sql === undefined) {
      const { prefix, table, columns, suffix } = this.settings;
      const values = Array<string>(rowCount).fill(`(${columns.map(() => '?').join(',')})`);
      const insert = `INSERT INTO ${table} (${columns.join(',')}) VALUES ${values.join(',')}`;
      sql = withPlaceholders(clauses(prefix, insert, suffix), this.dialect);
      if (this.texts.size >= 2 * FEW_ROWS) this.texts.clear();
      this.texts.set(rowCount, sql);
    }
    return sql;
  }
}

function joinRows(rows: readonly Row[], from: number, count: number): Cell[] {
  const args: Cell[] = [];
  for (let index = from; index < from + count; index++) for (const cell of rows[index]!) args.push(cell);
  return args;
}
