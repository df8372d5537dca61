/** Telling a long statement from a silent link. */
import { describe, expect } from 'vitest';
import { bufferSpace } from '../support/buffer.ts';
import { concurrentTest as test, onTestFinished } from '../support/cleanup.ts';
import { idOf } from '../support/conformance/load.ts';
import { padded } from '../support/faults/account.ts';
import { clocks, slowLink, SPEED, within } from '../support/faults/time.ts';
import { numbered } from '../support/messages.ts';
import { relayTo } from '../support/relay.ts';
import { startReady } from '../support/running.ts';
import { startPgBouncer } from '../support/servers/pgbouncer.ts';
import { faultServer, insertInto } from '../support/sql/fault-rigs.ts';

const [postgres, mariadb] = await Promise.all([faultServer('postgres'), faultServer('mysql')]);

const LONG_SECONDS = 32 / SPEED;

async function writing(connection: { driver: string; dsn: string }, table: string) {
  const space = bufferSpace();
  const output = { sql_raw: { ...connection, ...insertInto(table, connection) } };
  const config = { input: { stdin: {} }, buffer: { sqlite: { path: 'buffer.db' } }, output };
  const tiffin = await startReady(config, space, clocks(space.path('clock')));
  return { ...tiffin, send: (ids: string[]) => tiffin.child.stdin.write(`${ids.join('\n')}\n`) };
}

async function pooled(settings: object = {}, database = 'postgres') {
  const pooler = await startPgBouncer(postgres.server, { pool_mode: 'transaction', ...settings });
  onTestFinished(pooler.remove);
  const relay = await relayTo(pooler.port);
  return {
    relay,
    connection: { driver: 'postgres', dsn: `postgres://postgres@${relay.address}/${database}?sslmode=disable` },
  };
}

/** Makes the row with this payload take so long to insert. */
async function slowDown({ driver, run }: typeof postgres, table: string, payload: string, seconds: number) {
  const wait = `SELECT ${driver === 'postgres' ? 'pg_sleep' : 'SLEEP'}(${seconds})`;
  if (driver === 'mysql')
    return run(
      `CREATE TRIGGER ${table} BEFORE INSERT ON ${table} FOR EACH ROW IF NEW.payload = '${payload}' THEN DO (${wait}); END IF`,
    );
  await run(`CREATE FUNCTION ${table}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM (${wait}); RETURN NEW; END $$;
    CREATE TRIGGER slow BEFORE INSERT ON ${table} FOR EACH ROW WHEN (NEW.payload = '${payload}') EXECUTE FUNCTION ${table}()`);
}

describe('a long statement is left alone', () => {
  /** Each gives the server, and changes how Tiffin connects to it. */
  const WAYS = {
    'on PostgreSQL': [postgres, async (dsn: string) => dsn],
    'behind PgBouncer': [postgres, async () => (await pooled()).connection.dsn],
    'behind a pooler that has no session to spare': [
      postgres,
      async () => (await pooled({ default_pool_size: 1 })).connection.dsn,
    ],
    'where a second connection is refused': [
      postgres,
      (dsn: string) =>
        postgres
          .run('CREATE USER single CONNECTION LIMIT 1 IN ROLE pg_write_all_data')
          .then(() => dsn.replace('postgres@', 'single@')),
    ],
    "on MariaDB, in another user's trigger, which hides the session": [
      mariadb,
      async (dsn: string) => {
        await mariadb.run("GRANT INSERT ON test.* TO plain@'127.0.0.1' IDENTIFIED BY 'secret'");
        return dsn.replace('root@', 'plain:secret@');
      },
    ],
  } as const;

  for (const [way, [server, dsnFor]] of Object.entries(WAYS)) {
    test(way, async () => {
      const { table, connection, arrived } = await server.newTable();
      await slowDown(server, table, 'slow', LONG_SECONDS);
      const tiffin = await writing({ ...connection, dsn: await dsnFor(connection.dsn) }, table);
      tiffin.send(['slow']);
      await within(60, async () => expect(await arrived(), tiffin.log()).toEqual(['slow']));
      expect(tiffin.log()).not.toContain('Cannot');
    });
  }

  test('in the end, where no second connection ever gets through', async () => {
    const { table, connection, relay, arrived } = await postgres.newTable();
    await slowDown(postgres, table, 'slow', 20 / SPEED);
    const tiffin = await writing(connection, table);
    relay.refuse();
    tiffin.send(['slow']);
    await within(30, () => expect(tiffin.log()).toContain('a new connection gets no answer'));
    relay.open();
    const isRunning = `SELECT 1 FROM pg_stat_activity WHERE query LIKE 'INSERT INTO ${table}%' AND query_start > now() - interval '${10 / SPEED} s'`;
    await within(30, async () => expect(await postgres.run(isRunning)).toHaveLength(1));
    relay.refuse();
    await within(60, async () => expect(await arrived(), tiffin.log()).toEqual(['slow']));
  });

  test('by a read with no timeout, though no second connection gets through', async () => {
    const { connection, relay } = await postgres.newTable();
    const space = bufferSpace();
    const query = `SELECT 1 AS patient FROM pg_sleep(${LONG_SECONDS})`;
    const job = space.start({ input: { sql_raw: { ...connection, query } } }, { env: clocks(space.path('clock')) });
    await within(30, async () =>
      expect(await postgres.run(`SELECT 1 FROM pg_stat_activity WHERE query = '${query}'`)).toHaveLength(1),
    );
    relay.refuse();
    expect(await job.exited).toMatchObject({
      code: 0,
      lines: ['{"patient":1}'],
      log: expect.not.stringContaining('Cannot'),
    });
  });
});

describe('a link that goes silent, while new connections work, is given up', () => {
  for (const server of [postgres, mariadb]) {
    test(`and the locks of its session are freed, on ${server.driver}`, async () => {
      const { table, connection, relay, arrived } = await server.newTable(
        `UNIQUE (payload${server === mariadb ? '(20)' : ''})`,
      );
      const tiffin = await writing(connection, table);
      // The first rows are stored, and hold their keys, long before the last can have arrived.
      const ids = numbered(20);
      relay.slowDown({ ...slowLink(), bytesPerSecond: 500 * SPEED });
      tiffin.send(ids.map((id) => padded(id, 1000)));
      const holding =
        server === postgres
          ? `SELECT 1 FROM pg_stat_activity WHERE query LIKE 'INSERT INTO ${table}%' AND backend_xid IS NOT NULL`
          : 'SELECT 1 FROM information_schema.innodb_trx WHERE trx_rows_modified > 0 AND trx_query IS NULL';
      await within(30, async () => expect(await server.run(holding)).not.toEqual([]));
      relay.silence();
      relay.slowDown(slowLink());
      relay.open();
      await within(30, () => expect(tiffin.log()).toContain('the server is not at work'));
      await within(30, async () => expect((await arrived()).map(idOf), tiffin.log()).toEqual(ids));
    });
  }

  test('behind PgBouncer', async () => {
    await postgres.run('CREATE DATABASE quiet');
    await postgres.server.run('CREATE TABLE t (payload text)', 'quiet');
    const { connection, relay } = await pooled({}, 'quiet');
    const tiffin = await writing(connection, 't');
    relay.silence();
    relay.open();
    tiffin.send(['m0']);
    await within(30, () => expect(tiffin.log()).toContain('the server is not at work'));
    await within(10, async () => expect(await postgres.server.run('TABLE t', 'quiet')).toEqual([{ payload: 'm0' }]));
  });
});
