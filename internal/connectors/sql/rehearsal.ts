import type { Rehearsal } from '../../core/component/contracts.ts';
import type { Message } from '../../core/message/message.ts';
import type { Rollbacks } from './apart.ts';
import type { Database } from './database.ts';
import { DuplicateKey, type Statement } from './driver.ts';

export interface Rehearsed {
  /** SQL that names the tables which are written to. */
  readonly tables: string;
  statementOf(message: Message): Statement;
  /** Writes a copy of a row that is stored. */
  readonly copy?: Statement;
}

/** Runs a message's statement, and rolls it back. */
export function rehearsalOf(database: Database, rollbacks: Rollbacks, rehearsed: Rehearsed): Rehearsal {
  const { tables, copy } = rehearsed;

  async function rehearse(statement: Statement, signal: AbortSignal): Promise<void> {
    try {
      await database.use((connection) => connection.rehearse!(statement), signal, statement.sql);
    } catch (error) {
      if (!(error instanceof DuplicateKey)) throw error;
    }
  }

  return {
    isPossible: async (signal) =>
      (await database.use(async (connection) => connection.rehearse !== undefined, signal)) &&
      rollbacks.surelyUndo(tables, signal),
    run: async (message, signal) => rehearse(rehearsed.statementOf(message), signal),
    runStored: copy && ((signal) => rehearse(copy, signal)),
  };
}
