/** A followed CSV file, through the buffer, into a PostgreSQL table. */
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { startPostgres } from '../../support/servers/postgres.ts';
import { noise, reading, readingsCsv, writeLines } from '../data.ts';
import { telegrafTail, type Types } from '../telegraf.ts';
import type { Bench, Job, Workload } from '../workload.ts';

const SQL_TYPES = { integer: 'bigint', number: 'float8', timestamp: 'timestamptz', text: 'text' };

/** The first column must be `id`, which counts the rows from 0. The table has the name that Telegraf gives it. */
async function follow(bench: Bench, path: string, names: string[], columns: Types, byInsert = false): Promise<Job> {
  const { dsn, run, remove } = await startPostgres();
  bench.defer(remove);
  const watcher = await new pg.Client(dsn).connect();
  bench.defer(() => watcher.end());

  const to = { driver: 'postgres', dsn, table: 'tail' };
  const args_mapping = `root = [${names.map((name) => `this.${name}`).join(', ')}]`;
  const definitions = names.map((name) => `${name} ${SQL_TYPES[columns[name] ?? 'text']}`);
  const init_statement = `CREATE TABLE tail (${definitions.join()})`;
  const output = byInsert ? { sql_insert: { ...to, columns: names, args_mapping, init_statement } } : { sql_table: to };
  // Only the last pages are read, so that watching costs the server little.
  const lastRow = `SELECT 1 FROM tail WHERE id = ${bench.rows - 1}
    AND ctid >= (SELECT format('(%s,0)', greatest(0, pg_relation_size('tail') / 8192 - 20))::tid)`;
  return {
    config: { input: { csv_tail: { paths: [path], columns } }, buffer: { sqlite: { path: 'buffer.db' } }, output },
    telegraf: `${telegrafTail(path, names, columns)}
      [[outputs.postgresql]]
      connection = "${dsn}"
      timestamp_column_type = "timestamp with time zone"`,
    before: () => run('DROP TABLE IF EXISTS tail'),
    async drive() {
      while (!(await watcher.query(lastRow).catch(() => undefined))?.rowCount) await sleep(50);
    },
    output: async () => (await run(`SELECT concat_ws(',', ${names.join()}) AS row FROM tail`)).map(({ row }) => row),
  };
}

const readings = (byInsert: boolean) => (bench: Bench) =>
  follow(
    bench,
    readingsCsv(bench),
    Object.keys(reading(0)),
    { id: 'integer', value: 'number', quality: 'integer' },
    byInsert,
  );

function narrow(bench: Bench) {
  const line = (row: number) =>
    `${row},${new Date(1_767_225_600_000 + row * 1000).toISOString()},sensor-${noise(row, 0, 500)},${noise(row, 1, 1e5) / 100}`;
  const names = ['id', 'time', 'sensor', 'value'];
  const path = writeLines(bench, 'narrow.csv', line, names.join());
  return follow(bench, path, names, { id: 'integer', time: 'timestamp', value: 'number' });
}

export default [
  { name: "The main job's file, by sql_table", prepare: readings(false) },
  { name: "The main job's file, by sql_insert", prepare: readings(true) },
  { name: '4 columns with a timestamp, by sql_table', prepare: narrow },
].map((workload) => ({ rows: 1_000_000, target: 3, alone: true, ...workload })) satisfies Workload[];
