import { z } from 'zod';
import { Backoff } from '../../core/base/backoff.ts';
import { asBuffer } from '../../core/base/bytes.ts';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { backoffField, optionalDuration } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { isReplyError, onDemand, redisFields, type RedisClient } from './connection.ts';

export default define({
  kind: 'cache',
  name: 'redis',
  summary: 'Keeps values in Redis, where every instance sees them.',
  details: `
\`dedupe\` on this cache drops what any instance has delivered before. Copies that are in flight on two instances at the
same moment both pass.

\`add\` is atomic. If the connection is lost before Redis answers one, the retry counts the key as new even when it finds
it there: a repeat is possible then, and a loss is not.`,
  config: z.strictObject({
    ...redisFields,
    prefix: z.string().default('').describe('Put before every key.'),
    default_ttl: optionalDuration.describe(
      'How long a value lasts, unless it is given its own time. By default, for ever.',
    ),
    retries: backoffField('500ms', '1s', '5s').describe('How a failed request is tried again.'),
  }),
  target: serversOf,
  create(settings, { stopped }) {
    const { prefix, retries } = settings;
    const redis = onDemand(settings, stopped);

    async function persistently<T>(work: (client: RedisClient) => Promise<T>): Promise<T> {
      const backoff = new Backoff(retries.initial_interval, retries.max_interval);
      const deadline = performance.now() + (retries.max_elapsed_time || Infinity);
      for (;;) {
        try {
          return await redis.use(work);
        } catch (error) {
          if (String(error).includes('WRONGTYPE')) throw new Refusal(describeError(error));
          if (performance.now() >= deadline || stopped.aborted) throw error;
          await backoff.wait(stopped);
        }
      }
    }

    function set(
      client: RedisClient,
      key: string,
      value: Uint8Array,
      ttlMs = settings.default_ttl,
      ...flags: string[]
    ): Promise<unknown> {
      return client.call('set', [prefix + key, asBuffer(value), ...(ttlMs ? ['PX', Math.ceil(ttlMs)] : []), ...flags]);
    }

    return {
      get: async (key) => (await persistently((client) => client.getBuffer(prefix + key))) ?? undefined,
      async set(key, value, ttlMs) {
        await persistently((client) => set(client, key, value, ttlMs));
      },
      async delete(key) {
        await persistently((client) => client.del(prefix + key));
      },
      add(key, value, ttlMs) {
        let unanswered = 0;
        return persistently(async (client) => {
          unanswered++;
          const answer = await set(client, key, value, ttlMs, 'NX').catch((error: unknown) => {
            if (isReplyError(error)) unanswered--;
            throw error;
          });
          return answer !== null || unanswered > 1;
        });
      },
      async check() {
        await redis.use((client) => client.ping());
      },
      close: redis.close,
    };
  },
});
