import type { Rehearsal } from '../../core/component/contracts.ts';
import type { Message } from '../../core/message/message.ts';
import type { Rollbacks } from './apart.ts';
import type { Database } from './database.ts';
import { DuplicateKey, type Statement } from './driver.ts';

/** Runs a message's statement, and rolls it back. `tables` is SQL that names the tables which it writes to. */
export function rehearsalOf(
  database: Database,
  rollbacks: Rollbacks,
  tables: string,
  statementOf: (message: Message) => Statement,
): Rehearsal {
  return {
    isPossible: async (signal) =>
      (await database.use(async (connection) => connection.rehearse !== undefined, signal)) &&
      rollbacks.surelyUndo(tables, signal),
    run: async (message, signal) => rehearse(database, statementOf(message), signal),
  };
}

export async function rehearse(database: Database, statement: Statement, signal: AbortSignal): Promise<void> {
  try {
    await database.use((connection) => connection.rehearse!(statement), signal, statement.sql);
  } catch (error) {
    if (!(error instanceof DuplicateKey)) throw error;
  }
}
