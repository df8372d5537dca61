/**
 * Exactly once: each write also stores the record of what has been delivered, in one row of `tiffin_delivered`.
 *
 * A write that was cut off may still commit, even after a restart. So before it trusts the record, a writer starts a new
 * turn. That waits for a commit that is under way, and any later write of an earlier turn breaks a constraint.
 */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { describeError, ExpectedError, Refusal } from '../../core/base/errors.ts';
import { counted } from '../../core/base/wording.ts';
import type { Deliveries, OutputContext } from '../../core/component/context.ts';
import type { Failures } from '../../core/component/transaction.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { joined } from '../../runtime/flow/each-alone.ts';
import type { Database } from './database.ts';
import type { Statement } from './driver.ts';
import { quotedName } from './tables/names.ts';
import { withPlaceholders } from './text.ts';

export const LEDGER_TABLE = 'tiffin_delivered';
const TURN = 'tiffin_turn';
/** A NULL in that column, as PostgreSQL, MySQL and SQLite report it. */
const IS_OVERTAKEN = /tiffin_turn.*(?:SQLSTATE 23502|error 1048)\)$|^NOT NULL .*\.tiffin_turn$/;

export const exactlyOnceField = z
  .boolean()
  .describe(`Record what has been delivered in the table \`${LEDGER_TABLE}\`, so that no row is written twice.`);

/** One write's part in the ledger. */
export interface Entry {
  /** Whether to leave this message out. */
  isDone(message: Message): boolean;
  /** The last statement of the write's one transaction. It records all the messages but `failures`. */
  closing(failures: Failures): Statement;
}

export const NO_TRANSACTIONS = 'exactly_once needs a table with transactions, such as an InnoDB one';

/** Gives why it cannot be done here, if it cannot. `schema` is where the ledger goes. */
export function ledgerFor(
  database: Database,
  { max_in_flight }: { readonly max_in_flight: number },
  context: OutputContext,
  schema: string | null = null,
): Ledger | string {
  if (database.dialect.tables === undefined) return `the driver ${database.dialect.name} does not support it`;
  const deliveries = max_in_flight > 1 ? 'max_in_flight is above 1' : context.exactlyOnce();
  return typeof deliveries === 'string' ? deliveries : new Ledger(database, deliveries, schema, context);
}

/** For `exactly_once: true`. */
export function required(ledger: Ledger | string): Ledger {
  if (typeof ledger === 'string') throw new ExpectedError(`exactly_once cannot hold here: ${ledger}`);
  return ledger;
}

export class Ledger {
  private readonly table: string;
  private readonly sql: Readonly<Record<'start' | 'read' | 'record', string>>;
  /** Undefined while it is not known what the database has. */
  private turn: string | undefined;

  constructor(
    private readonly database: Database,
    private readonly deliveries: Deliveries,
    private readonly schema: string | null,
    private readonly context: Pick<OutputContext, 'log'>,
  ) {
    const { dialect } = database;
    const syntax = dialect.tables!;
    const table = (this.table = quotedName({ schema, name: LEDGER_TABLE }, dialect));
    const upsert = (...assignments: string[]): string =>
      withPlaceholders(
        `INSERT INTO ${table} (writer, ${TURN}, record) VALUES (?, ?, ?) ${syntax.onConflict(['writer'], assignments)}`,
        dialect,
      );
    const [turn, record] = [syntax.incoming(TURN), syntax.incoming('record')];
    this.sql = {
      start: upsert(`${TURN} = ${turn}`),
      read: withPlaceholders(`SELECT record FROM ${table} WHERE writer = ?`, dialect),
      record: upsert(`record = ${record}`, `${TURN} = CASE WHEN ${LEDGER_TABLE}.${TURN} = ${turn} THEN ${turn} END`),
    };
  }

  /** `work` commits one transaction, or none if there is nothing to write. It returns the messages that failed alone. */
  async write(
    batches: readonly Batch[],
    signal: AbortSignal,
    work: (entry: Entry) => Promise<Failures>,
  ): Promise<Failures> {
    const { deliveries } = this;
    const turn = (this.turn ??= await this.startTurn(signal));
    const done = new Set<Message>();
    for (const batch of batches) for (const message of batch) if (deliveries.isDone(message)) done.add(message);
    let proposal: ReturnType<Deliveries['propose']> | undefined;
    try {
      const failures = await work({
        isDone: (message) => done.size > 0 && done.has(message),
        closing: (failed) => {
          const messages = joined(batches);
          proposal = deliveries.propose(failed.size === 0 ? messages : messages.filter((each) => !failed.has(each)));
          return { sql: this.sql.record, args: [deliveries.writer, turn, proposal.record] };
        },
      });
      proposal?.confirm();
      if (done.size > 0)
        this.context.log.limited.info(`Passed over ${counted(done.size, 'message')} that had been dealt with`);
      return failures;
    } catch (error) {
      const isOvertaken = IS_OVERTAKEN.test(describeError(error));
      // A refusal is an answer, so nothing was committed.
      if (isOvertaken || !(error instanceof Refusal)) this.turn = undefined;
      throw isOvertaken ? new ExpectedError('another Tiffin is writing from a copy of the same buffer') : error;
    }
  }

  private async startTurn(signal: AbortSignal): Promise<string> {
    const { database, deliveries } = this;
    const turn = randomBytes(8).toString('hex');
    try {
      if (!(await this.exists(signal))) await this.create(signal);
      await database.transact([{ sql: this.sql.start, args: [deliveries.writer, turn, ''] }], signal);
      const [record] = await database.cells({ sql: this.sql.read, args: [deliveries.writer] }, signal);
      await deliveries.learn(record as string | undefined);
    } catch (error) {
      // No row is to blame.
      throw new ExpectedError(
        `cannot use the table ${LEDGER_TABLE}, which exactly_once needs: ${describeError(error)}`,
      );
    }
    return turn;
  }

  private async exists(signal: AbortSignal): Promise<boolean> {
    const { database, schema } = this;
    return (await database.cells(database.dialect.tables!.columns({ schema, name: LEDGER_TABLE }), signal)).length > 0;
  }

  private async create(signal: AbortSignal): Promise<void> {
    const syntax = this.database.dialect.tables!;
    const columns = `writer VARCHAR(32) PRIMARY KEY, ${TURN} VARCHAR(16) NOT NULL, record ${syntax.typeName('text', false)}`;
    const sql = `CREATE TABLE ${this.table} (${columns}) ${syntax.tableOptions}`;
    await this.database.execute({ sql, args: [] }, signal).catch(async (error: unknown) => {
      // Another Tiffin may have been quicker.
      if (!(await this.exists(signal))) throw error;
    });
  }
}
