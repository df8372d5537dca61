/** Evidence that a table still takes rows: a statement is run, and rolled back. */
import { ExpectedError } from '../../core/base/errors.ts';
import type { Rehearsal } from '../../core/component/contracts.ts';
import { Witness } from '../../core/component/witness.ts';
import type { Message } from '../../core/message/message.ts';
import { fitsTransaction, Rollbacks } from './apart.ts';
import type { Database } from './database.ts';
import { DuplicateKey, type Statement } from './driver.ts';

export class Rehearser {
  private readonly rollbacks: Rollbacks;

  constructor(private readonly database: Database) {
    this.rollbacks = new Rollbacks(database);
  }

  /** For an output that runs `sql` for each message. `copy` writes a copy of a row that is stored. */
  rehearsal(sql: string, statementOf: (message: Message) => Statement, copy?: Statement): Rehearsal {
    return {
      isPossible: (signal) => this.isPossible(sql, signal),
      run: async (message, signal) => this.run(statementOf(message), signal),
      runStored: copy && ((signal) => this.run(copy, signal)),
    };
  }

  /** For a processor or a cache. */
  witness<Request>(statementOf: (request: Request) => Statement | undefined): Witness<Request> {
    return new Witness(async (request, signal) => {
      const statement = statementOf(request);
      if (statement && (await this.isPossible(statement.sql, signal))) return this.run(statement, signal);
      throw new ExpectedError('the statement cannot be rehearsed');
    });
  }

  async isPossible(sql: string, signal: AbortSignal): Promise<boolean> {
    const { database } = this;
    if (!fitsTransaction(sql, database.dialect)) return false;
    const canRehearse = await database.use(async (connection) => connection.rehearse !== undefined, signal);
    return canRehearse && this.rollbacks.surelyUndo(sql, signal);
  }

  async run(statement: Statement, signal: AbortSignal): Promise<void> {
    try {
      await this.database.use((connection) => connection.rehearse!(statement), signal, statement.sql);
    } catch (error) {
      if (!(error instanceof DuplicateKey)) throw error;
    }
  }
}
