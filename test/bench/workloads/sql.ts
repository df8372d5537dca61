import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { startMariadb } from '../../support/servers/mariadb.ts';
import { startPostgres } from '../../support/servers/postgres.ts';
import { noise, writeLines } from '../data.ts';
import { OUT, type Bench, type Job, type Workload } from '../workload.ts';

type Driver = 'postgres' | 'mysql' | 'sqlite';

const COLUMNS = ['id', 'ts', 'sensor', 'value', 'status'];
const BUFFER = { sqlite: { path: 'buffer.db' } };

/** An empty table `readings` of five columns. */
async function database(driver: Driver, bench: Bench) {
  const table = driver === 'mysql' ? 'test.readings' : 'readings';
  const { dsn, run } = await start(driver, bench);
  const time = driver === 'mysql' ? 'DATETIME' : 'TIMESTAMP';
  await run(`CREATE TABLE ${table} (id BIGINT, ts ${time}, sensor TEXT, value DOUBLE PRECISION, status TEXT)`);
  return { connection: { driver, dsn }, table, run: run as (sql: string) => Promise<object[]> };
}

async function start(driver: Driver, bench: Bench) {
  if (driver === 'sqlite') {
    const path = join(bench.folder, 'readings.db');
    const file = new DatabaseSync(path);
    bench.defer(() => file.close());
    return { dsn: `file:${path}?_pragma=busy_timeout(60000)`, run: async (sql: string) => file.prepare(sql).all() };
  }
  const server = await (driver === 'postgres' ? startPostgres() : startMariadb());
  bench.defer(server.remove);
  return server;
}

/** Ten rows a second, from the start of 2026. */
async function filled(driver: Driver, bench: Bench) {
  const db = await database(driver, bench);
  const select = {
    postgres: `SELECT n, '2026-01-01'::timestamp + n / 10 * interval '1s', 'sensor-' || n % 500, n % 9973 / 8.0, 'ok'
      FROM generate_series(1, ${bench.rows}) n`,
    mysql: `SELECT seq, '2026-01-01' + INTERVAL seq DIV 10 SECOND, CONCAT('sensor-', seq % 500), seq % 9973 / 8, 'ok'
      FROM test.seq_1_to_${bench.rows}`,
    sqlite: `WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ${bench.rows})
      SELECT n, datetime('2026-01-01', (n / 10) || ' seconds'), 'sensor-' || (n % 500), n % 9973 / 8.0, 'ok' FROM s`,
  };
  await db.run(`INSERT INTO ${db.table} ${select[driver]}`);
  await db.run(`CREATE UNIQUE INDEX by_id ON ${db.table} (id)`);
  if (driver === 'postgres') await db.run('VACUUM ANALYZE');
  return { ...db, select: { ...db.connection, table: db.table, columns: ['*'] } };
}

async function into(driver: Driver, bench: Bench, output: (table: string) => [string, object]): Promise<Job> {
  const { connection, table, run } = await database(driver, bench);
  const line = (row: number) =>
    `${row},2026-01-01 00:00:${10 + (row % 50)},sensor-${noise(row, 0, 500)},${noise(row, 1, 100_000) / 100},ok`;
  const [name, fields] = output(table);
  const args_mapping = `root = [${COLUMNS.map((column) => `this.${column}`).join(', ')}]`;
  return {
    config: {
      input: { csv: { paths: [writeLines(bench, 'readings.csv', line, COLUMNS.join())] } },
      output: { [name]: { ...connection, args_mapping, ...fields } },
    },
    before: () => run(`${driver === 'sqlite' ? 'DELETE FROM' : 'TRUNCATE'} ${table}`),
    output: async () => (await run(`SELECT * FROM ${table}`)).map((row) => JSON.stringify(row)),
  };
}

const insert =
  (suffix = '') =>
  (table: string): [string, object] => [
    'sql_insert',
    { table, columns: COLUMNS, suffix, batching: { count: 1000, period: '100ms' } },
  ];

const read = (driver: Driver) => async (bench: Bench) => {
  // Bento gives MySQL's numbers as numbers only if the query has an argument.
  const sql_select = { ...(await filled(driver, bench)).select, where: 'id > ?', args_mapping: 'root = [0]' };
  return { config: { input: { sql_select }, output: OUT } };
};

const buffered = (post_processors: object[]) => async (bench: Bench) => {
  const child = { sql_select: (await filled('postgres', bench)).select };
  const buffer = { sqlite: { ...BUFFER.sqlite, post_processors } };
  return { config: { input: { batched: { child, policy: { count: 100, period: '500ms' } } }, buffer, output: OUT } };
};

export default [
  { name: 'Table through the buffer', rows: 300_000, target: 25, prepare: buffered([{ split: {} }]) },
  { name: "Table through the buffer, Bento's best: no split", rows: 300_000, prepare: buffered([]) },
  { name: 'Into PostgreSQL', rows: 500_000, target: 5, prepare: (bench) => into('postgres', bench, insert()) },
  {
    name: 'Into PostgreSQL, with ON CONFLICT',
    rows: 500_000,
    prepare: (bench) => into('postgres', bench, insert('ON CONFLICT DO NOTHING')),
  },
  {
    name: 'sql_raw into PostgreSQL',
    rows: 50_000,
    prepare: (bench) =>
      into('postgres', bench, (table) => ['sql_raw', { query: `INSERT INTO ${table} VALUES ($1, $2, $3, $4, $5)` }]),
  },
  { name: 'Into MariaDB', rows: 300_000, prepare: (bench) => into('mysql', bench, insert()) },
  { name: 'Into SQLite', rows: 200_000, prepare: (bench) => into('sqlite', bench, insert()) },
  { name: 'Out of MariaDB', rows: 300_000, prepare: read('mysql') },
  { name: 'Out of SQLite', rows: 300_000, prepare: read('sqlite') },
  {
    name: 'Look-ups in PostgreSQL',
    rows: 30_000,
    async prepare(bench) {
      const sql_select = {
        ...(await filled('postgres', bench)).select,
        where: 'id = ?',
        args_mapping: 'root = [this.id]',
      };
      const paths = [writeLines(bench, 'ids.jsonl', (row) => `{"id":${row + 1}}`)];
      return { config: { input: { file: { paths } }, pipeline: { processors: [{ sql_select }] }, output: OUT } };
    },
  },
  {
    name: 'Backfill by cursor',
    rows: 5_000_000,
    alone: true,
    async prepare(bench) {
      const sql_select = { ...(await filled('postgres', bench)).select, cursor: { columns: ['id'] } };
      return { config: { input: { sql_select }, buffer: BUFFER, output: OUT } };
    },
  },
  {
    name: 'Backfill by window',
    rows: 5_000_000,
    alone: true,
    async prepare(bench) {
      const { connection } = await filled('sqlite', bench);
      const query = 'SELECT * FROM readings WHERE ts > @StartTime AND ts < @EndTime';
      const item = {
        name: 'all',
        query,
        start_time: '2026-01-01',
        datetime_fields: [{ field: 'ts', reference: true }],
      };
      return { config: { input: { sql_poll: { ...connection, items: [item] } }, buffer: BUFFER, output: OUT } };
    },
  },
] satisfies Workload[];
