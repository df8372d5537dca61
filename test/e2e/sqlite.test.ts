import { existsSync, renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { query } from '../support/buffer.ts';
import { range, useDatabase } from '../support/sql/databases.ts';
import { tryDsns } from '../support/sql/outages.ts';
import { sqlSuite } from '../support/sql/suite.ts';
import { eventually, workspace } from '../support/tiffin.ts';

const db = useDatabase('sqlite');

sqlSuite(db);

describe('SQLite', () => {
  test('stores the values that its package would bind wrongly', async () => {
    const table = await db.table('a, b, c, d, e');
    const args_mapping = `root = ["a\\u0000b", "2".number(), "1e-20".number(), 9007199254740993, "2024-03-05T06:07:08.5Z".ts_parse("2006-01-02T15:04:05Z07:00")]`;
    const output = (options: string) => ({
      sql_insert: {
        driver: 'sqlite',
        dsn: db.connection.dsn + options,
        table: table.name,
        columns: ['a', 'b', 'c', 'd', 'e'],
        args_mapping,
      },
    });
    const outputs = [output(''), output('?_time_format=go')];
    const input = { generate: { count: 1, mapping: 'root = {}' } };
    const { code, log } = await workspace().run({ input, output: { broker: { outputs } } });
    expect(code, log).toBe(0);
    expect(await table.rows('e, typeof(a), hex(a), typeof(b), c, quote(d)')).toEqual([
      ['2024-03-05 06:07:08.5 +0000 UTC', 'text', '610062', 'real', 1e-20, '9007199254740993'],
      ['2024-03-05 06:07:08.5+00:00', 'text', '610062', 'real', 1e-20, '9007199254740993'],
    ]);
  });

  test('writes timestamps that its date functions can read, and reads those that Bento wrote', async () => {
    const table = await db.table('id INTEGER, at TIMESTAMP', [[0, '2024-03-05 07:07:08.5 +0100 CET']]);
    // In 1900, Paris was 9 minutes and 21 seconds ahead.
    const args_mapping = 'root = [this, [1709618828, -2208988800].index(this - 1).ts_tz("Europe/Paris")]';
    const sql_insert = { ...db.connection, table: table.name, columns: ['id', 'at'], args_mapping };
    await workspace().run({ output: { sql_insert } }, { stdin: '1\n2\n' });
    expect(await table.rows('id, datetime(at)')).toEqual([
      [0, null],
      [1, '2024-03-05 06:07:08'],
      [2, '1900-01-01 00:00:00'],
    ]);
    const sql_select = { ...db.connection, table: table.name, columns: ['at'] };
    const { lines } = await workspace().run({ input: { sql_select } });
    const times = ['2024-03-05T07:07:08.5+01:00', '2024-03-05T07:07:08+01:00', '1900-01-01T00:00:00Z'];
    expect(lines).toEqual(times.map((at) => JSON.stringify({ at })));
  });

  test('takes paths, URIs, pragmas and scripts', async () => {
    const script = `CREATE TABLE t (a); CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET a = 'x;'; END;
      INSERT INTO t VALUES (1); SELECT a, foreign_keys FROM t, pragma_foreign_keys; -- done`;
    const dsns = [
      ':memory:',
      'a b%.db',
      'file:c%20d.db?_pragma=foreign_keys(1)',
      'file:m?mode=memory&cache=shared',
      'file:no.db?mode=ro',
    ];
    expect((await tryDsns('sqlite', script, dsns)).results).toEqual([
      ...[0, 0, 1, 0].map((foreign_keys) => ({ a: 'x;', foreign_keys })),
      'no.db: there is no such database file',
    ]);
  });

  test('waits for a source file that is missing, and never creates it', async () => {
    const space = workspace();
    const job = space.start({
      input: { sql_select: { driver: 'sqlite', dsn: 'file:typo.db', table: 't', columns: ['*'] } },
    });
    await eventually(() => expect(job.log()).toContain('typo.db: there is no such database file'));
    expect(existsSync(space.path('typo.db'))).toBe(false);
  });

  test('follows a source file that is replaced by a newer copy', async () => {
    const space = workspace();
    function publish(ids: string) {
      query(space.path('copy.db'), `CREATE TABLE t AS SELECT value AS id FROM json_each('[${ids}]')`);
      renameSync(space.path('copy.db'), space.path('source.db'));
    }
    publish('1');
    const source = { driver: 'sqlite', dsn: 'source.db', table: 't', columns: ['id'] };
    const job = space.start({ input: { sql_select: { ...source, interval: '20ms', cursor: { columns: ['id'] } } } });
    await eventually(() => expect(job.lines()).toHaveLength(1));
    publish('1, 2');
    await eventually(() => expect(job.lines()).toEqual(['{"id":1}', '{"id":2}']));
  });

  test('does not hang at shutdown on a query that never ends', async () => {
    const endless = 'WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n FROM s) SELECT COUNT(*) FROM s';
    const sql_raw = { ...db.connection, query: endless, timeout: '1s' };
    const job = workspace().start({ input: { sql_raw }, shutdown_timeout: '500ms' });
    await eventually(() => expect(job.log()).toContain('Cannot read: timeout: no answer'));
    await job.stop();
    expect(job.child.signalCode).toBe('SIGKILL');
  });

  test('lets a writer in while a large result waits for a stuck output', async () => {
    const table = await db.table(
      'id INTEGER',
      range(300).map((id) => [id]),
    );
    const text = `SELECT a.id, zeroblob(300) AS padding FROM ${table.name} a, ${table.name} b`;
    const job = workspace().start({
      input: { sql_raw: { ...db.connection, query: text } },
      output: { file: { path: '.' } },
    });
    await eventually(() => expect(job.log()).toMatch(/level=error/));
    await table.insert([301]);
    expect(await table.rows('COUNT(*)')).toEqual([[301]]);
  });

  test('sql_poll goes on with its other items while one fails, each on its own schedule', async () => {
    const table = await db.table('id INTEGER', [[1]]);
    const items = [
      { name: 'broken', query: 'SELECT * FROM nowhere' },
      { name: 'yearly', query: 'SELECT 2 AS id', cron: '0 0 29 2 *' },
      { name: 'snapshot', query: `SELECT id FROM ${table.name}` },
    ];
    const job = workspace().start({ input: { sql_poll: { ...db.connection, interval: '20ms', items } } });
    await eventually(() => expect(job.lines().length).toBeGreaterThan(2));
    const { lines, log } = await job.stop();
    expect(new Set(lines)).toEqual(new Set(['{"id":1}']));
    expect(log).toContain('item broken: no such table: nowhere');
  });

  test('the command that a reset table names does start it over', async () => {
    const table = await db.table('id INTEGER PRIMARY KEY, v TEXT', [
      [1, 'old'],
      [2, 'old'],
    ]);
    const space = workspace();
    const config = {
      input: {
        label: 'plant',
        sql_select: { ...db.connection, table: table.name, columns: ['*'], cursor: { columns: ['id'] } },
      },
    };
    await space.run(config);
    await db.run(`DELETE FROM ${table.name}`);
    await table.insert([1, 'new']);
    const { code, log } = await space.run(config);
    expect(code).toBe(1);
    const [, command] = /run: tiffin ([^"]+)/.exec(log)!;
    expect((await space.command(command.split(' ')).exited).code).toBe(0);
    expect((await space.run(config)).lines).toEqual(['{"id":1,"v":"new"}']);
  });
});

test('lint names each mistake in a SQL input, and no password', async () => {
  const select = { driver: 'sqlite', dsn: 'a.db', table: 't', columns: ['*'] };
  const poll = (item: object) => ({
    sql_poll: { driver: 'sqlite', dsn: 'a.db', items: [{ name: 'a', query: 'SELECT @EndTime', ...item }] },
  });
  const cases: [input: object, problem: string][] = [
    [{ sql_select: { ...select, driver: 'oracle' } }, 'the supported drivers are'],
    [{ sql_select: { ...select, driver: 'mysql', dsn: 'mysql://me:hunter2@host/db' } }, 'a mysql dsn looks like'],
    [{ sql_select: { ...select, driver: 'postgres', dsn: 'postgres://me:hunter2%@host/db' } }, 'not a valid URL'],
    [{ sql_select: { ...select, driver: 'postgres', dsn: 'postgres://me:12/hunter2@host' } }, 'not a valid URL'],
    [{ sql_select: { ...select, interval: '1s' } }, 'polling needs a cursor'],
    [{ sql_select: { ...select, suffix: 'LIMIT 1', cursor: { columns: ['id'] } } }, 'remove suffix'],
    [poll({}), 'needs a datetime field with reference: true'],
    [poll({ datetime_fields: [{ field: 'ts', type: 'string' }] }), 'needs a format'],
    [poll({ datetime_fields: [{ field: 'ts', timezone: 'Paris' }] }), 'unknown time zone Paris'],
  ];
  const files = Object.fromEntries(cases.map(([input], index) => [`${index}.yaml`, JSON.stringify({ input })]));
  const { code, log } = await workspace(files).command(['lint', ...Object.keys(files)]).exited;
  expect(code).toBe(1);
  cases.forEach(([, problem], index) => expect(log).toMatch(new RegExp(`${index}\\.yaml.*${problem}`)));
  expect(log).not.toContain('hunter2');
});
