/**
 * Tells how much of what was read can gain no more rows from a transaction that is still open.
 *
 * The reader names its progress by a number, the mark. The transactions that are open at one mark are noted, and that mark
 * is settled once they have all ended. Noting them later than the mark was reached is safe, and so is losing the note.
 */
import { describeError } from '../../../core/base/errors.ts';
import type { Logger } from '../../../core/component/context.ts';
import type { Database } from '../database.ts';

type OpenTransactions = { readonly oldestId: number; readonly nextId: number; readonly names: readonly string[] };

/** This is stored, so that runs too short to see a transaction end still make progress. */
export type Settlement = {
  readonly settled: number;
  /** Null if no transaction was open at the last look. */
  readonly awaited: (OpenTransactions & { readonly mark: number }) | null;
};

export class TransactionWatch {
  /** Those of the dialect's queries that the server may yet answer. */
  private queries: readonly string[];
  private hasAnswered = false;

  constructor(
    private readonly database: Database,
    private readonly log: Logger,
  ) {
    this.queries = database.dialect.openTransactions ?? [];
  }

  /** Where the database does not show its transactions, every mark is settled. */
  async update({ settled, awaited }: Settlement, mark: number, signal: AbortSignal): Promise<Settlement> {
    const open = await this.look(signal);
    if (open === undefined || haveEnded(open, open)) return { settled: mark, awaited: null };
    if (awaited !== null && !haveEnded(awaited, open)) return { settled, awaited };
    return { settled: awaited?.mark ?? settled, awaited: { ...open, mark } };
  }

  private async look(signal: AbortSignal): Promise<OpenTransactions | undefined> {
    const [sql, ...others] = this.queries;
    if (sql === undefined) return undefined;
    try {
      const [oldestId, nextId, names] = await this.database.cells({ sql, args: [] }, signal);
      this.hasAnswered = true;
      return { oldestId: Number(oldestId), nextId: Number(nextId), names: (names as string).match(/\S+/g) ?? [] };
    } catch (error) {
      if (this.hasAnswered) throw error;
      // A second failure on a server that is well is no outage: it lacks the query, or denies it.
      await this.database.ping(signal);
      this.hasAnswered = await this.database.execute({ sql, args: [] }, signal).then(
        () => true,
        () => false,
      );
      if (!this.hasAnswered) {
        signal.throwIfAborted();
        this.queries = others;
        const which = others.length > 0 ? 'that have not written yet' : 'at all';
        this.log.warn(`Cannot see transactions ${which}, so only look_back waits for them: ${describeError(error)}`);
      }
      return this.look(signal);
    }
  }
}

function haveEnded(then: OpenTransactions, now: OpenTransactions): boolean {
  // Ids go back only when the database has been restored or replaced.
  if (now.nextId < then.nextId) return true;
  return now.oldestId >= then.nextId && !then.names.some((name) => now.names.includes(name));
}
