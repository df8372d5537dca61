import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { startMosquitto } from '../support/servers/mosquitto.ts';
import { startPostgres } from '../support/servers/postgres.ts';
import { HOST, startServer } from '../support/servers/process.ts';
import { BINARY, eventually, freePort, workspace } from '../support/tiffin.ts';

const deployed = (name: string) => readFileSync(`deploy/${name}`, 'utf8');

async function startPrometheus(target: string) {
  const server = await startServer({
    prepare({ folder, port }) {
      const config = parse(deployed('prometheus.yaml'));
      config.global = { scrape_interval: '500ms', evaluation_interval: '500ms' };
      config.rule_files = [resolve('deploy/alerts.yaml')];
      config.scrape_configs[0].static_configs[0].targets = [target];
      writeFileSync(join(folder, 'prometheus.yaml'), stringify(config));
      return [
        'prometheus',
        '--config.file=prometheus.yaml',
        '--storage.tsdb.path=data',
        `--web.listen-address=${HOST}:${port}`,
      ];
    },
  });
  onTestFinished(server.remove);
  return async (query: string) => {
    const response = await fetch(`http://${HOST}:${server.port}/api/v1/query?${new URLSearchParams({ query })}`);
    return (await response.json()).data.result;
  };
}

it('promtool accepts the config and the rules, and each alert fires when it should', () => {
  expect(execFileSync('promtool', ['check', 'config', 'deploy/prometheus.yaml'], { encoding: 'utf8' })).toContain(
    '6 rules found',
  );
  const firing = (alert: string, series: Record<string, string>, count = 1) => ({
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: [
      {
        expr: `count(ALERTS{alertname="${alert}",alertstate="firing"}) or vector(0)`,
        eval_time: '80m',
        exp_samples: [{ labels: '{}', value: count }],
      },
    ],
  });
  const tests = [
    firing('TiffinDown', { 'up{job="tiffin"}': '0x90' }),
    firing('TiffinFailing', { 'health_trouble_since_timestamp_seconds{health="failing"}': '5x90' }),
    firing('TiffinFailing', { 'health_trouble_since_timestamp_seconds{health="degraded"}': '5x90' }, 0),
    firing('TiffinDegraded', { 'health_trouble_since_timestamp_seconds{health="degraded"}': '5x90' }),
    firing('TiffinBacklogGrowing', { buffer_backlog_messages: '0+9x90', buffer_oldest_age_seconds: '0+60x90' }),
    firing('TiffinBacklogGrowing', { buffer_backlog_messages: '900-9x90', buffer_oldest_age_seconds: '9000x90' }, 0),
    firing('TiffinBufferNearlyFull', { buffer_used_ratio: '0.95x90' }),
    firing('TiffinSourceStale', { input_received: '7x90' }),
    firing('TiffinSourceStale', { input_received: '7+1x90' }, 0),
  ];
  const folder = workspace({ 'tests.yaml': stringify({ rule_files: [resolve('deploy/alerts.yaml')], tests }) });
  expect(execFileSync('promtool', ['test', 'rules', folder.path('tests.yaml')], { encoding: 'utf8' })).toContain(
    'SUCCESS',
  );
});

it("the compose file's config delivers, and every query of the dashboard returns data", async () => {
  const [postgres, mosquitto, port] = await Promise.all([startPostgres(), startMosquitto(), freePort()]);
  onTestFinished(postgres.remove);
  onTestFinished(mosquitto.remove);
  await postgres.run('CREATE TABLE events (ts timestamptz, sensor text); INSERT INTO events VALUES (now(), null)');

  // The dashboard also has panels for polling and for processors, which that config does not use.
  const polling = `
input:
  sql_select: { driver: postgres, dsn: "${postgres.dsn}", table: events, columns: ['*'], interval: 1s, cursor: { columns: [ts] } }
  processors: [{ noop: {} }]
output: { drop: {} }`;
  const folder = workspace({
    'csv/readings.csv': deployed('csv/readings.csv'),
    's/plant.yaml': deployed('tiffin.yaml'),
    's/polling.yaml': polling,
  });
  const env = {
    CSV_FOLDER: 'csv',
    POSTGRES_HOST: HOST,
    POSTGRES_PORT: String(postgres.port),
    POSTGRES_PASSWORD: 'unused',
    MQTT_ADDRESS: `${HOST}:${mosquitto.port}`,
  };
  folder.command(['-s', `http.address=${HOST}:${port}`, 'streams', 's'], { env });
  const query = await startPrometheus(`${HOST}:${port}`);

  await eventually(async () => expect(await postgres.run('SELECT sensor FROM readings')).toHaveLength(2));
  const queries = JSON.parse(deployed('grafana/tiffin.json')).panels.flatMap((panel) =>
    panel.targets.map((target) => target.expr),
  );
  expect(queries.length).toBeGreaterThan(10);
  for (const expression of queries) {
    const filled = expression.replaceAll('$instance', '.*').replaceAll('$__rate_interval', '1m');
    await eventually(async () => expect(await query(filled), filled).not.toEqual([]));
  }

  await mosquitto.stop();
  appendFileSync(folder.path('csv/readings.csv'), 'oven,190\n');
  await eventually(async () => expect(await query('ALERTS{alertname="TiffinFailing",label="broker"}')).toHaveLength(1));
});

it('has a systemd unit that systemd accepts', () => {
  const space = workspace({ 'tiffin.service': deployed('tiffin.service').replace('=tiffin run', `=${BINARY} run`) });
  const { status, stderr } = spawnSync('systemd-analyze', ['verify', space.path('tiffin.service')], {
    encoding: 'utf8',
  });
  expect({ status, complaints: stderr.split('\n').filter((line) => line.includes('tiffin')) }).toEqual({
    status: 0,
    complaints: [],
  });
});
