import { chownSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { query } from '../support/buffer.ts';
import { makeCertificates } from '../support/certificates.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { range, useDatabase } from '../support/sql/databases.ts';
import { tryDsns } from '../support/sql/outages.ts';
import { sqlSuite } from '../support/sql/suite.ts';
import { eventually, workspace } from '../support/tiffin.ts';

const db = useDatabase('postgres');
const example = (name: string) => readFileSync(new URL(`../../config-examples/${name}.yaml`, import.meta.url), 'utf8');

sqlSuite(db);

describe('PostgreSQL', () => {
  test('the example table-through-buffer delivers a table in order', async () => {
    await db.run("CREATE TABLE footable AS SELECT id, 'row ' || id AS name FROM generate_series(1, 2550) id");
    const space = workspace();
    const { code, log } = await space.run(example('table-through-buffer'), {
      env: { POSTGRES_DSN: db.connection.dsn },
    });
    expect(code, log).toBe(0);
    expect(space.lines('footable.jsonl')).toEqual(range(2550).map((id) => `{"id":${id},"name":"row ${id}"}`));
  });

  test('the example follow-table keeps its copy whole across a kill', async () => {
    await db.run('CREATE TABLE readings (id serial PRIMARY KEY, sensor text, value float8)');
    const space = workspace();
    for (const total of [6000, 12_000]) {
      await db.run("INSERT INTO readings (sensor, value) SELECT 'oven', 0.5 FROM generate_series(1, 6000)");
      const job = space.start(example('follow-table'), { env: { POSTGRES_DSN: db.connection.dsn } });
      const copied = () => query(space.path('copy.db'), 'SELECT COUNT(*) AS count, SUM(value) AS sum FROM readings');
      await eventually(() => expect(copied()).toEqual([{ count: total, sum: total / 2 }]));
      await job.stop('SIGKILL');
    }
  });

  test('uses COPY only where it does what INSERT does', async () => {
    const { name: target, rows } = await db.table('id INTEGER, statement TEXT DEFAULT current_query()');
    await db.run(`CREATE VIEW through_view AS SELECT id FROM ${target}`);
    await db.run('CREATE TABLE ruled (id INTEGER)');
    await db.run(`CREATE RULE divert AS ON INSERT TO ruled DO INSTEAD INSERT INTO ${target} VALUES (NEW.id)`);
    await db.run('CREATE TABLE numbered (id INTEGER GENERATED ALWAYS AS IDENTITY)');
    const into = (table: string) => ({
      sql_insert: { ...db.connection, table, columns: ['id'], args_mapping: 'root = [1]' },
    });
    const outputs = [into(target), into('through_view'), into('ruled'), { fallback: [into('numbered'), { drop: {} }] }];
    const input = { generate: { count: 20, batch_size: 20, interval: '', mapping: 'root = {}' } };
    await workspace().run({ input, output: { broker: { outputs } } });
    const verbs = (await rows('left(statement, 4)')).flat();
    expect(verbs).toEqual([...Array(20).fill('COPY'), ...Array(40).fill('INSE')]);
    expect(await db.run('SELECT id FROM ruled UNION SELECT id FROM numbered')).toEqual([]);
  });

  test('cancels a query that timed out, so that none pile up on the server', async () => {
    const sql_raw = { ...db.connection, query: 'SELECT pg_sleep(600)', timeout: '300ms' };
    const job = workspace().start({
      input: { generate: { interval: '1h', mapping: 'root = {}' } },
      pipeline: { processors: [{ sql_raw }, { catch: [] }] },
    });
    await eventually(() => expect(job.lines()).toHaveLength(1));
    const sleepers = () => db.run("SELECT pid FROM pg_stat_activity WHERE query LIKE 'SELECT pg_sleep%'");
    await eventually(async () => expect(await sleepers()).toEqual([]));
  });

  test('connects as each DSN asks, with TLS unless it says otherwise', async () => {
    const [ours, strangers] = [makeCertificates(), makeCertificates()];
    const secure = await startPostgres(({ folder, account }) => {
      const [key, rules] = [join(folder, 'server.key'), join(folder, 'rules')];
      writeFileSync(key, ours.server.key, { mode: 0o600 });
      chownSync(key, account.uid ?? -1, account.gid ?? -1);
      writeFileSync(rules, 'local all all trust\nhost all postgres all trust\nhost all all all scram-sha-256\n');
      return { ssl: 'on', ssl_cert_file: ours.server.certFile, ssl_key_file: key, hba_file: rules };
    });
    for (const each of [secure, ours, strangers]) onTestFinished(each.remove);
    await secure.run("CREATE USER reader PASSWORD 'p@ss/word 1'");
    const url = (options: string, port = secure.port, user = 'postgres') =>
      `postgres://${user}@127.0.0.1:${port}/postgres?${options}`;
    const [encrypted, plain] = [
      { ssl: true, zone: 'UTC' },
      { ssl: false, zone: 'UTC' },
    ];
    const cases = [
      [url(''), encrypted],
      [url('sslmode=disable&timezone=Europe/Paris'), { ssl: false, zone: 'Europe/Paris' }],
      [url(`sslmode=verify-full&sslrootcert=${ours.ca.certFile}`), encrypted],
      [url('sslmode=verify-full'), expect.stringContaining('certificate')],
      [url(`sslrootcert=${strangers.ca.certFile}`), expect.stringContaining('certificate')],
      [url('', db.server!.port), expect.stringContaining('add sslmode=disable')],
      [url('sslmode=prefer', db.server!.port), plain],
      [url('', secure.port, 'reader:p%40ss%2Fword%201'), encrypted],
      [url('', secure.port, 'reader:hunter2'), expect.stringContaining('password authentication failed')],
      [`host=127.0.0.1 port=${secure.port} user=reader password='p@ss/word 1' dbname=postgres`, encrypted],
      [`host=${secure.folder} port=${secure.port} user=postgres`, plain],
    ];
    const ask = "SELECT ssl, current_setting('timezone') AS zone FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    const { results, log } = await tryDsns(
      'postgres',
      ask,
      cases.map(([dsn]) => dsn),
    );
    expect(results).toEqual(cases.map(([, result]) => result));
    expect(log).not.toContain('hunter2');
  });
});
