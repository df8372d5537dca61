import { describe, expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../support/certificates.ts';
import { startMariadb } from '../support/servers/mariadb.ts';
import { range, useDatabase } from '../support/sql/databases.ts';
import { tryDsns } from '../support/sql/outages.ts';
import { sqlSuite } from '../support/sql/suite.ts';
import { workspace } from '../support/tiffin.ts';

const db = useDatabase('mysql');

sqlSuite(db);

/** For the sessions that begin during this test. */
async function setGlobal(variable: string, value: string) {
  await db.run(`SET GLOBAL ${variable} = ${value}`);
  onTestFinished(async () => {
    await db.run(`SET GLOBAL ${variable} = DEFAULT`);
  });
}

describe('MySQL', () => {
  test('leaves few prepared statements on the server, whose limit all clients share', async () => {
    const { name } = await db.table('id INTEGER');
    const held = 'SELECT VARIABLE_VALUE AS held FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = ?';
    const { lines, log } = await workspace().run({
      input: { generate: { count: 200, interval: '', mapping: 'root = {}' } },
      pipeline: {
        threads: 1,
        processors: [
          { sql_insert: { ...db.connection, table: name, columns: ['id'], args_mapping: 'root = [1]' } },
          { sql_raw: { ...db.connection, query: held, args_mapping: 'root = ["PREPARED_STMT_COUNT"]' } },
        ],
      },
    });
    expect(Number(JSON.parse(lines.at(-1))[0].held), log).toBeLessThan(10);
  });

  test('reads a row with a zero date under a cursor, and warns of nothing', async () => {
    const { name } = await db.table('id INTEGER PRIMARY KEY, ts DATETIME NOT NULL');
    await db.run(`INSERT IGNORE INTO ${name} VALUES (1, '0000-00-00'), (2, '2024-03-05 06:00')`);
    const sql_select = { ...db.connection, table: name, columns: ['*'], cursor: { columns: ['ts', 'id'] } };
    const { lines, log } = await workspace().run({ input: { sql_select } });
    expect([lines.map((line) => JSON.parse(line).id), log]).toEqual([[1, 2], expect.not.stringContaining('warn')]);
  });

  test('reads times and sets variables as the DSN asks', async () => {
    const query = "SELECT CAST('2024-03-05 06:07:08.12' AS DATETIME(3)) AS time, @@time_zone AS zone";
    const options = ['?parseTime=true', "?parseTime=True&loc=Europe%2FParis&charset=utf8&time_zone='%2B01:00'"];
    const { results } = await tryDsns(
      'mysql',
      query,
      options.map((option) => db.connection.dsn + option),
    );
    expect(results).toEqual([
      { time: '2024-03-05T06:07:08.12Z', zone: '+00:00' },
      { time: '2024-03-05T06:07:08.12+01:00', zone: '+01:00' },
    ]);
  });

  test('splits statements below max_allowed_packet, and refuses a row above it', async () => {
    const table = await db.table('v LONGTEXT');
    const sizes = [...Array(8).fill(900_000), 5_000_000, 3_000_000];
    const space = workspace({ in: sizes.map((size) => `${'x'.repeat(size)}\n`).join('') });
    const insert = { ...db.connection, table: table.name, columns: ['v'], args_mapping: 'root = [content().string()]' };
    const { lines } = await space.run({
      input: { file: { paths: ['in'], scanner: { lines: { max_buffer_size: 6_000_000 } } } },
      output: {
        fallback: [
          { sql_insert: { ...insert, batching: { count: sizes.length } } },
          { stdout: {}, processors: [{ mapping: 'root = @fallback_error' }] },
        ],
      },
    });
    expect(lines).toEqual([expect.stringContaining('max_allowed_packet')]);
    expect((await table.rows('LENGTH(v)')).flat()).toEqual([...sizes.slice(0, 8), 3_000_000]);
  });

  test.each([
    ['sql_insert', 'MyISAM', 'STRICT_TRANS_TABLES'],
    ['sql_raw', 'MyISAM', 'STRICT_TRANS_TABLES'],
    ['sql_insert', 'InnoDB', ''],
  ])('%s into %s under sql_mode "%s" refuses what does not fit, and repeats nothing', async (kind, engine, mode) => {
    await setGlobal('sql_mode', `'${mode}'`);
    const table = await db.table('id INTEGER, v VARCHAR(4), n TINYINT NOT NULL');
    await db.run(`ALTER TABLE ${table.name} ENGINE = ${engine}`);
    const good = range(20).map((id) => [id, 'fits', id]);
    const bad = ['[21,"too long",0]', '[22,"a",999]', '[23,"a",null]'];
    const rows = good.map((row) => JSON.stringify(row)).toSpliced(10, 0, ...bad);
    const target =
      kind === 'sql_raw'
        ? { query: `INSERT INTO ${table.name} VALUES (?, ?, ?)` }
        : { table: `test.\`${table.name}\``, columns: ['id', 'v', 'n'] };
    const output = { [kind]: { ...db.connection, ...target, args_mapping: 'root = this' } };
    const { lines, log } = await workspace({ in: rows.join('\n') }).run({
      input: { file: { paths: ['in'] } },
      output: { fallback: [output, { stdout: {} }] },
    });
    expect(lines, log).toEqual(bad);
    expect(await table.rows()).toEqual(good);
  });

  test('reads whole results from a server that is set to cut them', async () => {
    await setGlobal('sql_select_limit', '2');
    await setGlobal('group_concat_max_len', '4');
    const query = 'SELECT seq, (SELECT GROUP_CONCAT(seq) FROM seq_1_to_3) AS list FROM seq_1_to_3';
    const { lines } = await workspace().run({ input: { sql_raw: { ...db.connection, query } } });
    expect(lines).toEqual(range(3).map((seq) => JSON.stringify({ list: '1,2,3', seq })));
  });

  test('reads every digit of a FLOAT, whatever comments and strings the query has', async () => {
    const { name } = await db.table('v FLOAT', [[1234567.5]]);
    const query = `-- a note\nSELECT v FROM ${name} WHERE ';' <> ''`;
    const { lines } = await workspace().run({ input: { sql_raw: { ...db.connection, query } } });
    expect(lines).toEqual(['{"v":1234567.5}']);
  });

  test("tls=true checks the certificate against the DSN's address", async () => {
    const certificates = makeCertificates();
    const { certFile, keyFile } = certificates.server;
    const addresses = '--bind-address=127.0.0.1,127.0.0.2';
    const secure = await startMariadb(() => [`--ssl-cert=${certFile}`, `--ssl-key=${keyFile}`, addresses]);
    for (const each of [secure, certificates]) onTestFinished(each.remove);
    const dsns = ['127.0.0.1', 'localhost', '127.0.0.2'].map((host) => `root@tcp(${host}:${secure.port})/?tls=true`);
    const env = { NODE_EXTRA_CA_CERTS: certificates.ca.certFile };
    const { results } = await tryDsns('mysql', 'SELECT 1 AS ok', dsns, env);
    expect(results).toEqual([{ ok: 1 }, { ok: 1 }, expect.stringContaining("127.0.0.2 is not in the cert's list")]);
  });

  test('connects as each DSN asks, with TLS only if it says so', async () => {
    const certificates = makeCertificates();
    const { certFile, keyFile } = certificates.server;
    const secure = await startMariadb(() => [`--ssl-cert=${certFile}`, `--ssl-key=${keyFile}`]);
    for (const each of [secure, certificates]) onTestFinished(each.remove);
    await secure.run("CREATE USER reader@localhost IDENTIFIED BY 'p@ss/w:rd?'");
    const ask =
      "SELECT variable_value <> '' AS tls FROM information_schema.session_status WHERE variable_name = 'Ssl_cipher'";
    const cases = [
      [secure.dsn, { tls: 0 }],
      [`${secure.dsn}?tls=skip-verify`, { tls: 1 }],
      [`${secure.dsn}?tls=preferred`, { tls: 1 }],
      [`${secure.dsn}?tls=true`, expect.stringContaining('certificate')],
      [`${db.connection.dsn}?tls=preferred`, { tls: 0 }],
      [`${db.connection.dsn}?tls=skip-verify`, expect.stringContaining('secure connection')],
      [`reader:p@ss/w:rd?@unix(${secure.folder}/mysql.sock)/`, { tls: 0 }],
      [`reader:hunter2@tcp(127.0.0.1:${secure.port})/`, expect.stringContaining('Access denied')],
    ];
    const { results, log } = await tryDsns(
      'mysql',
      ask,
      cases.map(([dsn]) => dsn),
    );
    expect(results).toEqual(cases.map(([, result]) => result));
    expect(log).not.toContain('hunter2');
  });
});
