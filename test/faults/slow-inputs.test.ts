/** What only some inputs meet, and so is not among the cases that all go through. */
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, expect } from 'vitest';
import { WebSocketServer, type ServerOptions, type WebSocket } from 'ws';
import { natsClient } from '../support/broker-clients.ts';
import { concurrentTest, onTestFinished } from '../support/cleanup.ts';
import { heavyPayloads, HEAVY } from '../support/conformance/load.ts';
import { padded } from '../support/faults/account.ts';
import { NOTING_OUTPUT } from '../support/faults/inputs.ts';
import { jetStreamSource, mqttSource, redisListSource } from '../support/faults/sources.ts';
import { clocks, pass, slowLink, within } from '../support/faults/time.ts';
import { relayed } from '../support/faults/web.ts';
import { numbered } from '../support/messages.ts';
import { startReady } from '../support/running.ts';
import { startMosquitto } from '../support/servers/mosquitto.ts';
import { startNats } from '../support/servers/nats.ts';
import { freePort, HOST } from '../support/servers/process.ts';
import { startRedis } from '../support/servers/redis.ts';
import { workspace } from '../support/tiffin.ts';

const servers = await Promise.all([startMosquitto(), startNats(), startRedis()]);
afterAll(() => Promise.all(servers.map((server) => server.remove())));
const [mosquitto, nats, redis] = servers;

async function reading(input: object, more: object = {}) {
  const space = workspace();
  const tiffin = await startReady({ input, output: NOTING_OUTPUT, ...more }, space, clocks(space.path('clock')));
  return { ...tiffin, arrived: () => space.lines('arrived.txt').map((line) => line.split(' ')[0]) };
}

async function webSocketSource(options: ServerOptions = {}) {
  let latest: WebSocket;
  const server = createServer();
  new WebSocketServer({ server, ...options }).on('connection', (socket) => (latest = socket.on('error', () => {})));
  const { relay } = await relayed(server);
  return {
    input: { websocket: { url: `ws://${relay.address}/` } },
    supply: async (payloads: string[]) => payloads.forEach((payload) => latest.send(payload)),
  };
}

concurrentTest("mqtt delivers a kept session's backlog while the answer to its subscription is behind it", async () => {
  const { input, relay, supply } = await mqttSource(mosquitto);
  await (await reading(input)).stop();
  await supply(numbered(40).map((id) => padded(id, 20_000)));
  relay.slowDown(slowLink());
  const tiffin = await reading(input);
  await within(90, () => expect(tiffin.arrived(), tiffin.log()).toEqual(numbered(40)));
  expect(await tiffin.metric('input_connection_lost'), tiffin.log()).toBe(0);
});

for (const [name, makeSource] of [
  ['mqtt', () => mqttSource(mosquitto)],
  ['websocket', webSocketSource],
] as const) {
  concurrentTest(`${name} does not take its own pause under back-pressure for a silent link`, async () => {
    const { input, supply } = await makeSource();
    const sleep = { duration: '${! if content() == "first" { "45s" } else { "0s" } }' };
    const tiffin = await reading(input, { pipeline: { threads: 1, processors: [{ sleep }] } });
    await supply(['first', ...heavyPayloads()]);
    await within(90, () => expect(tiffin.arrived(), tiffin.log()).toEqual(['first', ...HEAVY.ids]));
    expect(await tiffin.metric('input_connection_lost')).toBe(0);
  });
}

concurrentTest('websocket stays with a quiet server that never answers pings', async () => {
  const { input, supply } = await webSocketSource({ autoPong: false });
  const tiffin = await reading(input);
  await pass(35);
  await supply(['late']);
  await within(10, () => expect(tiffin.arrived()).toEqual(['late']));
  expect(await tiffin.metric('input_connection_lost')).toBe(0);
});

concurrentTest('nats_jetstream waits for a slow download from a consumer that pushes', async () => {
  const { input, relay, supply } = await jetStreamSource(nats);
  const { subject } = input.nats_jetstream;
  const pushing = {
    durable_name: 'push',
    deliver_subject: `to.${subject}`,
    ack_policy: 'explicit',
    ack_wait: 600e9,
  } as const;
  await (await natsClient(nats.url)).manager.consumers.add(subject, pushing);
  const tiffin = await reading({ nats_jetstream: { ...input.nats_jetstream, durable: 'push' } });
  relay.slowDown(slowLink());
  await supply([padded('large', 900_000), 'late']);
  await within(90, () => expect(tiffin.arrived(), tiffin.log()).toEqual(['large', 'late']));
  await pass(2);
  expect(await tiffin.metric('input_connection_lost'), tiffin.log()).toBe(0);
});

concurrentTest('redis_list keeps another instance from taking an item that it is still downloading', async () => {
  const { input, relay, supply, unacknowledged } = await redisListSource(redis);
  await supply([padded('large', 1_200_000)]);
  relay.slowDown(slowLink());
  const slow = await reading(input);
  await within(30, async () => expect(await unacknowledged()).toBe(1));
  const quick = await reading({ redis_list: { ...input.redis_list, url: redis.url } });
  await within(90, () => expect(slow.arrived(), slow.log()).toEqual(['large']));
  expect(quick.arrived()).toEqual([]);
});

concurrentTest('http_client is not ready again until its server has answered', async () => {
  let isSilent = false;
  const { relay } = await relayed(createServer((_, response) => isSilent || response.end()));
  const tiffin = await reading({ http_client: { url: `http://${relay.address}/` } });
  isSilent = true;
  await within(30, () => expect(tiffin.log()).toContain('Cannot read'));
  await pass(8);
  expect(await tiffin.status('/ready')).toBe(503);
  isSilent = false;
  await within(30, async () => expect(await tiffin.status('/ready')).toBe(200));
});

concurrentTest('http_server waits past read_timeout for a body that keeps coming, and not for a trickle', async () => {
  const port = await freePort();
  const tiffin = await reading({ http_server: { address: `${HOST}:${port}`, read_timeout: '10s', timeout: '1m' } });
  async function post(id: string, bytesPerSecond: number) {
    const socket = connect(port, HOST).on('error', () => {});
    onTestFinished(() => socket.destroy());
    const answer = text(socket);
    socket.write(
      `POST /post HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: ${30 * bytesPerSecond}\r\n\r\n`,
    );
    for (let second = 0; second < 30 && socket.writable; second++, await pass(1))
      socket.write(padded(second === 0 ? id : '', bytesPerSecond));
    return (await answer).split(' ')[1];
  }
  expect(await Promise.all([post('steady', 5000), post('trickle', 50)])).toEqual(['200', '408']);
  expect(tiffin.arrived()).toEqual(['steady']);
});
