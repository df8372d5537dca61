import { z } from 'zod';
import { onDemand, redisFields } from '../../brokers/redis/connection.ts';
import { define } from '../../component/define.ts';
import { duration } from '../../component/fields.ts';

/** The key counts uses, and expires with its interval. One that has no expiry, for whatever reason, is given one. */
const TAKE = `local used, left = redis.call('INCR', KEYS[1]), redis.call('PTTL', KEYS[1])
if left < 0 then left = tonumber(ARGV[2]) redis.call('PEXPIRE', KEYS[1], left) end
return used <= tonumber(ARGV[1]) and 0 or math.max(left, 1)`;

export default define({
  kind: 'rate_limit',
  name: 'redis',
  summary: 'Allows so many uses in each interval, counted in Redis across all instances.',
  details: 'An interval begins at the first use after the last one ended. Give every instance the same settings.',
  config: z.strictObject({
    ...redisFields,
    key: z.string().describe('The key that holds the count.'),
    count: z.int().min(1).default(1000).describe('Most uses in an interval.'),
    interval: duration
      .refine((ms) => ms >= 1, 'must be 1ms or more')
      .prefault('1s')
      .describe('The length of an interval.'),
  }),
  create(settings, { stopped }) {
    const redis = onDemand(settings, stopped);
    const args = [settings.key, settings.count, Math.round(settings.interval)];
    return { take: () => redis.use((client) => client.eval(TAKE, 1, ...args) as Promise<number>), close: redis.close };
  },
});
