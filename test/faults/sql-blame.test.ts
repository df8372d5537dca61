/** Telling a bad row from a broken table, for each way in which a database turns a row down. */
import { describe, expect } from 'vitest';
import { uniqueName } from '../support/broker-clients.ts';
import { bufferSpace, query, range } from '../support/buffer.ts';
import { concurrentTest as test } from '../support/cleanup.ts';
import { clocks, IS_REAL_TIME, pass, within } from '../support/faults/time.ts';
import { startReady } from '../support/running.ts';
import { faultServer, type FaultServer } from '../support/sql/fault-rigs.ts';

const [postgres, mariadb] = await Promise.all([faultServer('postgres'), faultServer('mysql')]);
await postgres.run('CREATE USER writer; GRANT pg_read_all_data, pg_write_all_data TO writer; CREATE EXTENSION ltree');

/** Either is more than the engine holds while it looks for a good row. */
const MANY = IS_REAL_TIME ? 100_000 : 35_000;

/** A table `$` with the columns `id` and `v`, and a Tiffin that can be started to write to it. */
async function tableOn({ driver, server, run }: FaultServer, ...definition: string[]) {
  const table = uniqueName();
  const sql = async (...statements: string[]) => {
    for (const statement of statements) await run(statement.replace(/(?<!\$)\$(?!\$)/g, table));
  };
  await sql(...definition);
  const space = bufferSpace();
  const dsn = server.dsn.replace('postgres@', 'writer@');
  const sql_insert = { driver, dsn, table, columns: ['id', 'v'], args_mapping: 'root = this' };
  const config = {
    input: { stdin: { max_buffer: 1e6 } },
    buffer: { sqlite: { path: 'buffer.db' } },
    output: { sql_insert },
  };
  const count = async () => Number((await run(`SELECT count(*) AS count FROM ${table}`))[0].count);

  async function start() {
    const tiffin = await startReady(config, space, clocks(space.path('clock')));
    const setAside = () => tiffin.metric('buffer_messages_set_aside');
    return {
      ...tiffin,
      setAside,
      send: (rows: unknown[][]) => tiffin.child.stdin.write(rows.map((row) => `${JSON.stringify(row)}\n`).join('')),
      expectAccount: (stored: number, letters: number, seconds = 60) =>
        within(seconds, async () =>
          expect([await count(), await setAside(), await tiffin.status('/ready')], tiffin.log()).toEqual([
            stored,
            letters,
            200,
          ]),
        ),
    };
  }
  const ids = async () => (await run(`SELECT id FROM ${table} ORDER BY n`)).map(({ id }) => id);
  return { sql, start, ids, space, sql_insert };
}

const rowsOf = (ids: number[], value = '1') => ids.map((id) => [id, value]);
const plain = (type = 'text') => `CREATE TABLE $ (n serial, id int PRIMARY KEY, v ${type})`;
const BY_ID = [
  'CREATE TABLE $ (n serial, id int, v text) PARTITION BY RANGE (id)',
  'CREATE TABLE $_low PARTITION OF $ FOR VALUES FROM (0) TO (10)',
];
const RAISING = (condition: string, code: string) => [
  `CREATE FUNCTION $() RETURNS trigger LANGUAGE plpgsql AS
   $$ BEGIN IF ${condition} THEN RAISE 'no' USING ERRCODE = '${code}'; END IF; RETURN NEW; END $$`,
  'CREATE TRIGGER picky BEFORE INSERT ON $ FOR EACH ROW EXECUTE FUNCTION $()',
];

/** The server, the table, what breaks it for every row from id 10 on, and the repair. */
const BROKEN: Record<string, [FaultServer, string[], string[], string[]]> = {
  'a trigger that refuses everything': [postgres, [plain()], RAISING('true', 'P0001'), ['DROP TRIGGER picky ON $']],
  'a CHECK that refuses everything': [
    postgres,
    [plain()],
    ['ALTER TABLE $ ADD CONSTRAINT never CHECK (false) NOT VALID'],
    ['ALTER TABLE $ DROP CONSTRAINT never'],
  ],
  'a missing partition': [postgres, BY_ID, [], ['CREATE TABLE $_rest PARTITION OF $ DEFAULT']],
  'a new NOT NULL column': [
    postgres,
    [plain()],
    ['ALTER TABLE $ ADD site int NOT NULL DEFAULT 0; ALTER TABLE $ ALTER site DROP DEFAULT'],
    ['ALTER TABLE $ ALTER site SET DEFAULT 0'],
  ],
  'a spent sequence': [
    postgres,
    [plain()],
    ['ALTER SEQUENCE $_n_seq MAXVALUE 2', "SELECT setval('$_n_seq', 2)"],
    ['ALTER SEQUENCE $_n_seq NO MAXVALUE'],
  ],
  'row security with no policy': [
    postgres,
    [plain()],
    ['ALTER TABLE $ ENABLE ROW LEVEL SECURITY'],
    ['CREATE POLICY anyone ON $ USING (true)'],
  ],
  'a missing partition on MariaDB': [
    mariadb,
    [
      'CREATE TABLE $ (n int AUTO_INCREMENT, id int, v text, KEY (n)) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (10))',
    ],
    [],
    ['ALTER TABLE $ ADD PARTITION (PARTITION rest VALUES LESS THAN MAXVALUE)'],
  ],
  'a new NOT NULL column on MariaDB': [
    mariadb,
    [plain()],
    ['ALTER TABLE $ ADD site int NOT NULL'],
    ['ALTER TABLE $ ALTER site SET DEFAULT 0'],
  ],
  'a spent AUTO_INCREMENT on MariaDB': [
    mariadb,
    ['CREATE TABLE $ (n tinyint AUTO_INCREMENT PRIMARY KEY, id int, v text)'],
    ['ALTER TABLE $ AUTO_INCREMENT = 128'],
    ['ALTER TABLE $ MODIFY n int AUTO_INCREMENT'],
  ],
};

const SITUATIONS = [
  { isBacklog: true, isFresh: true },
  { isBacklog: false, isFresh: false },
  { isBacklog: true, isFresh: false },
  { isBacklog: false, isFresh: true },
];

describe('a broken table is an outage that ends with the repair', () => {
  Object.entries(BROKEN).forEach(([fault, [server, definition, damage, repair]], place) => {
    for (const { isBacklog, isFresh } of IS_REAL_TIME ? SITUATIONS : [SITUATIONS[place % SITUATIONS.length]]) {
      const situation = `${isBacklog ? 'a backlog' : 'a trickle'}, ${isFresh ? 'from a fresh start' : 'in mid-run'}`;
      test(`${fault}: ${situation}`, async () => {
        const { sql, start, ids } = await tableOn(server, ...definition);
        if (isFresh) await sql("INSERT INTO $ (id, v) VALUES (1, '1')", ...damage);
        const tiffin = await start();
        if (!isFresh) {
          tiffin.send(rowsOf([1]));
          await tiffin.expectAccount(1, 0);
          await sql(...damage);
        }
        const waiting = range(isBacklog ? MANY : 8, 10);
        for (const some of isBacklog ? [waiting] : waiting.map((id) => [id])) {
          tiffin.send(rowsOf(some));
          await pass(1);
        }
        await within(30, async () => expect(await tiffin.metric('buffer_backlog_messages')).toBe(waiting.length));
        await pass(IS_REAL_TIME ? 40 : 8);
        await within(10, async () => expect(await tiffin.status('/ready'), tiffin.log()).toBe(503));
        const failedWrites = await tiffin.metric('output_error');
        if (IS_REAL_TIME) console.log(`${fault}, ${situation}: ${failedWrites} failed writes`);
        expect(failedWrites).toBeLessThan(100);

        await sql(...repair);
        await tiffin.expectAccount(1 + waiting.length, 0);
        expect(await ids()).toEqual([1, ...waiting]);
      });
    }
  });
});

/** The server, the table, and a row that it refuses. */
const BAD_ROWS: Record<string, [FaultServer, string[], unknown[]]> = {
  'a bad tsvector': [postgres, [plain('tsvector')], [0, "'open"]],
  'a bad ltree': [postgres, [plain('ltree')], [0, 'a..b']],
  'JSON that is too deep': [postgres, [plain('jsonb')], [0, '['.repeat(100_000) + ']'.repeat(100_000)]],
  "a trigger's own ERRCODE": [postgres, [plain(), ...RAISING('NEW.id = 0', '42P01')], [0, '1']],
  'no partition': [postgres, BY_ID, [99, '1']],
  "a trigger's own SIGNAL on MariaDB": [
    mariadb,
    [plain(), "CREATE TRIGGER $ BEFORE INSERT ON $ FOR EACH ROW IF NEW.id = 0 THEN SIGNAL SQLSTATE 'HY000'; END IF"],
    [0, '1'],
  ],
};

describe('a bad row is a dead letter', () => {
  for (const [fault, [server, definition, bad]] of Object.entries(BAD_ROWS)) {
    test(fault, async () => {
      const { start, ids } = await tableOn(server, ...definition);
      const tiffin = await start();
      tiffin.send([...rowsOf(range(4)), bad, ...rowsOf(range(4, 5))]);
      await tiffin.expectAccount(8, 1);
      expect(await ids()).toEqual(range(8));
      // Where the server blames the values, no later row is needed.
      if (fault === 'no partition') return;
      tiffin.send([bad]);
      await tiffin.expectAccount(8, 2);
    });
  }

  test('a deferred constraint, which a rehearsal must check too', async () => {
    const { start, ids } = await tableOn(postgres, plain('int REFERENCES $ (id) INITIALLY DEFERRED'));
    const tiffin = await start();
    tiffin.send([[1, 1], ...rowsOf(range(30, 10), '999'), [2, 1]]);
    await tiffin.expectAccount(2, 30);
    expect(await ids()).toEqual([1, 2]);
  });

  test('a deferred foreign key of SQLite', async () => {
    const space = bufferSpace();
    const init_statement = `CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY, v int REFERENCES t (id) DEFERRABLE INITIALLY DEFERRED)`;
    const sql_raw = {
      driver: 'sqlite',
      dsn: 'file:out.db?_pragma=foreign_keys(1)',
      init_statement,
      query: 'INSERT INTO t VALUES (?, ?)',
      args_mapping: 'root = this',
    };
    const stdin = [[1, 1], ...rowsOf(range(30, 10), '999'), [2, 1]].map((row) => JSON.stringify(row)).join('\n');
    await space.run(
      { input: { stdin: {} }, buffer: { sqlite: { path: 'buffer.db' } }, output: { sql_raw } },
      { stdin },
    );
    expect(query(space.path('out.db'), 'SELECT id FROM t')).toEqual([{ id: 1 }, { id: 2 }]);
    expect((await space.status()).dead_letters).toBe(30);
  });

  /** Each writes the row that a message holds, and passes the message on. */
  const WRITERS = {
    sql_insert: (sql_insert) => ({ pipeline: { processors: [{ sql_insert }] } }),
    sql_raw: ({ driver, dsn, table, args_mapping }) => ({
      pipeline: {
        processors: [
          {
            sql_raw: {
              driver,
              dsn,
              args_mapping,
              query: `INSERT INTO ${table} (id, v) VALUES ($1, $2)`,
              exec_only: true,
            },
          },
        ],
      },
    }),
    cache: ({ driver, dsn, table }) => ({
      pipeline: { processors: [{ cache: { resource: 'rows', operator: 'add', key: '${! this.0 }', value: '1' } }] },
      cache_resources: [{ label: 'rows', sql: { driver, dsn, table, key_column: 'id', value_column: 'v' } }],
    }),
  };
  for (const [name, configFor] of Object.entries(WRITERS)) {
    test(`no partition, in the processor ${name}`, async () => {
      const { space, sql_insert, ids } = await tableOn(postgres, ...BY_ID);
      const config = { input: { stdin: {} }, buffer: { sqlite: { path: 'buffer.db' } }, ...configFor(sql_insert) };
      const { lines, log } = await space.run(config, {
        stdin: '[1,1]\n[99,1]\n[2,1]',
        env: clocks(space.path('clock')),
      });
      expect([lines, await ids(), (await space.status()).dead_letters], log).toEqual([['[1,1]', '[2,1]'], [1, 2], 1]);
    });
  }

  if (!IS_REAL_TIME) return;
  for (const server of [postgres, mariadb]) {
    test(`a very long run of them holds up no good row on ${server.driver}`, async () => {
      const { start, ids } = await tableOn(server, plain('int'));
      const tiffin = await start();
      const began = performance.now();
      tiffin.send([[1, 1], ...rowsOf(range(MANY, 10), 'none'), [2, 1]]);
      await tiffin.expectAccount(2, MANY, 900);
      console.log(`${MANY} bad rows on ${server.driver}: ${Math.round((performance.now() - began) / 1000)} s`);
      expect(await ids()).toEqual([1, 2]);
    });
  }
});
