import { readFile } from 'node:fs/promises';
import { LONGEST_TIMER_MS, untilAborted } from '../../core/base/clock.ts';
import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { onAbort } from '../../core/base/roster.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Context } from '../../core/component/context.ts';
import type { ValueObject } from '../../core/message/value.ts';
import { Patience, Silence, type Wait } from '../../runtime/net/patience.ts';
import { comparePaths, expand } from '../file/paths.ts';
import { RowShape } from './cells.ts';
import { dialects } from './dialects.ts';
import {
  allPages,
  socketsOf,
  type Cell,
  type Connection,
  type Result,
  type RowPage,
  type SqlDialect,
  type Statement,
  type Target,
} from './driver.ts';
import type { ConnectionSettings } from './fields.ts';
import { Sessions } from './sessions.ts';

const CONNECT_TIMEOUT_MS = 15_000;

interface Pooled {
  readonly connection: Connection;
  readonly openedAt: number;
  /** While it is idle, closes it once it has been so for too long. */
  expiry?: NodeJS.Timeout | undefined;
  /** Set when it was left in the middle of something. */
  isAbandoned?: boolean;
}

/** One component's connections to a database. They are opened when needed, and every wait on one is timed by its progress. */
export class Database {
  readonly dialect: SqlDialect;
  readonly target: Target;
  private readonly idle: Pooled[] = [];
  private readonly closing = new Set<Promise<void>>();
  private readonly freed = new Notifier();
  private readonly shape = new RowShape();
  private readonly patience: Patience;
  private readonly sessions: Sessions;
  private readonly maxOpen: number;
  private readonly timeoutMs: number;
  private open = 0;
  private waiting = 0;
  private initialised: Promise<void> | undefined;

  constructor(
    private readonly settings: ConnectionSettings,
    private readonly context: Pick<Context, 'log' | 'stopped' | 'health'>,
    private readonly access: 'read' | 'write',
  ) {
    this.dialect = dialects.get(settings.driver)!;
    this.target = this.dialect.target(settings.dsn);
    this.timeoutMs = Math.min(settings.timeout || Infinity, LONGEST_TIMER_MS);
    // A query may take as long as it likes to give its first row.
    this.patience = new Patience(access === 'write' ? context.health : undefined);
    this.sessions = new Sessions(this.target, !settings.timeout);
    this.maxOpen = !this.dialect.isConcurrent ? 1 : settings.conn_max_open > 0 ? settings.conn_max_open : Infinity;
  }

  /** Makes a round trip. */
  async ping(signal: AbortSignal): Promise<void> {
    await this.execute({ sql: 'SELECT 1', args: [] }, signal);
  }

  /** The time that the caller takes over a page does not count towards any limit. */
  async *pages(statement: Statement, signal: AbortSignal): AsyncGenerator<RowPage, void> {
    const pooled = await this.acquire(signal);
    const terms = this.termsFor(pooled, statement.sql);
    let result: Result | undefined;
    const next = (): Promise<RowPage | undefined> => (result ??= pooled.connection.query(statement)).next();
    try {
      for (let page; (page = await this.wait(pooled, terms, next, signal));) {
        pooled.isAbandoned = true;
        yield page;
        pooled.isAbandoned = false;
      }
      this.sessions.finished(statement.sql);
    } finally {
      this.release(pooled);
    }
  }

  async rows(statement: Statement, signal: AbortSignal): Promise<ValueObject[]> {
    return (await this.whole(statement, signal)).flatMap((page) => this.shape.rows(page));
  }

  /** The exact cells of a small result, row after row. */
  async cells(statement: Statement, signal: AbortSignal): Promise<Cell[]> {
    return (await this.whole(statement, signal)).flatMap(({ cells }) => cells);
  }

  execute(statement: Statement, signal: AbortSignal): Promise<void> {
    return this.use((connection) => discard(connection, statement), signal, statement.sql);
  }

  transact(statements: readonly Statement[], signal: AbortSignal): Promise<void> {
    return this.use((connection) => connection.transact(statements), signal, statements[0]?.sql);
  }

  /** `sql` tells this work from other work, so that it is known when it is tried again. */
  async use<T>(work: (connection: Connection) => Promise<T>, signal: AbortSignal, sql = ''): Promise<T> {
    const pooled = await this.acquire(signal);
    try {
      const result = await this.wait(pooled, this.termsFor(pooled, sql), () => work(pooled.connection), signal);
      this.sessions.finished(sql);
      return result;
    } finally {
      this.release(pooled);
    }
  }

  /** Closes the idle connections. The database can be used again afterwards. */
  async close(): Promise<void> {
    this.retireIdle();
    await untilAborted(Promise.all(this.closing), this.context.stopped);
  }

  private whole(statement: Statement, signal: AbortSignal): Promise<RowPage[]> {
    return this.use((connection) => allPages(connection.query(statement)), signal, statement.sql);
  }

  private async acquire(signal: AbortSignal): Promise<Pooled> {
    for (;;) {
      signal.throwIfAborted();
      const pooled = this.idle.pop();
      clearTimeout(pooled?.expiry);
      if (pooled !== undefined && this.isFit(pooled)) return pooled;
      if (pooled !== undefined) this.retire(pooled);
      else if (this.open < this.maxOpen) return this.connect(signal);
      else {
        this.waiting++;
        await untilAborted(this.freed.next(), signal);
        this.waiting--;
      }
    }
  }

  private async connect(signal: AbortSignal): Promise<Pooled> {
    const { init_files, init_statement } = this.settings;
    const readOnly = this.access === 'read' && init_files.length === 0 && init_statement === '';
    this.open++;
    const connection = await this.target.connection({ readOnly, timeoutMs: this.timeoutMs }).catch((error: unknown) => {
      this.open--;
      this.freed.notify();
      throw error;
    });
    const pooled = { connection, openedAt: performance.now() };
    try {
      const limitMs = this.target.connectTimeoutMs ?? Math.min(this.timeoutMs, CONNECT_TIMEOUT_MS);
      const open = (): Promise<void> => connection.open().then(() => this.sessions.endAbandoned(connection));
      await this.wait(pooled, { sockets: () => socketsOf(connection), limitMs }, open, signal);
      if (this.target.isEphemeral) this.initialised = undefined;
      await (this.initialised ??= this.initialise(pooled, signal).catch((error: unknown) => {
        this.initialised = undefined;
        throw error;
      }));
      return pooled;
    } catch (error) {
      this.retire(pooled);
      throw error;
    }
  }

  /** A script that the database rejects is only a warning, as in Bento. One cut short by an outage is run again. */
  private async initialise(pooled: Pooled, signal: AbortSignal): Promise<void> {
    for (const [name, sql] of await initScripts(this.settings)) {
      try {
        const run = (): Promise<void> => discard(pooled.connection, { sql, args: [] });
        await this.wait(pooled, this.termsFor(pooled, sql), run, signal);
      } catch (error) {
        if (pooled.isAbandoned || pooled.connection.isBroken) throw error;
        this.context.log.warn(`Failed to run ${name}: ${describeError(error)}`);
      }
    }
  }

  private termsFor({ connection }: Pooled, sql: string): Wait {
    return {
      sockets: () => socketsOf(connection),
      limitMs: this.timeoutMs,
      check: this.sessions.check(connection, sql),
    };
  }

  private wait<T>(pooled: Pooled, terms: Wait, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const fail = (error: unknown): void => {
        watch.cancel();
        stopListening();
        if (!pooled.isAbandoned && (error instanceof Silence || pooled.connection.isBroken)) this.lose(pooled, error);
        reject(error);
      };
      const abandon = (): void => {
        pooled.isAbandoned = true;
        fail(new ExpectedError('stopped while waiting for the database'));
      };
      const watch = this.patience.watch(terms, fail);
      const stopListening = onAbort(signal, abandon);
      if (signal.aborted) return abandon();
      const succeed = (result: T): void => {
        watch.answered();
        stopListening();
        resolve(result);
      };
      try {
        work().then(succeed, fail);
      } catch (error) {
        fail(error);
      }
    });
  }

  /** The idle connections took the same link, and each would be as slow to show that it is dead. */
  private lose(pooled: Pooled, error: unknown): void {
    pooled.isAbandoned = true;
    this.sessions.abandon(pooled.connection, error instanceof Silence ? 'now' : 'later');
    this.retireIdle();
  }

  private isFit({ connection, openedAt, isAbandoned }: Pooled): boolean {
    if (isAbandoned || connection.isBroken) return false;
    const lifeMs = this.settings.conn_max_life_time;
    return this.target.isEphemeral || !lifeMs || performance.now() - openedAt < lifeMs;
  }

  private release(pooled: Pooled): void {
    const { conn_max_idle, conn_max_idle_time } = this.settings;
    const isWanted = this.target.isEphemeral || this.idle.length < Math.max(conn_max_idle, this.waiting);
    if (!isWanted || !this.isFit(pooled)) return this.retire(pooled);
    this.idle.push(pooled);
    this.freed.notify();
    if (!conn_max_idle_time || this.target.isEphemeral) return;
    const expire = (): void => this.retire(this.idle.splice(this.idle.indexOf(pooled), 1)[0]!);
    pooled.expiry = setTimeout(expire, Math.min(conn_max_idle_time, LONGEST_TIMER_MS)).unref();
  }

  private retireIdle(): void {
    for (const pooled of this.idle.splice(0)) this.retire(pooled);
  }

  /** It counts as open until it has closed, so that queries that outlast their timeout cannot pile up. */
  private retire({ connection, expiry }: Pooled): void {
    clearTimeout(expiry);
    const closed = connection.close().finally(() => {
      this.closing.delete(closed);
      this.open--;
      this.freed.notify();
    });
    this.closing.add(closed);
  }
}

async function discard(connection: Connection, statement: Statement): Promise<void> {
  const result = connection.query(statement);
  while (await result.next());
}

async function initScripts({ init_files, init_statement }: ConnectionSettings): Promise<[string, string][]> {
  const scripts: [name: string, sql: string][] = [];
  for (const pattern of init_files) {
    const paths = (await expand(pattern)).sort(comparePaths);
    for (const path of paths) scripts.push([path, new TextDecoder().decode(await readFile(path))]);
  }
  if (init_statement !== '') scripts.push(['init_statement', init_statement]);
  return scripts;
}
