import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import { Message } from '../../core/message/message.ts';
import { SILENCE_MS } from '../../runtime/net/patience.ts';
import { closingOnFailure, within } from '../broker/dial.ts';
import { overflowReporter } from '../broker/inbox.ts';
import { brokerInput } from '../broker/input.ts';
import { connectRedis, redisFields } from './connection.ts';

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

      await closingOnFailure(link, signal, async () => {
        await (use_patterns ? client.psubscribe(...channels) : client.subscribe(...channels));
        return link;
      });
      // A subscriber sends nothing, so it would never learn that the server is gone.
      const pinger = setInterval(() => {
        within(SILENCE_MS, client.ping()).catch((error: unknown) => inbox.fail(error));
      }, SILENCE_MS);
      return {
        stop: () => (use_patterns ? client.punsubscribe() : client.unsubscribe()),
        close: () => (clearInterval(pinger), link.close()),
      };
    });
  },
});
