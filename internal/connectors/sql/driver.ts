/**
 * What each driver implements, in the same few files: `dialect` (how its SQL differs), `dsn`, `connection`, `values` and
 * `errors`. Only `connection` loads the driver's package.
 *
 * A connection throws an `Objection` where the server blames a value, a `Doubt` where it may be the row's fault or the
 * table's, a plain `Refusal` where only the row can be at fault, and anything else for an outage.
 */
import type { Socket } from 'node:net';
import { ExpectedError, Objection, Refusal } from '../../core/base/errors.ts';
import type { ColumnType } from '../../core/message/columns.ts';
import type { Value, ValueObject } from '../../core/message/value.ts';
import type { TableSyntax } from './tables/syntax.ts';

/** A value that fits in one column. */
export type Cell = Exclude<Value, readonly Value[] | ValueObject>;

export interface Statement {
  readonly sql: string;
  readonly args: readonly Cell[];
}

export interface Column {
  readonly name: string;
  /** As the database declares it, if that is one of ours. */
  readonly type?: ColumnType | undefined;
  /** Turns a cell that is not NULL into what a message holds, where the two differ. */
  readonly present?: ((cell: Cell) => Cell) | undefined;
  /** For a column of text: what is wrong with a cell that `present` leaves as bytes. */
  readonly undecodable?: string;
}

/** Some rows of a result. A cell is exact: bound as an argument, it equals what is stored. So times are still text. */
export interface RowPage {
  /** The same array for every page of a result. */
  readonly columns: readonly Column[];
  /** Row after row. Never empty. */
  readonly cells: Cell[];
}

export interface Result {
  /** Undefined at the end. The driver reads a few pages ahead, and no further. */
  next(): Promise<RowPage | undefined>;
}

export async function allPages(result: Result): Promise<RowPage[]> {
  const pages: RowPage[] = [];
  for (let page; (page = await result.next());) pages.push(page);
  return pages;
}

/** Runs a short statement, and gives its cells. */
export type Ask = (sql: string) => Promise<Cell[]>;

/** The server's side of a connection. Each method is given another connection to the same server. */
export interface Session {
  /** Tells this server from others that the same DSN may lead to. */
  readonly server: string;
  /** False only if the session is gone, or is waiting for its client. */
  isAtWork(other: Ask): Promise<boolean>;
  /** Ends it, if it is still there. It must never end a later session that has been given the same id. */
  readonly end?: ((other: Ask) => Promise<unknown>) | undefined;
}

/** Does one thing at a time. One whose result was not read to its end or to an error must be closed. */
export interface Connection {
  /** Rejects unless the server has answered. `close` may be called meanwhile. */
  open(): Promise<void>;
  readonly isBroken: boolean;
  /** With it, a wait lasts while bytes move, and a silent link is noticed before the timeout. */
  readonly socket?: Socket | undefined;
  /** With it, a silent link is noticed even though new connections work. Set by `open`. */
  readonly session?: Session | undefined;
  /** Runs the statement outside any transaction of ours. */
  query(statement: Statement): Result;
  /** Runs a query once for each list of arguments, in one round trip. If any fails, so do all. */
  queryEach?(sql: string, argumentLists: readonly (readonly Cell[])[]): Promise<RowPage[][]>;
  /** All or nothing. Returns once committed. */
  transact(statements: readonly Statement[]): Promise<void>;
  /** Fails as `transact` would, on deferred constraints too, but always rolls back. */
  rehearse?(statement: Statement): Promise<void>;
  /**
   * A faster way to do just what a plain INSERT would, and then `closing` in the same transaction. If there is none for
   * this table, it is false and takes no row.
   */
  load?(
    table: string,
    columns: readonly string[],
    rows: Iterable<readonly Cell[]>,
    closing?: Statement,
  ): Promise<boolean>;
  close(): Promise<void>;
}

export function socketsOf({ socket }: Connection): Socket[] {
  return socket === undefined ? [] : [socket];
}

export interface Access {
  readonly readOnly: boolean;
  readonly timeoutMs: number;
}

/** The database that a DSN names. */
export interface Target {
  /** Tells it from other databases, and holds no credentials. */
  readonly name: string;
  /** For a database that lasts only as long as its one connection. */
  readonly isEphemeral?: boolean;
  readonly connectTimeoutMs?: number | undefined;
  connection(access: Access): Promise<Connection>;
}

export interface SqlDialect {
  /** What a config gives as its `driver`. */
  readonly name: string;
  /** Throws if the DSN is malformed, without quoting it. */
  target(dsn: string): Target;
  /** Matches a string, a quoted name or a comment. */
  readonly quoted: RegExp;
  quoteName(name: string): string;
  /** The placeholder for the argument at this index. */
  placeholder(index: number): string;
  readonly maxArguments: number;
  /** Most rows that are worth putting in one INSERT. */
  readonly rowsPerInsert: number;
  /** Whether more connections than one get more done. */
  readonly isConcurrent: boolean;
  /** Whether its connections have `queryEach`. */
  readonly sharesRoundTrips?: true;
  /** Whether `(a, b) > (?, ?)` can use an index. */
  readonly comparesRows: boolean;
  /** With it, `sql_table` and `exactly_once` work. */
  readonly tables?: TableSyntax;
  /** Gives the names of a table's primary key, one a row. */
  primaryKey(table: string): Statement;
  /**
   * Where not every table has transactions. For each table that `sql` may name, it gives `YES`, `NO`, or NULL if that
   * cannot be told.
   */
  transactionSupport?(sql: string): Statement;
  /**
   * Queries that show the open transactions, best first. Each gives one row: the oldest id that is still open, the next id
   * to be given out, and names for the other sessions' transactions, with spaces between. The last may have no id yet.
   */
  readonly openTransactions?: readonly string[];
}

/** A row whose unique key is taken. */
export class DuplicateKey extends Refusal {}

/** One statement may not change a row twice, though two statements may. */
export class RowChangedTwice extends Objection {}

/** The text of a statement is at fault. That is an outage, unless a message supplied the text. */
export class MalformedStatement extends ExpectedError {}

/** Later writes would join such a transaction and never be committed, so each driver rolls it back and says so. */
export const LEFT_OPEN = 'the SQL began a transaction and did not commit it';

export const PAGE_ROWS = 1000;
export const PAGE_BYTES = 512 * 1024;
