import { expect, onTestFinished, test } from 'vitest';
import { bufferSpace, range, TO_FILE } from '../support/buffer.ts';
import { startReady } from '../support/running.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { startRedis } from '../support/servers/redis.ts';
import { eventually } from '../support/tiffin.ts';

const ROWS = 20_000;

/** Each gives `site` to a message, from a server that keeps its data over a restart. */
const LOOK_UPS = {
  async 'sql_select in a branch'() {
    const server = await startPostgres();
    await server.run("CREATE TABLE sites AS SELECT 1 AS id, 'north' AS name");
    const query = { table: 'sites', columns: ['name'], where: 'id = ?', args_mapping: 'root = [1]' };
    const processors = [{ sql_select: { driver: 'postgres', dsn: server.dsn, ...query } }];
    return { server, pipeline: { processors: [{ branch: { processors, result_map: 'root.site = this.0.name' } }] } };
  },
  async 'a Redis cache in a mapping'() {
    const server = await startRedis();
    const mutation = 'let _ = cache_set("sites", "1", "north")\nroot.site = cache_get("sites", "1").string()';
    const redis = { url: server.url, retries: { max_elapsed_time: '1ms' } };
    return { server, pipeline: { processors: [{ mutation }] }, cache_resources: [{ label: 'sites', redis }] };
  },
};

test.each(Object.keys(LOOK_UPS))('a backlog waits for %s, and then arrives whole and in order', async (name) => {
  const { server, ...config } = await LOOK_UPS[name]();
  onTestFinished(() => server.remove());
  await server.stop();
  const space = bufferSpace();
  const tiffin = await startReady({ buffer: { sqlite: { path: 'buffer.db' } }, output: TO_FILE, ...config }, space);
  tiffin.child.stdin.write(
    range(ROWS)
      .map((n) => `{"n":${n}}\n`)
      .join(''),
  );
  await eventually(async () =>
    expect([await tiffin.status('/ready'), (await space.status()).messages]).toEqual([503, ROWS]),
  );
  expect(space.delivered()).toEqual([]);

  await server.start();
  await eventually(() => expect(space.delivered()).toHaveLength(ROWS), 90_000);
  expect(space.lines('out/rows.jsonl')).toEqual(range(ROWS).map((n) => `{"n":${n},"site":"north"}`));
  expect([await tiffin.status('/ready'), (await space.status()).dead_letters]).toEqual([200, 0]);
});

test('look-ups with large answers do not share a round trip', async () => {
  const server = await startPostgres();
  onTestFinished(() => server.remove());
  await server.run("CREATE VIEW plans AS SELECT repeat('x', 3000000) AS plan");
  const processors = [{ sql_select: { driver: 'postgres', dsn: server.dsn, table: 'plans', columns: ['plan'] } }];
  const space = bufferSpace({
    'rows.jsonl': range(300)
      .map((n) => `{"n":${n}}\n`)
      .join(''),
  });
  const pipeline = { processors: [{ branch: { processors, result_map: 'root.size = this.0.plan.length()' } }] };
  const { code, log } = await space.run(
    { input: { file: { paths: ['rows.jsonl'] } }, pipeline, output: TO_FILE },
    { env: { NODE_OPTIONS: '--max-old-space-size=100' } },
  );
  expect(code, log).toBe(0);
  expect(space.delivered()).toEqual(range(300));
});
