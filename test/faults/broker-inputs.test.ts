import { connect as connectAmqp, type ConfirmChannel } from 'amqplib';
import { afterAll } from 'vitest';
import { uniqueName } from '../support/broker-clients.ts';
import { inputFaults } from '../support/faults/inputs.ts';
import { runThoseAlone } from '../support/faults/outputs.ts';
import {
  jetStreamSource,
  mqttSource,
  natsSource,
  redisListSource,
  redisSource,
  redisStreamSource,
} from '../support/faults/sources.ts';
import { IS_REAL_TIME } from '../support/faults/time.ts';
import { relayTo } from '../support/relay.ts';
import { startMosquitto } from '../support/servers/mosquitto.ts';
import { startNats } from '../support/servers/nats.ts';
import { startRabbitmq } from '../support/servers/rabbitmq.ts';
import { startRedis } from '../support/servers/redis.ts';

const servers = await Promise.all([
  startMosquitto({ settings: ['set_tcp_nodelay true'] }),
  startNats('max_payload: 2MB'),
  startRedis(),
  startRabbitmq(),
]);
afterAll(() => Promise.all(servers.map((server) => server.remove())));
const [mosquitto, nats, redis, rabbitmq] = servers;

/** On a fast clock, `claim_after` is short for the server's sake, and so the input looks for lapsed leases more often. */
const BORROWS = { remembers: true, idleBytesPerSecond: IS_REAL_TIME ? 120 : 300 };

inputFaults('mqtt', {}, () => mqttSource(mosquitto));

inputFaults('mqtt (3.1.1, QoS 2)', { remembers: true }, () =>
  mqttSource(mosquitto, { protocol_version: '3.1.1', qos: 2 }),
);

inputFaults('nats', { unconfirmed: true }, () => natsSource(nats));

inputFaults('nats_jetstream', { ...BORROWS, redeliversLate: true }, () => jetStreamSource(nats));

inputFaults('redis_streams', { ...BORROWS, hasUnreadable: true }, () => redisStreamSource(redis));

inputFaults('redis_list', BORROWS, () => redisListSource(redis));

inputFaults('redis_pubsub', { unconfirmed: true }, async () => {
  const { key, client, url, ...rig } = await redisSource(redis);
  return {
    ...rig,
    input: { redis_pubsub: { url, channels: [key] } },
    supply: (payloads) => Promise.all(payloads.map((payload) => client.publish(key, payload))),
  };
});

inputFaults('amqp_0_9', { window: 10 }, async () => {
  const [queue, relay] = [uniqueName(), await relayTo(rabbitmq.port)];
  async function withChannel(use: (channel: ConfirmChannel) => Promise<unknown>) {
    const connection = await connectAmqp(rabbitmq.url, { noDelay: true });
    await use(await connection.createConfirmChannel()).finally(() => connection.close());
  }
  await withChannel((channel) => channel.assertQueue(queue));
  return {
    server: rabbitmq,
    relay,
    input: { amqp_0_9: { urls: [`amqp://guest:guest@${relay.address}/`], queue } },
    supply: (payloads) =>
      withChannel((channel) => {
        for (const payload of payloads) channel.sendToQueue(queue, Buffer.from(payload), { persistent: true });
        return channel.waitForConfirms();
      }),
  };
});

inputFaults('broker, batched, sequence, read_until, resource (over redis_streams)', BORROWS, async () => {
  const { input, ...rig } = await redisStreamSource(redis);
  const until = { read_until: { input: { resource: 'source' }, check: 'content() == "never"' } };
  const batched = { child: { sequence: { inputs: [until] } }, policy: { count: 5, period: '100ms' } };
  return {
    ...rig,
    input: { broker: { inputs: [{ batched }] } },
    config: { input_resources: [{ label: 'source', ...input }] },
  };
});

runThoseAlone();
