/** Rigs for the inputs that read from brokers. Each has a name of its own on a server that tests may share. */
import { jetstreamManager } from '@nats-io/jetstream';
import { mqttClient, natsClient, redisClient, uniqueName } from '../broker-clients.ts';
import { relayTo } from '../relay.ts';
import type { Server } from '../servers/process.ts';
import { eventually } from '../tiffin.ts';
import { serverTime } from './inputs.ts';
import { IS_REAL_TIME, SPEED } from './time.ts';

type Broker = Server & { readonly url: string };

export const asLines = (payloads: string[]) => payloads.map((payload) => `${payload}\n`).join('');

export async function mqttSource(server: Broker, settings: { qos?: 1 | 2; protocol_version?: string } = {}) {
  const [topic, relay] = [uniqueName(), await relayTo(server.port)];
  const { client } = await mqttClient(server.url, { protocolVersion: 5 });
  return {
    server,
    relay,
    input: { mqtt: { urls: [relay.address], topics: [topic], client_id: topic, ...settings } },
    supply: async (payloads: string[]) => {
      const publish = (payload: string) => client.publishAsync(topic, payload, { qos: settings.qos ?? 1 });
      // Mosquitto takes twenty at a time, and the client does not count.
      for (let at = 0; at < payloads.length; at += 20) await Promise.all(payloads.slice(at, at + 20).map(publish));
    },
  };
}

export async function natsSource(server: Broker) {
  const [subject, relay, { client }] = [uniqueName(), await relayTo(server.port), await natsClient(server.url)];
  return {
    server,
    relay,
    input: { nats: { urls: [relay.address], subject } },
    rejoin: () => eventually(() => client.rtt()),
    supply: async (payloads: string[]) => {
      for (const payload of payloads) client.publish(subject, payload);
      await client.flush();
    },
  };
}

export async function jetStreamSource(server: Broker) {
  const rig = await natsSource(server);
  const { subject } = rig.input.nats;
  const manager = await jetstreamManager((await natsClient(server.url)).client, { checkAPI: false, timeout: 2000 });
  await manager.streams.add({ name: subject, subjects: [subject] });
  // The times that Tiffin would ask for, in the server's slower seconds.
  const times = { ack_wait: 30e9 / SPEED, max_expires: 4e9 / SPEED };
  if (!IS_REAL_TIME) await manager.consumers.add(subject, { durable_name: 'tiffin', ack_policy: 'explicit', ...times });
  const info = () => manager.consumers.info(subject, 'tiffin');
  return {
    ...rig,
    input: { nats_jetstream: { ...rig.input.nats, durable: 'tiffin' } },
    rejoin: () => rig.rejoin().then(() => eventually(info)),
    unacknowledged: async () => (await info()).num_ack_pending,
  };
}

export async function redisSource(server: Broker) {
  const [key, relay] = [uniqueName(), await relayTo(server.port)];
  const client = redisClient(server.url, { retryStrategy: () => 50, maxRetriesPerRequest: null });
  const url = `redis://${relay.address}`;
  const borrowing = { url, timeout: serverTime(5), claim_after: serverTime(30) };
  return { server, relay, key, client, url, borrowing };
}

export async function redisStreamSource(server: Broker) {
  const { key, client, borrowing, ...rig } = await redisSource(server);
  return {
    ...rig,
    input: { redis_streams: { ...borrowing, streams: [key], consumer_group: 'g' } },
    supply: (payloads: string[]) => Promise.all(payloads.map((payload) => client.xadd(key, '*', 'body', payload))),
    supplyUnreadable: () => client.xadd(key, '*', 'not the body', 'x'),
    unacknowledged: async () => Number((await client.xpending(key, 'g'))[0]),
  };
}

export async function redisListSource(server: Broker) {
  const { key, client, borrowing, ...rig } = await redisSource(server);
  return {
    ...rig,
    input: { redis_list: { ...borrowing, key } },
    supply: (payloads: string[]) => client.rpush(key, ...payloads),
    unacknowledged: () => client.zcard(`${key}:tiffin:loans`),
  };
}
