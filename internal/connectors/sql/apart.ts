/** Writing message by message, for where a transaction cannot take a refused group back. */
import { asError, Refusal } from '../../core/base/errors.ts';
import type { Message } from '../../core/message/message.ts';
import type { Database } from './database.ts';
import type { Cell, SqlDialect, Statement } from './driver.ts';
import { verbOf } from './text.ts';

/** Tables are seldom made anew with another engine, but it must not take a restart to notice. */
const ANSWER_LIFE_MS = 60_000;
const REMEMBERED = 256;

/** Statements that mean the same inside a larger transaction. Any other might commit, or refuse to run in one. */
const GROUPED_VERBS = new Set(['INSERT', 'UPDATE', 'DELETE', 'REPLACE', 'MERGE', 'WITH', 'SELECT']);

export function fitsTransaction(sql: string, dialect: SqlDialect): boolean {
  return GROUPED_VERBS.has(verbOf(sql, dialect));
}

/** Knows which statements a rollback undoes: all but those on a table without transactions, such as a MyISAM one. */
export class Rollbacks {
  private readonly answers = new Map<string, { readonly tables: readonly Cell[]; readonly at: number }>();

  constructor(private readonly database: Database) {}

  async undo(sql: string, signal: AbortSignal): Promise<boolean> {
    return !(await this.support(sql, signal)).includes('NO');
  }

  /** Unlike `undo`, it does not give a view the benefit of the doubt. */
  async surelyUndo(sql: string, signal: AbortSignal): Promise<boolean> {
    return (await this.support(sql, signal)).every((answer) => answer === 'YES');
  }

  private async support(sql: string, signal: AbortSignal): Promise<readonly Cell[]> {
    const question = this.database.dialect.transactionSupport?.(sql);
    if (question === undefined) return [];
    const key = JSON.stringify(question.args);
    const known = this.answers.get(key);
    if (known !== undefined && performance.now() - known.at < ANSWER_LIFE_MS) return known.tables;
    const tables = await this.database.cells(question, signal);
    if (this.answers.size >= REMEMBERED) this.answers.clear();
    if (tables.length > 0) this.answers.set(key, { tables, at: performance.now() });
    return tables;
  }
}

/** Runs each statement in turn, and adds the messages that fail to `failures`. An outage fails all that are left. */
export async function runApart(
  statements: Iterable<readonly [Message, Statement]>,
  run: (statement: Statement) => Promise<void>,
  failures: Map<Message, Error>,
): Promise<void> {
  let outage: Error | undefined;
  for (const [message, statement] of statements) {
    const error = outage ?? (await run(statement).catch(asError));
    if (!error) continue;
    failures.set(message, error);
    if (!(error instanceof Refusal)) outage = error;
  }
}
