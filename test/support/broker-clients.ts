/** Clients that owe nothing to Tiffin's code, for the other end of a test. Each closes with its test. */
import { randomUUID } from 'node:crypto';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect as connectNats, type NodeConnectionOptions } from '@nats-io/transport-node';
import { connect as connectAmqp } from 'amqplib';
import { Redis, type RedisOptions } from 'ioredis';
import mqtt, { type IClientOptions, type IPublishPacket } from 'mqtt';
import { onTestFinished } from './cleanup.ts';

/** A name for a topic, stream or queue that no other test on the same server has. */
export const uniqueName = () => `t${randomUUID().slice(0, 8)}`;

export async function mqttClient(url: string, options: IClientOptions = {}) {
  const client = await mqtt.connectAsync(url, { reconnectPeriod: 100, ...options }, false);
  client.on('error', () => {});
  onTestFinished(() => client.endAsync(true));
  const received: IPublishPacket[] = [];
  client.on('message', (_topic, _payload, packet) => received.push(packet));
  return { client, received, payloads: () => received.map(({ payload }) => payload.toString()) };
}

export async function natsClient(servers: string | string[], options: NodeConnectionOptions = {}) {
  const client = await connectNats({ servers, maxReconnectAttempts: -1, reconnectTimeWait: 100, ...options });
  onTestFinished(() => client.close());
  const manager = await jetstreamManager(client, { checkAPI: false, timeout: 2000 });

  /** Everything that a stream holds. */
  async function stored(stream: string) {
    const { state } = await manager.streams.info(stream);
    const sequences = Array.from({ length: state.messages }, (_, index) => state.first_seq + index);
    return Promise.all(sequences.map(async (seq) => (await manager.streams.getMessage(stream, { seq }))!));
  }
  return { client, manager, js: jetstream(client), stored };
}

export function redisClient(url: string, options: RedisOptions = {}) {
  const client = new Redis(url, { protocol: 2, ...options }).on('error', () => {});
  onTestFinished(() => client.disconnect());
  return client;
}

export async function amqpChannel(url: string) {
  const connection = await connectAmqp(url, { noDelay: true });
  connection.on('error', () => {});
  onTestFinished(() => connection.close().catch(() => {}));
  return connection.createConfirmChannel();
}
