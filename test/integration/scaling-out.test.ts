import { expect, onTestFinished, test } from 'vitest';
import { natsClient } from '../support/broker-clients.ts';
import { example, keepAppending } from '../support/readings.ts';
import { startNatsCluster } from '../support/servers/nats.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { eventually, workspace } from '../support/tiffin.ts';

test('two edges and three workers put every row in the table once, though a worker, an edge and the leader are killed', async () => {
  const [cluster, postgres] = await Promise.all([startNatsCluster(), startPostgres()]);
  onTestFinished(cluster.remove);
  onTestFinished(postgres.remove);
  await postgres.run(/CREATE TABLE.*?;/s.exec(example('worker.yaml'))![0].replaceAll('#', ''));
  const { manager } = await natsClient(cluster.urls);
  await eventually(
    () =>
      manager.streams.add({
        name: 'readings',
        subjects: ['readings.>'],
        num_replicas: 3,
        retention: 'workqueue',
        discard: 'new',
      }),
    60_000,
  );

  const env = { NATS_URLS: cluster.urls.join(), POSTGRES_DSN: postgres.dsn, ACK_WAIT: '2s' };
  const edges = ['north', 'south'].map((site) => {
    const space = workspace();
    const start = () => space.start(example('edge.yaml'), { env: { ...env, SITE: site } });
    return { site, start, tiffin: start(), machine: keepAppending(space, 20) };
  });
  const workers = [0, 1, 2].map(() => workspace().start(example('worker.yaml'), { env }));
  const logs = () => [...edges.map(({ tiffin }) => tiffin), ...workers].map((each) => each.log()).join('\n');

  const totals = () =>
    postgres.run(
      'SELECT site, count(*)::int AS rows, count(DISTINCT value)::int AS values, max(value) AS last FROM readings GROUP BY site ORDER BY site',
    );
  async function progress() {
    const before = await totals();
    await eventually(async () => {
      const now = await totals();
      for (const index of [0, 1])
        expect(now[index]?.rows ?? 0, logs()).toBeGreaterThan((before[index]?.rows ?? 0) + 500);
    }, 60_000);
  }

  await progress();
  await workers[0].stop('SIGKILL');
  await progress();
  await edges[0].tiffin.stop('SIGKILL');
  edges[0].tiffin = edges[0].start();
  await progress();
  const leader = (await manager.streams.info('readings')).cluster!.leader;
  await cluster.nodes.find(({ name }) => name === leader)!.kill();
  await eventually(async () => {
    const { cluster: now } = await manager.streams.info('readings');
    expect(now!.leader ?? leader).not.toBe(leader);
  }, 60_000);
  await progress();

  const written = edges.map(({ site, machine }) => ({ site, rows: machine.stop() }));
  const expected = written.map(({ site, rows }) => ({ site, rows, values: rows, last: rows - 1 }));
  await eventually(async () => expect(await totals(), logs()).toEqual(expected), 90_000);
  // The stream has dropped what the edges sent twice.
  const { state } = await eventually(() => manager.streams.info('readings'));
  expect(state.last_seq).toBe(written[0].rows + written[1].rows);
});
