/** The user's own statement, run once for each message. */
import { z } from 'zod';
import { asError, ExpectedError, Objection } from '../../core/base/errors.ts';
import type { ProcessorContext } from '../../core/component/context.ts';
import { PartialFailure, type Output, type Processor } from '../../core/component/contracts.ts';
import { askingServer, eachMessage } from '../../core/component/each-message.ts';
import type { Interpolation, Mapping } from '../../core/component/expressions.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Failures } from '../../core/component/transaction.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { fitsTransaction, Rollbacks, runApart } from './apart.ts';
import { argumentsOf } from './cells.ts';
import type { Database } from './database.ts';
import { MalformedStatement, type Statement } from './driver.ts';
import { rawFields } from './fields.ts';
import { NO_TRANSACTIONS, type Entry, type Ledger } from './ledger.ts';
import { Rehearser } from './rehearsal.ts';

export const perMessageFields = {
  ...rawFields,
  query: interpolation.describe(rawFields.query.description!),
  unsafe_dynamic_query: z
    .boolean()
    .default(false)
    .describe('Fill in `${! … }` in the query. The results become SQL as they are, so prefer `args_mapping`.'),
};

interface Settings {
  readonly query: Interpolation | string;
  readonly unsafe_dynamic_query?: boolean;
  readonly args_mapping?: Mapping | undefined;
}

/** Undefined if it differs from message to message. */
function fixedText({ query, unsafe_dynamic_query }: Settings): string | undefined {
  return typeof query === 'string' ? query : unsafe_dynamic_query ? undefined : query.source;
}

function statementFor(settings: Settings, batch: Batch, index: number): Statement {
  const sql = fixedText(settings) ?? (settings.query as Interpolation).text(batch, index);
  return { sql, args: argumentsOf(settings.args_mapping, batch, index) };
}

/** A statement that was made from a message may be malformed by that message's fault. */
function blame(error: unknown, { unsafe_dynamic_query }: Settings): Error {
  const mayBeItsFault = unsafe_dynamic_query && error instanceof MalformedStatement;
  return mayBeItsFault ? new Objection(error.message, 'malformed') : asError(error);
}

/** Replaces each message with an array of the result's rows, or else leaves it as it is. */
export function queryProcessor(
  database: Database,
  settings: Settings,
  result: 'rows' | 'none',
  context: ProcessorContext,
): Processor {
  const witness = new Rehearser(database).witness((statement: Statement) => statement);
  const processor = eachMessage(
    askingServer(context, (error) => blame(error, settings)),
    (message, index, batch, signal) => {
      const statement = statementFor(settings, batch, index);
      return witness.ask(statement, signal, async () => {
        if (result === 'rows') return message.withValue(await database.rows(statement, signal));
        await database.execute(statement, signal);
        return message;
      });
    },
  );
  return { ...processor, close: () => database.close() };
}

export function statementOutput(
  database: Database,
  settings: Settings & { readonly max_in_flight: number },
  ledger?: Ledger,
): Output {
  const rollbacks = new Rollbacks(database);
  const rethrow = (error: unknown): Promise<never> => Promise.reject(blame(error, settings));
  const fixed = fixedText(settings);

  async function canGroup(statements: readonly Statement[], signal: AbortSignal): Promise<boolean> {
    const texts = [...new Set(statements.map(({ sql }) => sql))];
    if (!texts.every((sql) => fitsTransaction(sql, database.dialect))) return false;
    return statements.length === 1 || rollbacks.undo(texts.join('\n'), signal);
  }

  async function run(batches: readonly Batch[], signal: AbortSignal, entry?: Entry): Promise<Failures> {
    const failures = new Map<Message, Error>();
    const messages: Message[] = [];
    const statements: Statement[] = [];
    for (const batch of batches) {
      batch.forEach((message, index) => {
        if (entry?.isDone(message)) return;
        try {
          statements.push(statementFor(settings, batch, index));
          messages.push(message);
        } catch (error) {
          failures.set(message, asError(error));
        }
      });
    }
    if (statements.length === 0) return failures;
    if (entry && !(await rollbacks.undo(fixed!, signal))) throw new ExpectedError(NO_TRANSACTIONS);
    if (await canGroup(statements, signal))
      await database.transact(entry ? [...statements, entry.closing(failures)] : statements, signal).catch(rethrow);
    else {
      await runApart(
        statements.map((statement, index) => [messages[index]!, statement]),
        (statement) => database.execute(statement, signal).catch(rethrow),
        failures,
      );
    }
    return failures;
  }

  return {
    maxInFlight: settings.max_in_flight,
    connect: (signal) => database.ping(signal),
    check: (signal) => database.ping(signal),
    async write(batches, signal) {
      const failures = await (ledger?.write(batches, signal, (entry) => run(batches, signal, entry)) ??
        run(batches, signal));
      if (failures.size > 0) throw new PartialFailure(failures);
    },
    rehearsal:
      fixed === undefined
        ? undefined
        : new Rehearser(database).rehearsal(fixed, (message) => statementFor(settings, [message], 0)),
    close: () => database.close(),
  };
}
