/** The server keeps Berlin time, and has no zone tables. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startMariadb } from '../support/servers/mariadb.ts';
import { workspace } from '../support/tiffin.ts';

let server: Awaited<ReturnType<typeof startMariadb>>;
let tables = 0;

beforeAll(async () => {
  server = await startMariadb(() => ['--default-time-zone=SYSTEM'], 'Europe/Berlin');
});
afterAll(() => server.remove());

const connection = (options = '') => ({ driver: 'mysql', dsn: `${server.dsn}?${options}` });

async function table(columns: string) {
  const name = `t${++tables}`;
  await server.run(`CREATE TABLE test.${name} (${columns})`);
  return name;
}

async function column(name: string, expression: string) {
  const rows = await server.run(`SELECT ${expression} AS v FROM test.${name} ORDER BY id`);
  return (rows as { v: unknown }[]).map(({ v }) => v);
}

/** Each row is an id and some times. Gives the reasons for those that were refused. */
async function insert(options: string, name: string, columns: string[], rows: string[][]) {
  const args_mapping = 'root = [counter(), this.map_each(time -> time.ts_tz("UTC"))].flatten()';
  const sql_insert = { ...connection(options), table: name, columns: ['id', ...columns], args_mapping };
  const refused = { stdout: {}, processors: [{ mapping: 'root = @fallback_error' }] };
  const { code, log, lines } = await workspace({ in: rows.map((row) => JSON.stringify(row)).join('\n') }).run({
    input: { file: { paths: ['in'] } },
    output: { fallback: [{ sql_insert }, refused] },
  });
  expect(code, log).toBe(0);
  return lines;
}

const [SUMMER, WINTER] = ['2025-07-01T10:00:00Z', '2025-12-01T10:00:00Z'];
/** Berlin's clocks show 02:30 at both. */
const REPEATED = ['2025-10-26T00:30:00Z', '2025-10-26T01:30:00Z'];
const TIMES = [SUMMER, ...REPEATED, WINTER];
const seconds = (time: string) => Date.parse(time) / 1000;

test.each([
  ['', '10:00'],
  ['loc=Europe%2FBerlin', '12:00'],
  ['loc=America%2FNew_York', '06:00'],
  ["time_zone='%2B05:30'", '10:00'],
])('with "%s", a TIMESTAMP keeps its instant, and a DATETIME is in loc', async (options, wallClock) => {
  const name = await table('id INTEGER, ts TIMESTAMP NULL, dt DATETIME');
  const rows = TIMES.map((time) => [time, time]);
  expect(await insert(options, name, ['ts', 'dt'], rows)).toEqual([]);
  expect(await column(name, 'UNIX_TIMESTAMP(ts)')).toEqual(TIMES.map(seconds));
  expect((await column(name, "DATE_FORMAT(dt, '%H:%i')"))[0]).toBe(wallClock);

  const sql_select = {
    ...connection(`${options}&parseTime=true`),
    table: name,
    columns: ['ts'],
    where: 'ts > ?',
    args_mapping: `root = ["${SUMMER}".ts_sub_iso8601("PT1S")]`,
    cursor: { columns: ['ts'], page_size: 1 },
  };
  // The field's own zone is for values that have none.
  const datetime_fields = [{ field: 'ts', reference: true, timezone: 'Europe/Berlin' }];
  const query = `SELECT ts FROM ${name} WHERE ts > @StartTime AND ts < @EndTime ORDER BY ts`;
  const sql_poll = { ...connection(options), items: [{ name, query, start_time: SUMMER, datetime_fields }] };
  const { lines, log } = await workspace().run({
    input: { sequence: { inputs: [{ sql_select }, { sql_poll }] } },
    pipeline: { processors: [{ mapping: 'root = this.ts.ts_unix()' }] },
  });
  expect(lines.map(Number), log).toEqual([...TIMES, ...TIMES].map(seconds));
});

test("time_zone=DEFAULT keeps the server's zone for text, and still writes the right instant", async () => {
  const name = await table('id INTEGER, ts TIMESTAMP NULL');
  const rows = TIMES.map((time) => [time]);
  await insert('time_zone=DEFAULT', name, ['ts'], rows);
  expect(await column(name, 'UNIX_TIMESTAMP(ts)')).toEqual(TIMES.map(seconds));
  const query = `SELECT ts FROM ${name} ORDER BY id LIMIT 1`;
  const inputs = [
    connection(),
    connection('time_zone=DEFAULT'),
    { ...connection('parseTime=true'), init_statement: "SET time_zone = '+05:00'" },
  ].map((fields) => ({ sql_raw: { ...fields, query } }));
  const { lines } = await workspace().run({ input: { sequence: { inputs } } });
  expect(lines.map((line) => JSON.parse(line).ts)).toEqual(['2025-07-01 10:00:00', '2025-07-01 12:00:00', SUMMER]);
});

test('a row with a summer and a winter time is refused only if a TIMESTAMP could be wrong', async () => {
  const [zoned, plain] = [
    await table('id INTEGER, a TIMESTAMP NULL, b TIMESTAMP NULL'),
    await table('id INTEGER, a DATETIME, b DATETIME'),
  ];
  const write = (loc: string, name: string) => insert(`loc=${loc}`, name, ['a', 'b'], [[SUMMER, WINTER]]);
  expect(await write('Europe%2FBerlin', zoned)).toEqual([]);
  expect(await write('America%2FNew_York', zoned)).toEqual([expect.stringContaining('load its time zone tables')]);
  expect(await write('America%2FNew_York', plain)).toEqual([]);
  expect(await column(zoned, 'UNIX_TIMESTAMP(a) + UNIX_TIMESTAMP(b)')).toEqual([seconds(SUMMER) + seconds(WINTER)]);
  expect(await column(plain, 'CONCAT(HOUR(a), HOUR(b))')).toEqual(['65']);
});

test.each([
  ['sql_select', undefined],
  ['sql_poll', 'UTC'],
  ['sql_poll', 'Europe/Berlin'],
])("%s (%s) skips no row after a position that is in the server's zone", async (kind, timezone) => {
  const name = await table('id INTEGER, ts TIMESTAMP NULL');
  const add = (id: number) => server.run(`INSERT INTO test.${name} VALUES (${id}, '2025-07-01 12:${id}0:00')`);
  const query = `SELECT * FROM ${name} WHERE ts > @StartTime AND ts < @EndTime`;
  const item = { name, query, start_time: '2025-01-01', datetime_fields: [{ field: 'ts', reference: true, timezone }] };
  const fields = kind === 'sql_poll' ? { items: [item] } : { table: name, columns: ['*'], cursor: { columns: ['ts'] } };
  const space = workspace();
  async function read(options: string) {
    const input = { [kind]: { ...connection(options), ...fields } };
    const { code, log, lines } = await space.run({ input, pipeline: { processors: [{ mapping: 'root = this.id' }] } });
    expect(code, log).toBe(0);
    return lines;
  }
  await add(1);
  // This stores what earlier versions did.
  expect(await read('time_zone=DEFAULT')).toEqual(['1']);
  await add(2);
  expect(await read('')).toContain('2');
  await add(3);
  expect(await read('')).toEqual(['3']);
});

test("cursor.start with no zone is in the server's", async () => {
  const name = await table('id INTEGER, ts TIMESTAMP NULL');
  await server.run(`INSERT INTO test.${name} VALUES (1, '2025-07-01 12:00:00'), (2, '2025-07-01 12:00:01')`);
  const cursor = { columns: ['ts'], start: ['2025-07-01 12:00:00'] };
  const sql_select = { ...connection(), table: name, columns: ['id'], cursor };
  expect((await workspace().run({ input: { sql_select } })).lines).toEqual(['{"id":2}']);
});
