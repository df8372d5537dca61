import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { interpolation } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { payloadOf, redisOutput, redisOutputFields } from './publisher.ts';

export default define({
  kind: 'output',
  name: 'redis_list',
  summary: 'Pushes messages onto a Redis list.',
  details: `
**Delivery** is at least once, and in order: a message counts as delivered when Redis has answered the push. Whether that
outlasts a crash of Redis depends on its \`appendfsync\` setting.

A message is refused if it is larger than the server's \`proto-max-bulk-len\`, or if a key built from it is not a list.`,
  config: z.strictObject({
    ...redisOutputFields,
    key: interpolation.describe('The list of each message.'),
    command: z.enum(['rpush', 'lpush']).default('rpush').describe('`rpush` adds at the tail, and `lpush` at the head.'),
  }),
  target: serversOf,
  create: (settings, { health }) =>
    redisOutput(settings, health, {
      name: settings.command,
      key: settings.key,
      argumentsFor: (message) => [payloadOf(message)],
      takesMany: true,
    }),
});
