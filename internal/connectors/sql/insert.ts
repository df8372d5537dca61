import { asError, Refusal } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import type { Rehearsal } from '../../core/component/contracts.ts';
import type { Failures } from '../../core/component/transaction.ts';
import type { Witness } from '../../core/component/witness.ts';
import { countMessages, type Batch, type Message } from '../../core/message/message.ts';
import { Rollbacks, runApart } from './apart.ts';
import { argumentsOf, cellBytes } from './cells.ts';
import type { Database } from './database.ts';
import { RowChangedTwice, type Cell, type Connection, type Statement } from './driver.ts';
import type { InsertSettings } from './fields.ts';
import { Rehearser } from './rehearsal.ts';
import { clauses, codeOf, withPlaceholders } from './text.ts';

type Row = readonly Cell[];

/** Well under the 4 MiB that older MySQL servers take in one packet, even at three bytes a character. */
const STATEMENT_BYTES = MIB;
/** Below this, a bulk load's extra round trip costs more than it saves. */
const FEWEST_ROWS_TO_LOAD = 8;
/** Up to this, rows get one statement of their exact number, since each statement may take a round trip. */
const FEW_ROWS = 32;

/** Inserts a row for each message, as if each batch were one INSERT. */
export class Inserter {
  private readonly texts = new Map<number, string>();
  /** A prefix runs once a statement, and a subquery does not see its own statement's rows. */
  private readonly joinsBatches: boolean;
  private readonly rollbacks: Rollbacks;
  private rowsPerStatement: number;

  constructor(
    private readonly database: Database,
    private readonly settings: InsertSettings,
  ) {
    const { dialect } = database;
    const { prefix, suffix, columns } = settings;
    this.rollbacks = new Rollbacks(database);
    this.joinsBatches = prefix === '' && !/\bSELECT\b/i.test(codeOf(suffix, dialect));
    const mostRows = Math.max(1, Math.floor(dialect.maxArguments / columns.length));
    this.rowsPerStatement = this.joinsBatches ? Math.min(mostRows, dialect.rowsPerInsert) : mostRows;
  }

  /** One transaction, if the table has them. Returns the messages that failed alone; the others are committed. */
  async insert(batches: readonly Batch[], signal: AbortSignal): Promise<Failures> {
    const { table, columns, prefix, suffix } = this.settings;
    const failures = new Map<Message, Error>();
    const count = countMessages(batches);
    if (count > 1 && !(await this.rollbacks.undo(table, signal))) return this.insertApart(batches, signal);
    const mayLoad = prefix === '' && suffix === '' && count >= FEWEST_ROWS_TO_LOAD;
    await this.database.use(
      async (connection) => {
        if (mayLoad && (await connection.load?.(table, columns, this.rows(batches, failures)))) return;
        const groups = this.joinsBatches ? [batches] : batches.map((batch) => [batch]);
        await this.insertGroups(
          connection,
          groups.map((group) => [...this.rows(group, failures)]),
        );
      },
      signal,
      table,
    );
    return failures;
  }

  rehearsal(): Rehearsal {
    const { table, columns } = this.settings;
    const [sql, list] = [this.text(1), columns.join(',')];
    const copy = { sql: `INSERT INTO ${table} (${list}) SELECT ${list} FROM ${table} LIMIT 1`, args: [] };
    return new Rehearser(this.database).rehearsal(sql, (message) => ({ sql, args: this.valuesOf([message], 0) }), copy);
  }

  witness(): Witness<Batch> {
    return new Rehearser(this.database).witness((batch: Batch) => {
      const [args] = this.rows([batch], new Map());
      return args && { sql: this.text(1), args };
    });
  }

  private async insertGroups(connection: Connection, groups: readonly Row[][]): Promise<void> {
    const statements = groups.flatMap((rows) => this.statements(rows));
    try {
      if (statements.length > 0) await connection.transact(statements);
    } catch (error) {
      if (!(error instanceof RowChangedTwice) || statements.length === groups.flat().length) throw error;
      // Upserts of one key have met, and are likely to meet again.
      this.rowsPerStatement = 1;
      await this.insertGroups(connection, groups);
    }
  }

  private async insertApart(batches: readonly Batch[], signal: AbortSignal): Promise<Failures> {
    const failures = new Map<Message, Error>();
    const statements = batches.flatMap((batch) =>
      batch.flatMap((message, index): [Message, Statement][] => {
        const args = this.row(batch, index, failures);
        return args === undefined ? [] : [[message, { sql: this.text(1), args }]];
      }),
    );
    await runApart(statements, (statement) => this.database.transact([statement], signal), failures);
    return failures;
  }

  private *rows(batches: readonly Batch[], failures: Map<Message, Error>): Generator<Row> {
    for (const batch of batches) {
      for (let index = 0; index < batch.length; index++) {
        const row = this.row(batch, index, failures);
        if (row !== undefined) yield row;
      }
    }
  }

  private row(batch: Batch, index: number, failures: Map<Message, Error>): Row | undefined {
    try {
      return this.valuesOf(batch, index);
    } catch (error) {
      failures.set(batch[index]!, asError(error));
      return undefined;
    }
  }

  private valuesOf(batch: Batch, index: number): Row {
    const { args_mapping, columns } = this.settings;
    const row = argumentsOf(args_mapping, batch, index);
    if (row.length === columns.length) return row;
    throw new Refusal(`args_mapping gave ${row.length} values for ${columns.length} columns`);
  }

  private statements(rows: readonly Row[]): Statement[] {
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

  private text(rowCount: number): string {
    let sql = this.texts.get(rowCount);
    if (sql === undefined) {
      const { prefix, table, columns, suffix } = this.settings;
      const values = Array<string>(rowCount).fill(`(${columns.map(() => '?').join(',')})`);
      const insert = `INSERT INTO ${table} (${columns.join(',')}) VALUES ${values.join(',')}`;
      sql = withPlaceholders(clauses(prefix, insert, suffix), this.database.dialect);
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
