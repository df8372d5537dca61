import { connect, type Socket } from 'node:net';
import pg from 'pg';
import { asError, describeError, ExpectedError } from '../../../../core/base/errors.ts';
import { KEEP_ALIVE_MS } from '../../../../runtime/net/dial.ts';
import {
  LEFT_OPEN,
  MalformedStatement,
  type Cell,
  type Column,
  type Connection,
  type RowPage,
  type Result,
  type Session,
  type Statement,
} from '../../driver.ts';
import { PageQueue } from '../../page-queue.ts';
import { askIfAble } from '../../sessions.ts';
import { nameParts, verbOf } from '../../text.ts';
import { sendRows, TAKES_COPY } from './copy.ts';
import { postgres } from './dialect.ts';
import type { Address } from './dsn.ts';
import { classify, endsSession } from './errors.ts';
import { Exchange, ResultList, type ExchangeOptions } from './exchange.ts';
import { logIn } from './login.ts';
import { divertRows, rawTextColumn } from './raw-text.ts';
import { identify, type Identity } from './session.ts';
import { tlsOptions } from './tls.ts';
import { dependsOnType } from './values.ts';
import { cancelRequest, Wire } from './wire.ts';

const REMEMBERED_TABLES = 1024;
const NO_TLS = 'The server does not support SSL connections';

/** By default, servers before 12 round floats. A pooler would refuse this as a parameter of the login. */
const exactFloats = (lasting: 'session' | 'transaction'): string =>
  `set_config('extra_float_digits', '2', ${lasting === 'transaction'})`;
/** Any other might refuse to share a transaction. The first is that of a script. */
const VERBS_WITH_ROWS = new Set(['', 'SELECT', 'WITH', 'TABLE', 'VALUES', 'INSERT', 'UPDATE', 'DELETE', 'MERGE']);

/** The parts of pg's client that its types leave out. */
interface Client extends pg.Client {
  getStartupConf(): Record<string, string>;
  readonly readyForQuery: boolean;
  readonly processID: number;
  readonly secretKey: number;
}

export class PostgresConnection implements Connection {
  isBroken = false;
  socket: Socket | undefined;
  session: Session | undefined;
  private client: Client | undefined;
  private exchange: Exchange | undefined;
  private route: Identity['route'];
  /** Set for a SQL_ASCII database. */
  private rawText: Omit<Column, 'name'> | undefined;
  /** The column types of each table that `load` was asked about, or undefined if COPY will not do for it. */
  private readonly copyTypes = new Map<string, readonly number[] | undefined>();

  constructor(private readonly address: Address) {}

  async open(): Promise<void> {
    const { mode } = this.address.tls;
    try {
      await this.openWith(mode !== 'disable');
    } catch (error) {
      if (describeError(error) !== NO_TLS) throw error;
      if (mode !== 'prefer' && mode !== 'allow')
        throw new ExpectedError('the server does not offer TLS; to connect without it, add sslmode=disable to the dsn');
      await this.openWith(false);
    }
    await this.prepareSession(this.client!);
  }

  query({ sql, args }: Statement): Result {
    const { stream } = this.client!.connection;
    const rows = new PageQueue(stream);
    const prelude = this.preludeTo(sql);
    const options = { rows, statements: [{ sql, args }], hasPrelude: prelude !== undefined, text: this.rawText };
    const run = async (): Promise<unknown> => {
      // Only the simple protocol takes a script of several statements.
      if (args.length === 0) return this.send(new Wire().query(prelude ? `${prelude}; ${sql}` : sql), options);
      const types = args.some(dependsOnType) ? await this.parameterTypes(sql) : undefined;
      return this.send(startingWith(prelude).parse(sql).bind(args, types).describe('result').execute().sync(), options);
    };
    run().then(
      () => rows.end(),
      (error: unknown) => rows.end(asError(error)),
    );
    return rows;
  }

  async queryEach(sql: string, argumentLists: readonly (readonly Cell[])[]): Promise<RowPage[][]> {
    const types = argumentLists.some((args) => args.some(dependsOnType)) ? await this.parameterTypes(sql) : undefined;
    const prelude = this.preludeTo(sql);
    const request = startingWith(prelude).parse(sql).describe('statement');
    for (const args of argumentLists) request.bind(args, types).execute();
    const rows = new ResultList();
    await this.send(request.sync(), { rows, hasPrelude: prelude !== undefined, text: this.rawText });
    return rows.results;
  }

  async transact(statements: readonly Statement[]): Promise<void> {
    const types = new Map<string, readonly number[]>();
    for (const { sql, args } of statements) {
      if (!types.has(sql) && args.some(dependsOnType)) types.set(sql, await this.parameterTypes(sql));
    }
    const request = new Wire();
    statements.forEach(({ sql, args }, index) => {
      if (sql !== statements[index - 1]?.sql) request.parse(sql);
      request.bind(args, types.get(sql)).execute();
    });
    await this.send(request.sync(), { statements });
  }

  rehearse(statement: Statement): Promise<void> {
    const plain = (sql: string): Statement => ({ sql, args: [] });
    return this.transact([plain('BEGIN'), statement, plain('SET CONSTRAINTS ALL IMMEDIATE'), plain('ROLLBACK')]);
  }

  async load(
    table: string,
    columns: readonly string[],
    rows: Iterable<readonly Cell[]>,
    closing?: Statement,
  ): Promise<boolean> {
    const into = `${table} (${columns.join(',')})`;
    if (this.copyTypes.size >= REMEMBERED_TABLES) this.copyTypes.clear();
    if (!this.copyTypes.has(into)) this.copyTypes.set(into, await this.typesForCopy(table, columns));
    const types = this.copyTypes.get(into);
    if (types === undefined) return false;
    // The statements of one simple query are one transaction, and take no arguments.
    const literal = (_: string, place: string): string => pg.escapeLiteral(closing!.args[Number(place) - 1] as string);
    const sql = `COPY ${into} FROM STDIN;${closing?.sql.replace(/\$(\d)(?=[,)])/g, literal) ?? ''}`;
    const copy = (): void => sendRows(this.client!.connection.stream, this.exchange!, rows, types);
    // The server ignores the rows of a COPY that has failed, so they need not wait for its word. A pooler may not.
    const waits = this.route !== 'direct';
    const done = this.send(new Wire().query(sql), { copyIn: waits ? copy : () => {}, statements: [{ sql, args: [] }] });
    if (!waits) copy();
    await done;
    return true;
  }

  async close(): Promise<void> {
    this.isBroken = true;
    if (this.client === undefined) return;
    if (this.exchange?.isOver === false) this.cancel(this.client);
    // Says goodbye without waiting for a server that may be hung.
    void this.client.end();
    this.client.connection.stream.destroy();
  }

  private async openWith(usesTls: boolean): Promise<void> {
    const { host, port, user, password, database, tls, login, session } = this.address;
    const ssl = usesTls && (await tlsOptions(tls));
    if (this.isBroken) throw new ExpectedError('the connection was closed');
    const security = {
      ssl,
      sslnegotiation: usesTls ? tls.negotiation : 'postgres',
      enableChannelBinding: usesTls && login.channelBinding !== 'disable',
    };
    const keepAlive = { keepAlive: true, keepAliveInitialDelayMillis: KEEP_ALIVE_MS };
    const client = new pg.Client({ host, port, user, password, database, ...security, ...keepAlive }) as Client;
    const startup = client.getStartupConf();
    client.getStartupConf = () => ({ ...startup, ...session, datestyle: 'ISO, MDY' });
    client.on('error', () => (this.isBroken = true));
    client.connection.on('parameterDescription', ({ dataTypeIDs }: { dataTypeIDs: number[] }) => {
      this.exchange!.parameterTypes = dataTypeIDs;
    });
    client.connection.on('parameterStatus', ({ parameterName, parameterValue }: Record<string, string>) => {
      if (parameterName === 'server_encoding' && parameterValue === 'SQL_ASCII')
        this.rawText = rawTextColumn(this.address.clientEncoding);
    });
    this.client = client;
    this.socket = client.connection.stream as Socket;
    await logIn(client, login);
  }

  private async prepareSession(client: Client): Promise<void> {
    const ask = askIfAble(this);
    const setsFloats = !('extra_float_digits' in this.address.session);
    const identity = await identify(ask, client.processID, setsFloats ? exactFloats('session') : 'NULL');
    ({ session: this.session, route: this.route } = identity);
    if (this.route === undefined && setsFloats) await ask('SET extra_float_digits = 2');
    if (this.rawText === undefined) return;
    await ask("SET client_encoding = 'SQL_ASCII'");
    divertRows(client.connection.stream, (row) => this.exchange!.handleDataRow(row));
  }

  /** Behind a pooler, each transaction may get another session, and must leave it as it was. */
  private preludeTo(sql: string): string | undefined {
    const isNeeded = this.route === 'pooled' && VERBS_WITH_ROWS.has(verbOf(sql, postgres));
    return isNeeded ? `SELECT ${exactFloats('transaction')}` : undefined;
  }

  private async send(request: Wire, options: ExchangeOptions = {}): Promise<Exchange> {
    const exchange = await this.exchangeWith(request, options).catch(async (error: unknown) => {
      await this.rollBack();
      throw error;
    });
    if (await this.rollBack()) throw new MalformedStatement(LEFT_OPEN);
    return exchange;
  }

  private exchangeWith(request: Wire, options: ExchangeOptions): Promise<Exchange> {
    return new Promise((resolve, reject) => {
      const exchange: Exchange = new Exchange(request, options, (error) => {
        if (error === undefined) return resolve(exchange);
        if (endsSession(error)) this.isBroken = true;
        reject(classify(error, options.statements ?? []));
      });
      this.client!.query((this.exchange = exchange));
    });
  }

  /** Says whether there was a transaction to roll back. */
  private async rollBack(): Promise<boolean> {
    const client = this.client!;
    // After an error, the status comes in a message of its own.
    if (!this.isBroken && !client.readyForQuery) {
      await new Promise<void>((resolve) => {
        const done = (): void => {
          client.off('drain', done).off('end', done);
          resolve();
        };
        client.on('drain', done).on('end', done);
      });
    }
    if (this.isBroken || client.getTransactionStatus() === 'I') return false;
    await this.exchangeWith(new Wire().query('ROLLBACK'), {});
    return true;
  }

  private async parameterTypes(sql: string): Promise<readonly number[]> {
    return (await this.send(new Wire().parse(sql).describe('statement').sync())).parameterTypes;
  }

  private async typesForCopy(table: string, columns: readonly string[]): Promise<readonly number[] | undefined> {
    if (nameParts(table) === undefined || columns.some((column) => nameParts(column)?.length !== 1)) return undefined;
    // This also fails where only INSERT would, as for a column that is GENERATED ALWAYS AS IDENTITY.
    const placeholders = columns.map((_, index) => `$${index + 1}`).join(',');
    const types = await this.parameterTypes(`INSERT INTO ${table} (${columns.join(',')}) VALUES (${placeholders})`);
    try {
      const result = this.query({ sql: TAKES_COPY, args: [table] });
      return (await result.next()) !== undefined && (await result.next()) === undefined ? types : undefined;
    } catch (error) {
      // Some servers speak this protocol without having this catalog.
      if (this.isBroken) throw error;
      return undefined;
    }
  }

  /** A session that waits for a lock would not notice that its client has gone. */
  private cancel({ processID, secretKey }: Client): void {
    const { host, port } = this.address;
    const socket = host.startsWith('/') ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host);
    socket.setTimeout(5000, () => socket.destroy()).on('error', () => {});
    socket.unref().end(cancelRequest(processID, secretKey));
  }
}

function startingWith(prelude: string | undefined): Wire {
  return prelude === undefined ? new Wire() : new Wire().parse(prelude).bind([], undefined).execute();
}
