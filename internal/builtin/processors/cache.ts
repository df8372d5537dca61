import { z } from 'zod';
import { after } from '../../core/base/awaitable.ts';
import { define } from '../../core/component/define.ts';
import { durationOf } from '../../core/component/duration-template.ts';
import { eachMessage, type MessageStep } from '../../core/component/each-message.ts';
import { interpolation } from '../../core/component/fields.ts';

const OPERATORS = ['set', 'add', 'get', 'exists', 'delete'] as const;

export default define({
  kind: 'processor',
  name: 'cache',
  summary: 'Reads or writes a key of a cache for each message.',
  details: `| Operator | Effect |
| --- | --- |
| \`set\` | Stores \`value\`. |
| \`add\` | Stores \`value\`, or flags the message if the key exists. |
| \`get\` | Replaces the payload with the key's value, or flags the message if there is none. |
| \`exists\` | Replaces the payload with \`true\` or \`false\`. |
| \`delete\` | Removes the key, if it is there. |`,
  config: z.strictObject({
    resource: z.string().describe('The label of a cache in `cache_resources`.'),
    operator: z.enum(OPERATORS).describe('What to do with the key.'),
    key: interpolation.describe('The key.'),
    value: interpolation.prefault('').describe('What `set` and `add` store.'),
    ttl: interpolation.prefault('').describe("How long a stored key lasts; if empty, the cache's own default."),
  }),
  overlaps: ({ operator }) => operator === 'get' || operator === 'exists',
  create({ resource, operator, key, value, ttl }, context) {
    const cache = context.resource('cache', resource);
    const ttlFor = durationOf(ttl, 'ttl');
    const steps: Record<(typeof OPERATORS)[number], MessageStep> = {
      set: (message, index, batch) =>
        after(cache.set(key.key(batch, index), value.bytes(batch, index), ttlFor(batch, index)), () => message),
      add(message, index, batch) {
        const name = key.key(batch, index);
        return after(cache.add(name, value.bytes(batch, index), ttlFor(batch, index)), (added) =>
          added ? message : context.flag(message, `key already exists: ${name}`),
        );
      },
      get(message, index, batch) {
        const name = key.key(batch, index);
        return after(cache.get(name), (found) =>
          found
            ? message.withPayload(found)
            : context.flag(message, `operator failed for key '${name}': key does not exist`),
        );
      },
      exists: (message, index, batch) =>
        after(cache.get(key.key(batch, index)), (found) => message.withValue(found !== undefined)),
      delete: (message, index, batch) => after(cache.delete(key.key(batch, index)), () => message),
    };
    return eachMessage(context, steps[operator]);
  },
});
