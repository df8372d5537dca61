import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { interpolation } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { payloadOf, redisOutput, redisOutputFields } from './publisher.ts';

export default define({
  kind: 'output',
  name: 'redis_pubsub',
  summary: 'Publishes messages to a Redis channel.',
  details: `
**Delivery** to subscribers is at most once, since Redis stores nothing for them. A message counts as delivered when Redis
has answered its \`PUBLISH\`, whether or not anyone is subscribed. For at-least-once delivery, use \`redis_streams\`.

A message is refused if it is larger than the server's \`proto-max-bulk-len\`.`,
  config: z.strictObject({ ...redisOutputFields, channel: interpolation.describe('The channel of each message.') }),
  target: serversOf,
  create: (settings, { health }) =>
    redisOutput(settings, health, {
      name: 'publish',
      key: settings.channel,
      argumentsFor: (message) => [payloadOf(message)],
    }),
});
