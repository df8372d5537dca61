/** The three databases behind one face, so that one suite runs on each. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { afterAll, beforeAll } from 'vitest';
import { startMariadb } from '../servers/mariadb.ts';
import { startPostgres } from '../servers/postgres.ts';
import { HOST, type Server } from '../servers/process.ts';

export type Driver = 'sqlite' | 'postgres' | 'mysql';

export interface Session {
  /** Runs one statement, and gives its rows as arrays. */
  run(sql: string): Promise<unknown[][]>;
  close(): Promise<unknown>;
}

export interface TestDatabase extends Session {
  readonly driver: Driver;
  /** For a component's config. */
  readonly connection: { driver: Driver; dsn: string };
  readonly server?: Server;
  /** Another connection, for a transaction that stays open. */
  session(): Promise<Session>;
  /** Makes a table with a name of its own. In `columns`, TIMESTAMP is the zone-less type with microseconds. */
  table(columns: string, rows?: readonly unknown[][]): Promise<Table>;
}

export interface Table {
  readonly name: string;
  insert(...rows: readonly unknown[][]): Promise<unknown>;
  readonly rows: (columns?: string) => Promise<unknown[][]>;
}

const literal = (value: unknown) => (typeof value === 'string' ? `'${value}'` : String(value as number));

export const insertText = (table: string, rows: readonly unknown[][]) =>
  `INSERT INTO ${table} VALUES ${rows.map((row) => `(${row.map(literal).join()})`).join()}`;

type Backend = Pick<TestDatabase, 'session' | 'server'> & { dsn: string; remove(): unknown };

const BACKENDS: Record<Driver, () => Promise<Backend>> = {
  async sqlite() {
    const folder = mkdtempSync(join(tmpdir(), 'tiffin-sqlite-'));
    const path = join(folder, 'test.db');
    async function session() {
      const database = new DatabaseSync(path, { timeout: 30_000, returnArrays: true });
      database.exec('PRAGMA synchronous = OFF');
      async function close() {
        // The file stays open, and locked, until its statements have been collected as garbage.
        if (database.isTransaction) database.exec('ROLLBACK');
        database.close();
      }
      return { run: async (sql: string) => database.prepare(sql).all(), close };
    }
    return { dsn: `file:${path}`, session, remove: () => rmSync(folder, { recursive: true }) };
  },
  async postgres() {
    const server = await startPostgres();
    async function session() {
      const client = new pg.Client({ host: HOST, port: server.port, user: 'postgres', ssl: false });
      await client.on('error', () => {}).connect();
      const run = async (text: string) => (await client.query({ text, rowMode: 'array' })).rows;
      return { run, close: () => client.end() };
    }
    return { dsn: server.dsn, server, session, remove: server.remove };
  },
  async mysql() {
    const server = await startMariadb(() => ['--max-allowed-packet=4M']);
    async function session() {
      const options = { host: HOST, port: server.port, user: 'root', database: 'test', rowsAsArray: true };
      const client = (await mysql.createConnection(options)).on('error', () => {});
      return { run: async (sql: string) => (await client.query(sql))[0] as unknown[][], close: () => client.end() };
    }
    return { dsn: server.dsn, server, session, remove: server.remove };
  },
};

/** Starts the database before the file's tests, and removes it after them. */
export function useDatabase(driver: Driver): TestDatabase {
  let backend: Backend;
  let own: Promise<Session> | undefined;
  let tables = 0;
  const run = async (sql: string) => (await (own ??= backend.session())).run(sql);

  /** The next statement opens a new connection, as is needed once the server has restarted. */
  async function close() {
    await (await own)?.close();
    own = undefined;
  }

  beforeAll(async () => void (backend = await BACKENDS[driver]()));
  afterAll(async () => {
    await close();
    await backend.remove();
  });

  return {
    driver,
    get connection() {
      return { driver, dsn: backend.dsn };
    },
    get server() {
      return backend.server;
    },
    run,
    close,
    session: () => backend.session(),
    async table(columns, rows = []) {
      const name = `t${++tables}`;
      const definition = driver === 'mysql' ? columns.replace(/\bTIMESTAMP\b(?!\()/g, 'DATETIME(6)') : columns;
      await run(`CREATE TABLE ${name} (${definition})`);
      const insert = (...more: readonly unknown[][]) => run(insertText(name, more));
      if (rows.length > 0) await run(insertText(name, rows));
      return { name, insert, rows: (list = '*') => run(`SELECT ${list} FROM ${name} ORDER BY 1`) };
    },
  };
}

export const range = (count: number, from = 1) => Array.from({ length: count }, (_, index) => from + index);

/** As a zone-less column holds this instant in UTC. */
export const sqlTime = (ms: number) => new Date(ms).toISOString().replace('T', ' ').slice(0, -1);
