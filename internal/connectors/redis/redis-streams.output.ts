import { z } from 'zod';
import { asBuffer } from '../../core/base/bytes.ts';
import { define } from '../../core/component/define.ts';
import { count, interpolation } from '../../core/component/fields.ts';
import type { Value } from '../../core/message/value.ts';
import { toText } from '../../languages/bloblang/values.ts';
import { excludeFilter, selectMetadata } from '../../runtime/net/metadata-filter.ts';
import { serversOf } from '../broker/fields.ts';
import { payloadOf, redisOutput, redisOutputFields, type Argument } from './publisher.ts';

export default define({
  kind: 'output',
  name: 'redis_streams',
  summary: 'Adds messages to a Redis stream.',
  details: `
**Delivery** is at least once, and in order: a message counts as delivered when Redis has answered its \`XADD\`. Whether that
outlasts a crash of Redis depends on its \`appendfsync\` setting.

Metadata becomes the entry's other fields, with booleans as 1 and 0, and arrays and objects as JSON. A key named
like \`body_key\` gives way to the payload. A message is refused if it is larger than the server's
\`proto-max-bulk-len\`, or if a key built from it is not a stream.`,
  config: z.strictObject({
    ...redisOutputFields,
    stream: interpolation.describe('The stream of each message.'),
    body_key: z.string().default('body').describe('The field that holds the payload.'),
    max_length: count.default(0).describe('Trim the stream to about this many entries, read or not; 0 for no limit.'),
    metadata: excludeFilter.describe('Metadata to leave out of the entry.'),
  }),
  target: serversOf,
  create(settings, { health }) {
    const { body_key, max_length } = settings;
    const opening = max_length > 0 ? ['MAXLEN', '~', String(max_length), '*'] : ['*'];
    return redisOutput(settings, health, {
      name: 'xadd',
      key: settings.stream,
      argumentsFor(message) {
        const args: Argument[] = [...opening, body_key, payloadOf(message)];
        for (const [name, value] of selectMetadata(message, settings.metadata)) {
          if (name !== body_key) args.push(name, asField(value));
        }
        return args;
      },
    });
  },
});

function asField(value: Value): Argument {
  if (typeof value === 'boolean') return value ? '1' : '0';
  if (value === null) return '';
  return value instanceof Uint8Array ? asBuffer(value) : toText(value);
}
