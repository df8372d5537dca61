import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { mqttClient } from '../support/broker-clients.ts';
import { example, keepAppending } from '../support/readings.ts';
import { startMosquitto } from '../support/servers/mosquitto.ts';
import { eventually, workspace } from '../support/tiffin.ts';

const PACKED = [
  'input.csv_tail.batch_count=25',
  'buffer.sqlite.pre_processors=[{archive: {format: binary}}, {compress: {algorithm: snappy}}]',
  'buffer.sqlite.post_processors=[{decompress: {algorithm: snappy}}, {unarchive: {format: binary}}]',
];

test.each([
  ['as it is', []],
  ['with archive and compress around the buffer', PACKED],
])('the example job, %s, delivers every row through a broker restart and kills', async (_, overrides) => {
  const broker = await startMosquitto({ settings: ['set_tcp_nodelay true'] });
  onTestFinished(broker.remove);
  const { client, received } = await mqttClient(broker.url, { clientId: 'watcher', clean: false });
  await client.subscribeAsync('plant/#', { qos: 1 });

  const space = workspace();
  const options = { env: { MQTT_URL: broker.url }, args: overrides.flatMap((override) => ['-s', override]) };
  const start = () => space.start(example('csv-to-sql-and-mqtt.yaml'), options);
  const machine = keepAppending(space, 30);
  let tiffin = start();

  async function progress() {
    const before = received.length;
    await eventually(() => expect(received.length, tiffin.log()).toBeGreaterThan(before + 300));
  }
  async function killAndStart() {
    await tiffin.stop('SIGKILL');
    tiffin = start();
  }

  await progress();
  await killAndStart();
  await eventually(() => expect(tiffin.log()).toContain('is running'));
  await progress();
  // The table now gets ahead of the topics, and the rows in between are delivered to it again after the kill.
  await broker.stop();
  await eventually(() => expect(tiffin.log()).toContain('ECONNREFUSED'));
  await killAndStart();
  await broker.start();
  await progress();
  await broker.restart();
  await progress();
  const rows = machine.stop();

  const topics = () => new Map(received.map(({ topic, payload }) => [JSON.parse(payload.toString()).value, topic]));
  await eventually(() => expect(topics().size, tiffin.log()).toBe(rows));
  expect((await tiffin.stop()).code).toBe(0);
  expect([...topics()]).toEqual(Array.from({ length: rows }, (_, row) => [row, `plant/press-${row % 3}/temperature`]));

  const database = new DatabaseSync(space.path('readings.db'));
  onTestFinished(() => database.close());
  const table = database.prepare('SELECT value FROM readings ORDER BY rowid').all();
  expect(table.map(({ value }) => value)).toEqual(Array.from({ length: rows }, (_, row) => row));
});
