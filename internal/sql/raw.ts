/** The user's own statement, run once for each message. */
import { z } from 'zod';
import { asError, Refusal } from '../base/errors.ts';
import type { Interpolation, Mapping } from '../bloblang/types.ts';
import type { Context } from '../component/context.ts';
import { PartialFailure, type Output, type Processor } from '../component/contracts.ts';
import { askingServer, eachMessage } from '../component/each-message.ts';
import { interpolation } from '../component/fields.ts';
import type { Batch, Message } from '../message/message.ts';
import { argumentsOf } from './cells.ts';
import type { Database } from './database.ts';
import { MalformedStatement, type Statement } from './driver.ts';
import { rawFields } from './fields.ts';
import { verbOf } from './text.ts';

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

function statementFor(settings: Settings, batch: Batch, index: number): Statement {
  const { query, unsafe_dynamic_query, args_mapping } = settings;
  const sql = typeof query === 'string' ? query : unsafe_dynamic_query ? query.text(batch, index) : query.source;
  return { sql, args: argumentsOf(args_mapping, batch, index) };
}

/** A statement that was made from a message may be malformed by that message's fault. */
function blame(error: unknown, { unsafe_dynamic_query }: Settings): Error {
  return unsafe_dynamic_query && error instanceof MalformedStatement ? new Refusal(error.message) : asError(error);
}

/** Replaces each message with an array of the result's rows, or else leaves it as it is. */
export function queryProcessor(
  database: Database,
  settings: Settings,
  result: 'rows' | 'none',
  context: Context,
): Processor {
  const processor = eachMessage(
    askingServer(context, (error) => blame(error, settings)),
    async (message, index, batch, signal) => {
      const statement = statementFor(settings, batch, index);
      if (result === 'rows') return message.withValue(await database.rows(statement, signal));
      await database.execute(statement, signal);
      return message;
    },
  );
  return { ...processor, close: () => database.close() };
}

/** Statements that mean the same inside a larger transaction. Any other might commit, or refuse to run in one. */
const GROUPED_VERBS = new Set(['INSERT', 'UPDATE', 'DELETE', 'REPLACE', 'MERGE', 'WITH', 'SELECT']);

export function statementOutput(database: Database, settings: Settings & { readonly max_in_flight: number }): Output {
  const isGroupable = (sql: string): boolean => GROUPED_VERBS.has(verbOf(sql, database.dialect));

  async function runApart(
    statements: readonly (readonly [Message, Statement])[],
    failures: Map<Message, Error>,
    signal: AbortSignal,
  ): Promise<void> {
    let outage: Error | undefined;
    for (const [message, statement] of statements) {
      const error =
        outage ?? (await database.execute(statement, signal).catch((thrown: unknown) => blame(thrown, settings)));
      if (!error) continue;
      failures.set(message, error);
      if (!(error instanceof Refusal)) outage = error;
    }
  }

  return {
    maxInFlight: settings.max_in_flight,
    connect: (signal) => database.ping(signal),
    async write(batches, signal) {
      const failures = new Map<Message, Error>();
      const messages: Message[] = [];
      const statements: Statement[] = [];
      for (const batch of batches) {
        batch.forEach((message, index) => {
          try {
            statements.push(statementFor(settings, batch, index));
            messages.push(message);
          } catch (error) {
            failures.set(message, asError(error));
          }
        });
      }
      if (statements.length > 0 && [...new Set(statements.map(({ sql }) => sql))].every(isGroupable)) {
        await database.transact(statements, signal).catch((error: unknown) => Promise.reject(blame(error, settings)));
      } else {
        await runApart(
          statements.map((statement, index) => [messages[index]!, statement]),
          failures,
          signal,
        );
      }
      if (failures.size > 0) throw new PartialFailure(failures);
    },
    close: () => database.close(),
  };
}
