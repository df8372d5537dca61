/** Servers whose sessions are not what they are by default: behind a pooler, or with no known encoding. */
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { bufferSpace } from '../support/buffer.ts';
import { generating } from '../support/messages.ts';
import { startPgBouncer } from '../support/servers/pgbouncer.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { range } from '../support/sql/databases.ts';

const postgres = await startPostgres(() => ({ extra_float_digits: '0', datestyle: 'German' }));
afterAll(postgres.remove);

const at = (port: number, database = 'postgres', options = '') => ({
  driver: 'postgres',
  dsn: `postgres://postgres@127.0.0.1:${port}/${database}?sslmode=disable${options}`,
});

test.each(['none', 'session', 'transaction'])('floats and dates are exact with the pool mode %s', async (mode) => {
  const pooler = mode === 'none' ? undefined : await startPgBouncer(postgres, { pool_mode: mode });
  if (pooler) onTestFinished(pooler.remove);
  const connection = at((pooler ?? postgres).port);
  await postgres.run(`
    CREATE TABLE ${mode}_in AS
      SELECT id, 0.1::float8 + 0.2 AS sum, date '2026-03-04' AS day FROM generate_series(1, 300) id;
    CREATE TABLE ${mode}_out (id int CHECK (id <> 150), sum float8, day date, found float8)`);
  const source = { ...connection, table: `${mode}_in` };
  const lookUp = { sql_select: { ...source, columns: ['sum'], where: 'id = ?', args_mapping: 'root = [this.id]' } };
  const inputs = [{}, { cursor: { columns: ['id'] } }].map((how) => ({
    sql_select: { ...source, columns: ['*'], ...how },
  }));
  const space = bufferSpace();
  const { log } = await space.run({
    input: { sequence: { inputs } },
    buffer: { sqlite: { path: 'buffer.db' } },
    pipeline: { processors: [{ branch: { processors: [lookUp], result_map: 'root.found = this.0.sum' } }] },
    output: {
      sql_insert: {
        ...connection,
        table: `${mode}_out`,
        columns: ['id', 'sum', 'day', 'found'],
        args_mapping: 'root = [this.id, this.sum, this.day, this.found]',
      },
    },
  });
  const exact = `SELECT count(*)::int FROM ${mode}_out JOIN ${mode}_in USING (id, sum, day) WHERE found = sum`;
  expect(await postgres.run(exact), log).toEqual([{ count: 598 }]);
  expect((await space.status()).dead_letters).toBe(2);
  expect(log).not.toContain('Cannot');
  // This one cannot share a transaction with anything.
  const vacuum = { sql_raw: { ...connection, query: 'VACUUM pg_am' } };
  expect((await space.run({ input: generating([1]), output: vacuum })).code).toBe(0);
});

describe('a SQL_ASCII database with a row that is not UTF-8', async () => {
  await postgres.run("CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0");
  const rows = range(4).map(
    (id) => `(${id}, now(), ${["'ok'", "E'20\\xb0C \\x80'", "'né'", "repeat('x', 200000)"][id - 1]})`,
  );
  await postgres.run(
    `CREATE TABLE r (id int PRIMARY KEY, at timestamptz, s text); INSERT INTO r VALUES ${rows.join()}`,
    'legacy',
  );

  const item = {
    name: 'r',
    query: 'SELECT * FROM r WHERE at > @StartTime AND at <= @EndTime ORDER BY id',
    start_time: '2020-01-01',
    datetime_fields: [{ field: 'at', reference: true }],
  };
  const INPUTS = {
    'a query': (connection) => ({ sql_raw: { ...connection, query: 'SELECT * FROM r ORDER BY id' } }),
    'a cursor': (connection) => ({
      sql_select: { ...connection, table: 'r', columns: ['*'], cursor: { columns: ['s'], page_size: 1 } },
    }),
    'a window': (connection) => ({ sql_poll: { ...connection, items: [item] } }),
  };
  const GOOD = ['1 ok', '3 né', '4 xxxxxx'];
  const output = {
    file: { path: 'out' },
    processors: [{ mapping: 'root = "%v %v".format(this.id, this.s.re_find_all("^.{1,6}").0)' }],
  };

  async function read(config: object) {
    const space = bufferSpace();
    await space.run({ buffer: { sqlite: { path: 'buffer.db' } }, output, ...config });
    const letters = await space.json('dead', 'show', 'buffer.db');
    return [space.lines('out').sort(), letters.map(({ batch, error }) => [JSON.parse(batch[0].payload).s, error])];
  }

  test.each(Object.keys(INPUTS))('%s sets it aside, or decodes it by client_encoding', async (kind) => {
    const bytes = Buffer.from('20\xb0C \x80', 'latin1').toString('base64');
    expect(await read({ input: INPUTS[kind](at(postgres.port, 'legacy')) })).toEqual([
      GOOD,
      [[bytes, expect.stringContaining('the text in s is not UTF-8')]],
    ]);
    const input = INPUTS[kind](at(postgres.port, 'legacy', '&client_encoding=WIN1252'));
    expect(await read({ input })).toEqual([[...GOOD, '2 20°C €'].sort(), []]);
  });

  test('a look-up fails for that row alone, also behind a pooler', async () => {
    const pooler = await startPgBouncer(postgres, { pool_mode: 'transaction' });
    onTestFinished(pooler.remove);
    const query = { table: 'r', columns: ['*'], where: 'id = ?', args_mapping: 'root = [this.id]' };
    const processors = [{ sql_select: { ...at(pooler.port, 'legacy'), ...query } }, { mapping: 'root = this.0' }];
    const ids = range(40).map((n) => ({ id: 1 + (n % 4) }));
    const [lines, letters] = await read({ input: generating(ids), pipeline: { processors } });
    expect(lines).toEqual(GOOD.flatMap((line) => Array(10).fill(line)));
    expect(letters).toHaveLength(10);
  });
});
