import { readFile } from 'node:fs/promises';
import { LONGEST_TIMER_MS, untilAborted } from '../../core/base/clock.ts';
import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Context } from '../../core/component/context.ts';
import type { ValueObject } from '../../core/message/value.ts';
import { comparePaths, expand } from '../file/paths.ts';
import { RowShape } from './cells.ts';
import { dialects } from './dialects.ts';
import type { Cell, Connection, SqlDialect, RowPage, Statement, Target } from './driver.ts';
import type { ConnectionSettings } from './fields.ts';

const CONNECT_TIMEOUT_MS = 15_000;

interface Pooled {
  readonly connection: Connection;
  readonly openedAt: number;
  /** While it is idle, closes it once it has been so for too long. */
  expiry?: NodeJS.Timeout | undefined;
  /** Set when it was left in the middle of something. */
  isAbandoned?: boolean;
}

/** One component's connections to a database. They are opened when needed, and every wait on one has a time limit. */
export class Database {
  readonly dialect: SqlDialect;
  readonly target: Target;
  private readonly idle: Pooled[] = [];
  private readonly closing = new Set<Promise<void>>();
  private readonly freed = new Notifier();
  private readonly shape = new RowShape();
  private readonly maxOpen: number;
  private readonly timeoutMs: number;
  private open = 0;
  private waiting = 0;
  private initialised: Promise<void> | undefined;

  constructor(
    private readonly settings: ConnectionSettings,
    private readonly context: Pick<Context, 'log' | 'stopped'>,
    private readonly access: 'read' | 'write',
  ) {
    this.dialect = dialects.get(settings.driver)!;
    this.target = this.dialect.target(settings.dsn);
    this.timeoutMs = Math.min(settings.timeout || Infinity, LONGEST_TIMER_MS);
    this.maxOpen = !this.dialect.isConcurrent ? 1 : settings.conn_max_open > 0 ? settings.conn_max_open : Infinity;
  }

  /** Makes a round trip. */
  async ping(signal: AbortSignal): Promise<void> {
    await this.execute({ sql: 'SELECT 1', args: [] }, signal);
  }

  /** The time limit is for each page, and does not count the time that the caller takes over one. */
  async *pages(statement: Statement, signal: AbortSignal): AsyncGenerator<RowPage, void> {
    const pooled = await this.acquire(signal);
    try {
      const result = pooled.connection.query(statement);
      for (let page; (page = await this.wait(pooled, result.next(), signal));) {
        pooled.isAbandoned = true;
        yield page;
        pooled.isAbandoned = false;
      }
    } finally {
      this.release(pooled);
    }
  }

  async rows(statement: Statement, signal: AbortSignal): Promise<ValueObject[]> {
    const rows: ValueObject[] = [];
    for await (const page of this.pages(statement, signal)) rows.push(...this.shape.rows(page));
    return rows;
  }

  /** The exact cells of a small result, row after row. */
  async cells(statement: Statement, signal: AbortSignal): Promise<Cell[]> {
    const pages: Cell[][] = [];
    for await (const { cells } of this.pages(statement, signal)) pages.push(cells);
    return pages.flat();
  }

  execute(statement: Statement, signal: AbortSignal): Promise<void> {
    return this.use((connection) => discard(connection, statement), signal);
  }

  transact(statements: readonly Statement[], signal: AbortSignal): Promise<void> {
    return this.use((connection) => connection.transact(statements), signal);
  }

  async use<T>(work: (connection: Connection) => Promise<T>, signal: AbortSignal): Promise<T> {
    const pooled = await this.acquire(signal);
    try {
      return await this.wait(pooled, work(pooled.connection), signal);
    } finally {
      this.release(pooled);
    }
  }

  /** Closes the idle connections. The database can be used again afterwards. */
  async close(): Promise<void> {
    for (const pooled of this.idle.splice(0)) this.retire(pooled);
    await untilAborted(Promise.all(this.closing), this.context.stopped);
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
      const limit = this.target.connectTimeoutMs ?? Math.min(this.timeoutMs, CONNECT_TIMEOUT_MS);
      await this.wait(pooled, connection.open(), signal, limit);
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
        await this.wait(pooled, discard(pooled.connection, { sql, args: [] }), signal);
      } catch (error) {
        if (pooled.isAbandoned || pooled.connection.isBroken) throw error;
        this.context.log.warn(`Failed to run ${name}: ${describeError(error)}`);
      }
    }
  }

  private wait<T>(pooled: Pooled, work: Promise<T>, signal: AbortSignal, limit = this.timeoutMs): Promise<T> {
    return new Promise((resolve, reject) => {
      const giveUp = (why: string): void => {
        pooled.isAbandoned = true;
        stopWatching();
        reject(new ExpectedError(why));
      };
      const onAbort = (): void => giveUp('stopped while waiting for the database');
      const timer = setTimeout(giveUp, limit, `the database did not answer within the timeout of ${limit / 1000}s`);
      const stopWatching = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', onAbort);
      };
      if (signal.aborted) onAbort();
      else signal.addEventListener('abort', onAbort);
      work.finally(stopWatching).then(resolve, reject);
    });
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
