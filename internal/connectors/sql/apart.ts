/** Writing message by message, for where a transaction cannot take a refused group back. */
import { asError, Refusal } from '../../core/base/errors.ts';
import type { Message } from '../../core/message/message.ts';
import type { Database } from './database.ts';
import type { Statement } from './driver.ts';

/** Tables are seldom made anew with another engine, but it must not take a restart to notice. */
const ANSWER_LIFE_MS = 60_000;
const REMEMBERED = 256;

/** Knows which statements a rollback undoes: all but those on a MySQL table such as a MyISAM one. */
export class Rollbacks {
  private readonly answers = new Map<string, { readonly isUndone: boolean; readonly at: number }>();

  constructor(private readonly database: Database) {}

  async undo(texts: readonly string[], signal: AbortSignal): Promise<boolean> {
    const question = this.database.dialect.transactionSupport?.(texts.join('\n'));
    if (question === undefined) return true;
    const key = JSON.stringify(question.args);
    const known = this.answers.get(key);
    if (known !== undefined && performance.now() - known.at < ANSWER_LIFE_MS) return known.isUndone;
    const tables = await this.database.cells(question, signal);
    const isUndone = !tables.includes('NO');
    if (this.answers.size >= REMEMBERED) this.answers.clear();
    if (tables.length > 0) this.answers.set(key, { isUndone, at: performance.now() });
    return isUndone;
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
