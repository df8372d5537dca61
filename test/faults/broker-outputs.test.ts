import { afterAll, beforeAll } from 'vitest';
import { amqpChannel, natsClient, redisClient, uniqueName } from '../support/broker-clients.ts';
import { idOf } from '../support/conformance/load.ts';
import { outputFaults, runThoseAlone } from '../support/faults/outputs.ts';
import { IS_REAL_TIME } from '../support/faults/time.ts';
import { relayTo } from '../support/relay.ts';
import { startNats } from '../support/servers/nats.ts';
import { startRabbitmq } from '../support/servers/rabbitmq.ts';
import { startRedis } from '../support/servers/redis.ts';
import { eventually } from '../support/tiffin.ts';

let nats: Awaited<ReturnType<typeof startNats>>;
let redis: Awaited<ReturnType<typeof startRedis>>;
let rabbit: Awaited<ReturnType<typeof startRabbitmq>>;

const NATS_SETTINGS = `max_payload: 2MB
  no_auth_user: anyone
  authorization { users: [{ user: anyone, password: x, permissions: { publish: { deny: "*.forbidden" } } }] }`;

beforeAll(async () => {
  [nats, redis, rabbit] = await Promise.all([startNats(NATS_SETTINGS), startRedis(), startRabbitmq()]);
});
afterAll(() => Promise.all([nats, redis, rabbit].map((server) => server.remove())));

const EVERY_FAULT = { canBePicky: true, canRefuseAll: true };

/** A name that is made from each message. */
const named = (name: string, ifBad: string) =>
  `${name}\${! if content().has_prefix("bad") { "${ifBad}" } else { "" } }`;

outputFaults('nats', { canBePicky: true }, async () => {
  const [subject, relay, { client }] = [uniqueName(), await relayTo(nats.port), await natsClient(nats.url)];
  const ids: string[] = [];
  client.subscribe(subject, { callback: (_error, message) => void ids.push(idOf(message.string())) });
  await client.flush();
  return {
    output: { nats: { urls: [relay.address], subject: named(subject, '.forbidden') } },
    relay,
    server: nats,
    rejoin: () => eventually(() => client.rtt()),
    arrived: () => ids,
  };
});

outputFaults('nats_jetstream', EVERY_FAULT, async () => {
  const [name, relay, { manager, stored }] = [uniqueName(), await relayTo(nats.port), await natsClient(nats.url)];
  await manager.streams.add({ name, subjects: [name] });
  return {
    output: { nats_jetstream: { urls: [relay.address], subject: named(name, '.elsewhere') } },
    relay,
    server: nats,
    arrived: async () => (await stored(name)).map((message) => message.string()),
    async refuseAll() {
      await manager.streams.update(name, { subjects: [`${name}.other`] });
      return () => manager.streams.update(name, { subjects: [name] });
    },
  };
});

/** Tiffin logs in as a user of its own, whose rights can be taken away. */
async function redisRig() {
  const [key, relay, client] = [uniqueName(), await relayTo(redis.port), redisClient(redis.url)];
  const allow = () => client.acl('SETUSER', key, 'on', '>secret', 'allkeys', 'allchannels', '+@all');
  await Promise.all([allow(), client.set(`${key}.text`, 'neither a list nor a stream')]);
  const rig = {
    relay,
    server: redis,
    rejoin: allow,
    refuseAll: () => client.acl('SETUSER', key, '-@write', '-publish').then(() => allow),
  };
  return { key, client, url: `redis://${key}:secret@${relay.address}`, rig };
}

outputFaults('redis_streams', EVERY_FAULT, async () => {
  const { key, client, url, rig } = await redisRig();
  const arrived = async () => (await client.xrange(key, '-', '+')).map(([, fields]) => fields[1]!);
  return { ...rig, output: { redis_streams: { url, stream: named(key, '.text') } }, arrived };
});

outputFaults('redis_list', EVERY_FAULT, async () => {
  const { key, client, url, rig } = await redisRig();
  return {
    ...rig,
    output: { redis_list: { url, key: named(key, '.text') } },
    arrived: () => client.lrange(key, 0, -1),
  };
});

outputFaults('redis_pubsub', { canRefuseAll: true }, async () => {
  const { key, client, url, rig } = await redisRig();
  const ids: string[] = [];
  await redisClient(redis.url)
    .on('message', (_channel, payload) => ids.push(idOf(payload)))
    .subscribe(key);
  const isHeard = async () => (await client.pubsub('NUMSUB', key))[1] === 1 || Promise.reject(new Error('not yet'));
  return {
    ...rig,
    output: { redis_pubsub: { url, channel: key } },
    rejoin: () => eventually(isHeard).then(rig.rejoin),
    arrived: () => ids,
  };
});

// Each message has a key of its own, so a repeat does no harm and does not show.
outputFaults('cache', { canRefuseAll: true, unordered: true, window: 64 }, async () => {
  const { key, client, url, rig } = await redisRig();
  return {
    ...rig,
    output: { cache: { target: 'kept', key: '${! content().slice(0, 20).string().trim(".") }' } },
    config: { cache_resources: [{ label: 'kept', redis: { url, prefix: `${key}:` } }] },
    arrived: async () => (await client.keys(`${key}:*`)).map((name) => name.slice(key.length + 1)),
  };
});

outputFaults('amqp_0_9', EVERY_FAULT, async () => {
  const [queue, relay] = [uniqueName(), await relayTo(rabbit.port)];
  let channel = await amqpChannel(rabbit.url);
  const bind = () => channel.bindQueue(queue, 'amq.direct', queue);
  await channel.assertQueue(queue).then(bind);
  const ids: string[] = [];
  const url = `amqp://guest:guest@${relay.address}/${IS_REAL_TIME ? '' : '?heartbeat=3'}`;
  return {
    output: { amqp_0_9: { urls: [url], exchange: 'amq.direct', key: named(queue, '.elsewhere') } },
    relay,
    server: rabbit,
    rejoin: async () => (channel = await amqpChannel(rabbit.url)),
    async arrived() {
      for (let message; (message = await channel.get(queue, { noAck: true }));)
        ids.push(idOf(message.content.toString()));
      return ids;
    },
    refuseAll: () => channel.unbindQueue(queue, 'amq.direct', queue).then(() => bind),
  };
});

runThoseAlone();
