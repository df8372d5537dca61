import { describeError } from '../../core/base/errors.ts';
import type { InputContext } from '../../core/component/context.ts';
import type { Input } from '../../core/component/contracts.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import { ignoreAck, type DeadLetter, type Transaction } from '../../core/component/transaction.ts';
import { Identity } from '../../core/message/identity.ts';
import { Message, type Batch, type Metadata } from '../../core/message/message.ts';
import { argumentsOf, RowShape, undecodedRows } from './cells.ts';
import type { Database } from './database.ts';
import type { Cell, RowPage, SqlDialect } from './driver.ts';
import type { SelectSettings } from './fields.ts';
import { hashCells } from './polling/hashes.ts';
import { idPrefix, RowIds } from './row-ids.ts';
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

function withId(ids: RowIds, { cells, columns: { length } }: RowPage, row: number): Metadata {
  const hash = hashCells(cells, row * length, (row + 1) * length);
  return { row_id: ids.idOf(cells, row * length, (row + 1) * length, hash, ids.count(hash)) };
}

/** An input that streams one query's rows and ends. */
export function readOnce(
  database: Database,
  sql: string,
  settings: { args_mapping?: Mapping | undefined; auto_replay_nacks: boolean },
  context: InputContext,
): Input {
  const rowsRead = context.metrics.counter('sql_rows_read');
  return {
    replayNacks: settings.auto_replay_nacks,
    connect: (signal) => database.ping(signal),
    async run(emit, signal) {
      const shape = new RowShape();
      // Telling equal rows apart takes memory for every row, so it is done only for a config that reads the id.
      const reads = `${database.target.name} ${sql} ${settings.args_mapping?.source ?? ''}`;
      const ids = context.isRead('row_id') ? new RowIds(idPrefix(await context.storeId(), reads)) : undefined;
      let sent = 0;
      try {
        for await (const page of database.pages({ sql, args: inputArguments(settings.args_mapping) }, signal)) {
          const rows = shape
            .allRows(page)
            .map((row, at): Batch => [Message.ofValue(row, ids && withId(ids, page, at), Identity.at(shape.origin))]);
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
