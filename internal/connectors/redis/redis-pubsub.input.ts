import type { Socket } from 'node:net';
import type { Redis } from 'ioredis';
import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import { Message } from '../../core/message/message.ts';
import { closingOnFailure } from '../broker/dial.ts';
import { serversOf } from '../broker/fields.ts';
import { overflowReporter } from '../broker/inbox.ts';
import { brokerInput } from '../broker/input.ts';
import { connectRedis, redisFields, type RedisClient } from './connection.ts';

export default define({
  kind: 'input',
  name: 'redis_pubsub',
  summary: 'Subscribes to Redis channels.',
  details: `
**Delivery** is at most once, since Redis stores nothing for a subscriber: what is published while Tiffin is away, or is in
flight when it crashes, is lost. For at-least-once delivery, use \`redis_streams\`.

The server cannot be asked to wait either. Under back-pressure the input holds up to 64 MiB, and then drops new messages,
logging that and counting them in \`input_dropped\`.`,
  cannotRedeliver: true,
  config: z.strictObject({
    ...redisFields,
    channels: z.array(z.string()).min(1).describe('The channels.'),
    use_patterns: z.boolean().default(false).describe('Read `channels` as glob patterns.'),
    auto_replay_nacks: autoReplayNacks,
  }),
  target: serversOf,
  create(settings, context) {
    const { channels, use_patterns } = settings;
    const reportOverflow = overflowReporter(context);

    return brokerInput(settings.auto_replay_nacks, async (inbox, signal) => {
      const link = await connectRedis(settings, signal, (error) => inbox.fail(error));
      const { client } = link;
      const receive = (payload: Buffer): void =>
        inbox.isOverflowing ? reportOverflow() : inbox.add({ message: Message.of(payload) });
      client.on('messageBuffer', (_channel: Buffer, payload: Buffer) => receive(payload));
      client.on('pmessageBuffer', (_pattern: Buffer, _channel: Buffer, payload: Buffer) => receive(payload));

      const subscribe = (names: string[]): Promise<unknown> =>
        use_patterns ? client.psubscribe(...names) : client.subscribe(...names);
      const sockets = (): Socket[] => subscriberSockets(client);

      return closingOnFailure({ ...link, sockets }, signal, async () => {
        await subscribe(channels);
        return {
          // A cluster would send a ping on another connection. Subscribing again changes nothing.
          pulse: { sockets, ping: () => (client.isCluster ? subscribe(channels.slice(0, 1)) : client.ping()) },
          stop: () => (use_patterns ? client.punsubscribe() : client.unsubscribe()),
          close: link.close,
        };
      });
    });
  },
});

/** A cluster's client subscribes on a connection of its own, which it does not list. */
function subscriberSockets(client: RedisClient): Socket[] {
  type WithSubscriber = { subscriber: { getInstance(): Redis | null } };
  const stream = ('stream' in client ? client : (client as unknown as WithSubscriber).subscriber.getInstance())?.stream;
  return stream ? [stream] : [];
}
