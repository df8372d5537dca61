import { connect, type Socket } from 'node:net';
import mysql, { type FieldPacket, type PrepareStatementInfo, type Query } from 'mysql2';
import { asError, errorCode, ExpectedError, Refusal } from '../../../../core/base/errors.ts';
import { UTC } from '../../../../core/time/zone.ts';
import { KEEP_ALIVE_MS } from '../../../../runtime/net/dial.ts';
import { cellBytes, distinctColumns } from '../../cells.ts';
import {
  LEFT_OPEN,
  MalformedStatement,
  type Cell,
  type Connection,
  type Result,
  type Session,
  type Statement,
} from '../../driver.ts';
import { PageQueue } from '../../page-queue.ts';
import { askIfAble } from '../../sessions.ts';
import { verbOf } from '../../text.ts';
import { mysql as dialect } from './dialect.ts';
import type { Address } from './dsn.ts';
import { classify, endsSession, type ServerError, loginError } from './errors.ts';
import { fromInstant, isInstant, toInstant } from './instants.ts';
import { identify } from './session.ts';
import { SessionZone } from './session-zone.ts';
import { columnOf, givesInstants, isOpaque, readerOf, toArgument, type Reader } from './values.ts';

/** The server's limit on prepared statements is shared by all its clients. */
const PREPARED_STATEMENTS = 32;
const IN_TRANSACTION = 1;

/** The DSN's own variables come after these, and so override them. */
const SESSION = [
  'autocommit=1',
  // In a zone with changing clocks, two instants share one text. An offset also needs no zone tables.
  "time_zone='+00:00'",
  // By default a server drops a client that reads nothing for a minute, which back-pressure may well last.
  'net_write_timeout=2147483',
  // Any weaker mode cuts a value to fit: always, or after the first row in a table without transactions.
  `sql_mode=CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')`,
  // A server may be set to end every result after so many rows.
  'sql_select_limit=18446744073709551615',
  // GROUP_CONCAT and JSON_ARRAYAGG cut their result at this length, which on MySQL is 1024 bytes.
  'group_concat_max_len=GREATEST(@@group_concat_max_len, @@max_allowed_packet)',
];

/** The parts of mysql2 that its types leave out. */
interface Client extends mysql.Connection {
  readonly serverStatus: number;
}
interface Prepared extends PrepareStatementInfo {
  readonly parameters: readonly unknown[];
  readonly columns: readonly FieldPacket[];
  execute(values: unknown[]): Query;
}

export class MysqlConnection implements Connection {
  isBroken = false;
  socket: Socket | undefined;
  session: Session | undefined;
  private client!: Client;
  private maxPacketBytes = Infinity;
  /** Statements with no result. A query is described each time, since its table may gain a column. */
  private readonly writes = new Map<string, Prepared>();
  /** mysql2 tells only the connection, and not a query that streams, that the server has gone. */
  private onLoss: (error: Error) => void = () => {};
  private readonly zone: SessionZone;

  constructor(private readonly address: Address) {
    this.zone = new SessionZone(address.zone, (sql) => this.ask(sql));
  }

  async open(): Promise<void> {
    const { tls, variables } = this.address;
    try {
      await this.openWith(tls !== 'false');
    } catch (error) {
      if (tls !== 'preferred' || errorCode(error) !== 'HANDSHAKE_NO_SSL_SUPPORT') throw error;
      await this.openWith(false);
    }
    await this.run(`SET ${[...SESSION, ...variables].join(', ')}`);
    this.maxPacketBytes = Number((await this.ask('SELECT @@max_allowed_packet'))[0]);
    await this.zone.learn();
    this.session = await identify(askIfAble(this), this.client.threadId);
  }

  query({ sql, args }: Statement): Result {
    const rows = new PageQueue(this.client);
    // Not every statement can be prepared, but only one that was gives its floats in full.
    const isPrepared = args.length > 0 || ['SELECT', 'WITH'].includes(verbOf(sql, dialect));
    const run = async (): Promise<void> => {
      if (!isPrepared) await this.zone.suit({ sql, args });
      await (isPrepared ? this.execute({ sql, args }, rows) : this.run(sql, rows));
      if (/\btime_zone\b/i.test(sql)) await this.zone.learn();
      if (this.client.serverStatus & IN_TRANSACTION) throw new MalformedStatement(LEFT_OPEN);
    };
    run().then(
      () => rows.end(),
      (error: unknown) => this.rollBack().then(() => rows.end(asError(error))),
    );
    return rows;
  }

  async transact(statements: readonly Statement[]): Promise<void> {
    try {
      if (statements.length > 1) await this.run('BEGIN');
      for (const statement of statements) await this.execute(statement);
      if (statements.length > 1 || this.client.serverStatus & IN_TRANSACTION) await this.run('COMMIT');
    } catch (error) {
      await this.rollBack();
      throw error;
    }
  }

  async rehearse(statement: Statement): Promise<void> {
    await this.run('BEGIN');
    await this.execute(statement).finally(() => this.rollBack());
  }

  async resultColumns(sql: string): Promise<{ name: string; givesInstants: boolean }[]> {
    const { columns } = await this.describe(sql);
    return columns.map((field) => ({ name: field.name, givesInstants: givesInstants(field, this.zone) }));
  }

  /** Reads it in the DSN's zone, or else the server's. Of the two instants that a repeated hour has, it gives the first. */
  async instantOf(wallClock: string): Promise<string> {
    const inUtc = (time: string): string =>
      `CONVERT_TZ(${time}, @@${this.address.setsTimeZone ? 'session' : 'global'}.time_zone, '+00:00')`;
    const time = `CAST(${mysql.escape(wallClock)} AS DATETIME(6))`;
    await this.zone.suit({ sql: '', args: [] });
    const [first] = await this.ask(
      `SELECT LEAST(${inUtc(time)}, ${inUtc(`${time} - INTERVAL 1 HOUR`)} + INTERVAL 1 HOUR)`,
    );
    return toInstant(first as string, UTC);
  }

  async close(): Promise<void> {
    if (this.socket !== undefined && !this.isBroken) this.client.end(() => {});
    this.isBroken = true;
    this.socket?.destroy();
  }

  private async rollBack(): Promise<void> {
    if (!this.isBroken) await this.run('ROLLBACK').catch(() => (this.isBroken = true));
  }

  private openWith(usesTls: boolean): Promise<void> {
    const { host, port, socketPath, user, password, database, tls, collation } = this.address;
    this.socket?.destroy();
    const socket =
      socketPath === undefined
        ? connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS })
        : connect(socketPath);
    // mysql2 gives TLS no name for an IP address. Node then checks the socket's, which is otherwise `localhost`.
    if (socketPath === undefined) Object.assign(socket, { _host: host });
    this.socket = socket;
    this.client = mysql.createConnection({
      stream: socket,
      host,
      user,
      password,
      database,
      charset: collation,
      ssl: usesTls ? { rejectUnauthorized: tls === 'true', verifyIdentity: tls === 'true' } : undefined,
      enableCleartextPlugin: this.address.allowCleartextPasswords,
      allowPublicKeyRetrieval: this.address.allowPublicKeyRetrieval,
      multipleStatements: this.address.multiStatements,
      flags: ['-LOCAL_FILES', '-IGNORE_SPACE'],
      connectTimeout: 0,
      maxPreparedStatements: PREPARED_STATEMENTS,
      rowsAsArray: true,
      supportBigNumbers: true,
      bigNumberStrings: true,
      dateStrings: true,
      jsonStrings: true,
      trace: false,
    }) as Client;
    const lose = (error: Error): void => {
      if (socket !== this.socket) return;
      this.isBroken = true;
      this.onLoss(error);
    };
    this.isBroken = false;
    this.client.on('error', lose);
    socket.on('close', () => lose(new ExpectedError('the server closed the connection')));
    return new Promise((resolve, reject) => {
      this.onLoss = (error) => reject(loginError(error));
      this.client.once('connect', () => resolve());
    });
  }

  private run(sql: string, rows?: PageQueue): Promise<void> {
    return this.follow({ sql, args: [] }, () => this.client.query(sql), rows);
  }

  /** For a result of less than a page. */
  private async ask(sql: string): Promise<Cell[]> {
    const rows = new PageQueue(this.client);
    await this.run(sql, rows);
    return rows.cells;
  }

  private async execute({ sql, args }: Statement, rows?: PageQueue): Promise<void> {
    this.checkSize(args);
    const prepared = this.writes.get(sql) ?? (await this.describe(sql));
    const { parameters, columns } = prepared;
    if (parameters.length !== args.length) {
      throw new Refusal(`the statement has ${parameters.length} placeholders, and got ${args.length} values`);
    }
    const isQuery = columns.length > 0;
    // Moving a query out of a zone with changing clocks would change what the text of its cursor means.
    await this.zone.suit({ sql, args: isQuery && this.zone.fixedHome === undefined ? [] : args });
    const values = args.map((cell) =>
      isQuery && isInstant(cell) ? fromInstant(cell, this.zone.shown) : toArgument(cell, this.address.zone),
    ) as string[];
    const options = columns.some(isOpaque) ? { sql, typeCast: opaqueAsBytes } : { sql };
    const start = (): Query => (isQuery ? this.client.execute(options, values) : prepared.execute(values));
    await this.follow({ sql, args }, start, rows);
  }

  private async describe(sql: string): Promise<Prepared> {
    const prepared = await this.request<Prepared>(undefined, (resolve, reject) =>
      this.client.prepare(sql, (error, statement) => (error ? reject(error) : resolve(statement as Prepared))),
    );
    // mysql2 keeps and closes only the statements that its own `execute` prepares.
    if (prepared.columns.length > 0) prepared.close();
    else this.writes.set(sql, prepared);
    if (this.writes.size > PREPARED_STATEMENTS) {
      const [oldest] = this.writes.keys();
      this.writes.get(oldest!)!.close();
      this.writes.delete(oldest!);
    }
    return prepared;
  }

  /** The server would answer a packet over its limit by hanging up, which looks like an outage. */
  private checkSize(args: readonly Cell[]): void {
    if (args.reduce<number>((sum, cell) => sum + cellBytes(cell), 0) * 3 < this.maxPacketBytes) return;
    const exactBytes = (cell: Cell): number => (typeof cell === 'string' ? Buffer.byteLength(cell) : cellBytes(cell));
    if (args.reduce<number>((sum, cell) => sum + 12 + exactBytes(cell), 32) > this.maxPacketBytes) {
      throw new Refusal(`the values are larger than the server's max_allowed_packet of ${this.maxPacketBytes} bytes`);
    }
  }

  /** Gives `rows` the first result that has columns. */
  private follow(statement: Statement, start: () => Query, rows: PageQueue | undefined): Promise<void> {
    return this.request(statement, (resolve, reject) => {
      let readers: readonly (Reader | undefined)[] | undefined;
      let isFirstResult = true;
      const query = start().on('error', reject).on('end', resolve);
      if (rows === undefined) return;
      query.on('fields', (fields: FieldPacket[] | undefined) => {
        if (readers !== undefined) isFirstResult = false;
        if (fields === undefined || !isFirstResult) return;
        rows.columns = distinctColumns(fields.map((field) => columnOf(field, this.address, this.zone)));
        readers = fields.map((field) => readerOf(field, this.zone));
      });
      query.on('result', (row: unknown) => {
        if (!isFirstResult || !Array.isArray(row)) return;
        let bytes = 0;
        for (let index = 0; index < row.length; index++) {
          const cell = row[index] as Cell;
          const read = readers![index];
          rows.cells.push(read === undefined || cell === null ? cell : read(cell as never));
          bytes += cellBytes(cell);
        }
        rows.endRow(bytes);
      });
    });
  }

  private request<T = void>(
    executed: Statement | undefined,
    send: (resolve: (result: T) => void, reject: (error: Error) => void) => void,
  ): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.onLoss = reject;
      send(resolve, reject);
    }).catch((error: ServerError) => {
      if (endsSession(error)) this.isBroken = true;
      throw classify(error, executed);
    });
  }
}

const opaqueAsBytes: mysql.TypeCast = (field, next) =>
  field.type === 'GEOMETRY' || field.type === 'VECTOR' ? field.buffer() : next();
