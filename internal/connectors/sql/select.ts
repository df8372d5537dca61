import { describeError } from '../../core/base/errors.ts';
import type { Context } from '../../core/component/context.ts';
import type { Input } from '../../core/component/contracts.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import { ignoreAck, type DeadLetter, type Transaction } from '../../core/component/transaction.ts';
import { Message, type Batch } from '../../core/message/message.ts';
import { argumentsOf, RowShape, undecodedRows } from './cells.ts';
import type { Database } from './database.ts';
import type { Cell, SqlDialect } from './driver.ts';
import type { SelectSettings } from './fields.ts';
import { clauses, withPlaceholders } from './text.ts';

export function selectText({ prefix, columns, table, where, suffix }: SelectSettings, dialect: SqlDialect): string {
  const sql = clauses(prefix, `SELECT ${columns.join(', ')}`, `FROM ${table}`, where && `WHERE ${where}`, suffix);
  return withPlaceholders(sql, dialect);
}

/** An input's `args_mapping` has no message to work on. */
export function inputArguments(mapping: Mapping | undefined): readonly Cell[] {
  return argumentsOf(mapping, [Message.of('')], 0);
}

function transactionOf(rows: readonly Batch[], problems: ReadonlyMap<number, string>, component: string): Transaction {
  if (problems.size === 0) return { batches: rows, ack: ignoreAck };
  const badRows = [...problems].map(([row, reason]): DeadLetter => ({
    batch: rows[row]!,
    reason,
    stage: 'input',
    component,
  }));
  return { batches: rows.filter((_, row) => !problems.has(row)), progress: { positions: [], badRows }, ack: ignoreAck };
}

/** An input that streams one query's rows and ends. */
export function readOnce(
  database: Database,
  sql: string,
  settings: { args_mapping?: Mapping | undefined; auto_replay_nacks: boolean },
  context: Context,
): Input {
  const rowsRead = context.metrics.counter('sql_rows_read');
  return {
    replayNacks: settings.auto_replay_nacks,
    connect: (signal) => database.ping(signal),
    async run(emit, signal) {
      const shape = new RowShape();
      let sent = 0;
      try {
        for await (const page of database.pages({ sql, args: inputArguments(settings.args_mapping) }, signal)) {
          const rows: Batch[] = shape.allRows(page).map((row) => [Message.ofValue(row)]);
          sent += rows.length;
          rowsRead.add(rows.length);
          await emit(transactionOf(rows, undecodedRows(page), context.name));
        }
      } catch (error) {
        if (signal.aborted) return;
        // Starting over would repeat what was sent, perhaps without end.
        if (sent === 0) throw error;
        context.incomplete(`the query failed after ${sent} rows, and the rest were not read: ${describeError(error)}`);
      }
    },
    close: () => database.close(),
  };
}
