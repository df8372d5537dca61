/** Polling and writing through the real program, while the database misbehaves. */
import { expect, onTestFinished, test } from 'vitest';
import { eventually, freePort, scrape, workspace } from '../tiffin.ts';
import { range, sqlTime, type TestDatabase } from './databases.ts';

const ID_TO_FILE = { file: { path: 'out' }, processors: [{ mapping: 'root = this.id' }] };

function pollingInputs(db: TestDatabase, table: string, fields: object) {
  const query = `SELECT * FROM ${table} WHERE ts > @StartTime AND ts < @EndTime`;
  const item = { name: 'item', query, start_time: '2020-01-01', datetime_fields: [{ field: 'ts', reference: true }] };
  return {
    sql_select: { ...db.connection, table, columns: ['*'], cursor: { columns: ['ts'] }, ...fields },
    sql_poll: { ...db.connection, items: [item], ...fields },
  };
}

const KINDS = ['sql_select', 'sql_poll'] as const;

export function pollingOutages(db: TestDatabase) {
  test.each(KINDS)('%s times out on a locked table, shows it, and recovers', async (kind) => {
    const table = await db.table('id INTEGER, ts TIMESTAMP', [[1, sqlTime(Date.now() - 60_000)]]);
    const space = workspace();
    const port = await freePort();
    const ready = async () => (await fetch(`http://127.0.0.1:${port}/ready`)).status;
    const input = { [kind]: pollingInputs(db, table.name, { interval: '20ms', timeout: '500ms' })[kind] };
    const job = space.start({ http: { address: `127.0.0.1:${port}` }, input, output: ID_TO_FILE });
    await eventually(() => expect(space.lines('out')).toEqual(['1']));
    expect(await scrape(port, 'sql_rows_read')).toBe(1);
    expect(await scrape(port, 'sql_cursor_lag_seconds')).toBeGreaterThanOrEqual(60);

    const holder = await db.session();
    onTestFinished(async () => {
      await holder.close().catch(() => {});
    });
    const locks = {
      sqlite: ['BEGIN EXCLUSIVE'],
      postgres: ['BEGIN', `LOCK TABLE ${table.name}`],
      mysql: [`LOCK TABLES ${table.name} WRITE`],
    };
    for (const step of locks[db.driver]) await holder.run(step);
    const failed = async () => (await scrape(port, 'input_connection_failed')) ?? 0;
    const failedBefore = await failed();
    await eventually(async () => expect(await failed()).toBeGreaterThan(failedBefore));
    expect(await ready()).toBe(503);
    expect(job.log()).toMatch(/no progress for 0.5s|database is locked/);
    const releasedAt = Date.now();
    await holder.close();

    await table.insert([2, sqlTime(Date.now())]);
    await eventually(async () => {
      expect(space.lines('out')).toEqual(['1', '2']);
      expect(await ready()).toBe(200);
      expect(await scrape(port, 'sql_last_success_timestamp_seconds')).toBeGreaterThan(releasedAt / 1000);
    });
    expect((await job.stop()).code).toBe(0);
  });

  test('both inputs resume from the state file under another host zone', async () => {
    const table = await db.table('id INTEGER, ts TIMESTAMP', [[1, '2026-01-01 10:00:00.123456']]);
    const inputs = Object.entries(pollingInputs(db, table.name, {})).map(([kind, fields]) => ({ [kind]: fields }));
    const space = workspace();
    const config = { input: { broker: { inputs } }, output: ID_TO_FILE };
    await space.run(config, { env: { TZ: 'Asia/Tokyo' } });
    await table.insert([2, '2026-01-01 10:00:00.123457']);
    const { code, log } = await space.run(config, { env: { TZ: 'America/Los_Angeles' } });
    expect(code, log).toBe(0);
    expect(space.lines('out')).toEqual(['1', '1', '2', '2']);
  });
}

export function serverOutages(db: TestDatabase) {
  test('reads and writes every row across a crash of the server', async () => {
    const [source, copy] = [await db.table('id INTEGER PRIMARY KEY', [[1]]), await db.table('id INTEGER')];
    const job = workspace().start({
      input: {
        sql_select: {
          ...db.connection,
          table: source.name,
          columns: ['id'],
          interval: '20ms',
          cursor: { columns: ['id'] },
        },
      },
      output: { sql_insert: { ...db.connection, table: copy.name, columns: ['id'], args_mapping: 'root = [this.id]' } },
    });
    await eventually(async () => expect(await copy.rows()).toEqual([[1]]));
    await db.close();
    await db.server!.kill();
    await eventually(() => expect(job.log()).toContain('ECONNREFUSED'));
    await db.server!.start();
    await source.insert(...range(99, 2).map((id) => [id]));
    await eventually(async () => expect((await copy.rows('DISTINCT id')).flat()).toEqual(range(100)));
    expect((await job.stop()).code).toBe(0);
  });

  test('a one-shot read that loses its connection partway exits with 1', async () => {
    const table = await db.table(
      'id INTEGER',
      range(2000).map((id) => [id]),
    );
    const space = workspace();
    const query = `SELECT a.id, REPEAT('x', 1000) AS padding FROM ${table.name} a CROSS JOIN ${table.name} b`;
    const job = space.start({ input: { sql_raw: { ...db.connection, query } }, output: ID_TO_FILE });
    await eventually(() => expect(space.read('out')).not.toBe(''));
    if (db.driver === 'postgres') {
      await db.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'SELECT a.id%'");
    } else {
      const [[id]] = await db.run("SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT a.id%'");
      await db.run(`KILL ${id as number}`);
    }
    const { code, log } = await job.exited;
    expect(code).toBe(1);
    expect(log).toMatch(/the query failed after \d+ rows/);
  });
}

/** Gives the result of `query`, or the error, for each DSN. */
export async function tryDsns(driver: string, query: string, dsns: readonly string[], env?: Record<string, string>) {
  const attempt = (dsn: string) => ({
    branch: {
      processors: [{ sql_raw: { driver, dsn, query } }, { mapping: 'root = [error() | this.index(0)]' }, { catch: [] }],
      result_map: 'root = root.append(this.index(0))',
    },
  });
  const input = { generate: { count: 1, mapping: 'root = []' } };
  const config = { input, pipeline: { processors: dsns.map(attempt) }, output: { stdout: {} } };
  const { lines, log } = await workspace().run(config, { env });
  expect(lines, log).toHaveLength(1);
  return { results: JSON.parse(lines[0]), log };
}
