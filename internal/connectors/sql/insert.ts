import { asError, ExpectedError, Refusal } from '../../core/base/errors.ts';
import type { Rehearsal } from '../../core/component/contracts.ts';
import type { Failures } from '../../core/component/transaction.ts';
import type { Witness } from '../../core/component/witness.ts';
import { countMessages, type Batch, type Message } from '../../core/message/message.ts';
import { Rollbacks, runApart } from './apart.ts';
import { argumentsOf } from './cells.ts';
import type { Database } from './database.ts';
import type { Connection, Statement } from './driver.ts';
import type { InsertSettings } from './fields.ts';
import { NO_TRANSACTIONS, type Entry } from './ledger.ts';
import { Rehearser } from './rehearsal.ts';
import { commitGroups, Inserts, type Row } from './row-statements.ts';

/** Inserts a row for each message, as if each batch were one INSERT. */
export class Inserter {
  private readonly inserts: Inserts;
  private readonly rollbacks: Rollbacks;

  constructor(
    private readonly database: Database,
    private readonly settings: InsertSettings,
  ) {
    this.inserts = new Inserts(database.dialect, settings);
    this.rollbacks = new Rollbacks(database);
  }

  /** One transaction, if the table has them. Returns the messages that failed alone; the others are committed. */
  async insert(batches: readonly Batch[], signal: AbortSignal, entry?: Entry): Promise<Failures> {
    const { inserts, settings } = this;
    const failures = new Map<Message, Error>();
    const count = countMessages(batches);
    if ((entry || count > 1) && !(await this.rollbacks.undo(settings.table, signal))) {
      if (entry) throw new ExpectedError(NO_TRANSACTIONS);
      return this.insertApart(batches, signal);
    }
    const groups = (inserts.joinsBatches ? [batches] : batches.map((batch) => [batch])).map((group) =>
      this.rows(group, failures, entry),
    );
    // Rows are best made while the server loads those before them, but the record must know which of them fail.
    const ready = entry && groups.map((rows) => [...rows]);
    const closing = entry?.closing(failures);
    const write = async (connection: Connection): Promise<void> => {
      if (await inserts.load(connection, (ready ?? groups)[0]!, count, closing)) return;
      await commitGroups(
        connection,
        (ready ?? groups).map((rows) => ({ by: inserts, rows: [...rows] })),
        closing,
      );
    };
    await this.database.use(write, signal, settings.table);
    return failures;
  }

  rehearsal(): Rehearsal {
    const { table, columns } = this.settings;
    const [sql, list] = [this.inserts.text(1), columns.join(',')];
    const copy = { sql: `INSERT INTO ${table} (${list}) SELECT ${list} FROM ${table} LIMIT 1`, args: [] };
    return new Rehearser(this.database).rehearsal(sql, (message) => ({ sql, args: this.valuesOf([message], 0) }), copy);
  }

  witness(): Witness<Batch> {
    return new Rehearser(this.database).witness((batch: Batch) => {
      const [args] = this.rows([batch], new Map());
      return args && { sql: this.inserts.text(1), args };
    });
  }

  private async insertApart(batches: readonly Batch[], signal: AbortSignal): Promise<Failures> {
    const failures = new Map<Message, Error>();
    const statements = batches.flatMap((batch) =>
      batch.flatMap((message, index): [Message, Statement][] => {
        const args = this.row(batch, index, failures);
        return args === undefined ? [] : [[message, { sql: this.inserts.text(1), args }]];
      }),
    );
    await runApart(statements, (statement) => this.database.transact([statement], signal), failures);
    return failures;
  }

  private *rows(batches: readonly Batch[], failures: Map<Message, Error>, entry?: Entry): Generator<Row> {
    for (const batch of batches) {
      for (let index = 0; index < batch.length; index++) {
        const row = entry?.isDone(batch[index]!) ? undefined : this.row(batch, index, failures);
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
}
