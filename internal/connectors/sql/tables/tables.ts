/** Writes messages as the rows of whichever tables they name. */
import { asError, ExpectedError, Refusal } from '../../../core/base/errors.ts';
import type { Logger } from '../../../core/component/context.ts';
import type { Rehearsal } from '../../../core/component/contracts.ts';
import type { Interpolation } from '../../../core/component/expressions.ts';
import type { Failures } from '../../../core/component/transaction.ts';
import type { Batch, Message } from '../../../core/message/message.ts';
import { shapeOfObject } from '../../../core/message/shape.ts';
import { isObject } from '../../../core/message/value.ts';
import { Rollbacks, runApart } from '../apart.ts';
import type { Database } from '../database.ts';
import type { Connection, Statement } from '../driver.ts';
import { LEDGER_TABLE, NO_TRANSACTIONS, type Entry } from '../ledger.ts';
import { Rehearser } from '../rehearsal.ts';
import { commitGroups, Inserts } from '../row-statements.ts';
import { fittedName, shown } from './names.ts';
import { TableWriter, type Group, type Run } from './table-writer.ts';
import { Table } from './table.ts';

/** The databases' own, and ours. */
const RESERVED = new RegExp(`^(?:pg_|sqlite_|${LEDGER_TABLE}$)`, 'i');

export interface TableSettings {
  readonly table: Interpolation;
  readonly key: readonly string[];
  readonly new_fields: 'add' | 'refuse';
  readonly max_tables: number;
  readonly max_columns: number;
}

/** Only a dot that the config itself has ends the name of a schema. */
export function schemaOf({ table }: TableSettings): string | null {
  return /^([^.]+)\./.exec(table.fixed ?? table.prefix)?.[1] ?? null;
}

export class Tables {
  private readonly writers = new Map<string, TableWriter>();
  private readonly rollbacks: Rollbacks;
  private readonly schema: string | null;

  constructor(
    private readonly database: Database,
    private readonly settings: TableSettings,
    private readonly log: Logger,
  ) {
    this.rollbacks = new Rollbacks(database);
    this.schema = schemaOf(settings);
    if (settings.table.fixed !== undefined) this.writerFor(settings.table.fixed);
  }

  /** One transaction, if the tables have them. Returns the messages that failed alone; the others are committed. */
  async write(batches: readonly Batch[], signal: AbortSignal, entry?: Entry): Promise<Failures> {
    const failures = new Map<Message, Error>();
    const runs = this.runsOf(batches, failures, entry);
    const names = [...runs.keys()].map(({ table }) => table.sql).join(' ');
    try {
      const groups = await this.groupsOf(runs, failures, signal);
      if (groups.length === 0) return failures;
      if (!(await this.rollbacks.undo(names, signal))) {
        if (entry) throw new ExpectedError(`${NO_TRANSACTIONS}; or set it to false`);
        return await this.writeApart(groups, failures, signal);
      }
      const closing = entry?.closing(failures);
      await this.database.use((connection) => commit(connection, groups, closing), signal, names);
      return failures;
    } catch (error) {
      // Someone may have changed a table, or dropped it.
      if (!(error instanceof Refusal)) for (const { table } of runs.keys()) table.columns = [];
      throw error;
    }
  }

  rehearsal(): Rehearsal {
    const rehearser = new Rehearser(this.database);
    const statementOf = async (message: Message, signal: AbortSignal): Promise<Statement> => {
      const failures = new Map<Message, Error>();
      const [group] = await this.groupsOf(this.runsOf([[message]], failures), failures, signal);
      if (group === undefined) throw failures.get(message) ?? new Refusal('there is nothing to write');
      return group.by.statements(group.rows)[0]!;
    };
    const tables = (): string => [...this.writers.values()].map(({ table }) => table.sql).join(' ');
    return {
      isPossible: (signal) => rehearser.isPossible(`INSERT INTO ${tables()}`, signal),
      run: async (message, signal) => rehearser.run(await statementOf(message, signal), signal),
    };
  }

  private runsOf(batches: readonly Batch[], failures: Map<Message, Error>, entry?: Entry): Map<TableWriter, Run[]> {
    const { table, key } = this.settings;
    const byTable = new Map<TableWriter, Run[]>();
    let last: { name: string; runs: Run[] } | undefined;
    const add = (message: Message, name: string): void => {
      const { value, identity } = message;
      if (!isObject(value)) throw new Refusal('a row must be an object');
      if (name !== last?.name) {
        const writer = this.writerFor(name);
        if (!byTable.has(writer)) byTable.set(writer, []);
        last = { name, runs: byTable.get(writer)! };
      }
      const run = last.runs.at(-1);
      const shape = shapeOfObject(value, run?.shape);
      const source = identity.origin.columns;
      const isDelete = key.length > 0 && message.metadata.operation === 'delete';
      if (run?.shape === shape && run.source === source && run.isDelete === isDelete) run.messages.push(message);
      else last.runs.push({ shape, fields: shape.keys, source, isDelete, messages: [message] });
    };
    for (const batch of batches) {
      for (let index = 0; index < batch.length; index++) {
        const message = batch[index]!;
        try {
          if (!entry?.isDone(message)) add(message, table.fixed ?? table.text(batch, index));
        } catch (error) {
          failures.set(message, asError(error));
        }
      }
    }
    return byTable;
  }

  private async groupsOf(
    runs: Map<TableWriter, Run[]>,
    failures: Map<Message, Error>,
    signal: AbortSignal,
  ): Promise<Group[]> {
    const groups: Group[][] = [];
    for (const [writer, own] of runs) groups.push(await writer.groupsOf(own, failures, signal));
    return groups.flat();
  }

  private writerFor(written: string): TableWriter {
    const { database, settings, schema } = this;
    const known = this.writers.get(written);
    if (known) return known;
    const name = fittedName(schema === null ? written : written.slice(schema.length + 1), database.dialect);
    if (RESERVED.test(name)) throw new Refusal(`the name ${shown(name)} is reserved`);
    const key = settings.key.map((field) => fittedName(field, database.dialect));
    const mostTables = settings.table.fixed === undefined ? settings.max_tables : undefined;
    const table = new Table({ schema, name }, database, { key, mostTables }, this.log);
    const writer = new TableWriter(table, database.dialect, {
      key,
      addsColumns: settings.new_fields === 'add',
      mostColumns: settings.max_columns,
    });
    if (this.writers.size > settings.max_tables) this.writers.delete(this.writers.keys().next().value!);
    this.writers.set(written, writer);
    return writer;
  }

  private async writeApart(
    groups: readonly Group[],
    failures: Map<Message, Error>,
    signal: AbortSignal,
  ): Promise<Failures> {
    const statements = groups.flatMap(({ by, rows, messages }) =>
      rows.map((row, at) => [messages[at]!, by.statements([row])[0]!] as const),
    );
    await runApart(statements, (statement) => this.database.transact([statement], signal), failures);
    return failures;
  }
}

async function commit(connection: Connection, groups: readonly Group[], closing: Statement | undefined): Promise<void> {
  const { by, rows } = groups[0]!;
  const isLoaded =
    groups.length === 1 && by instanceof Inserts && (await by.load(connection, rows, rows.length, closing));
  if (!isLoaded) await commitGroups(connection, groups, closing);
}
