import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { duration } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { onDemand, redisFields } from './connection.ts';

/**
 * The key counts uses, and expires with its interval. One that has no expiry, for whatever reason, is given one.
 * Returns how many of those asked for are granted, and the time left.
 */
const TAKE = `local used, left = redis.call('INCRBY', KEYS[1], ARGV[3]), redis.call('PTTL', KEYS[1])
if left < 0 then left = tonumber(ARGV[2]) redis.call('PEXPIRE', KEYS[1], left) end
return {math.min(tonumber(ARGV[3]), ARGV[1] - used + ARGV[3]), left}`;

export default define({
  kind: 'rate_limit',
  name: 'redis',
  summary: 'Allows so many uses in each interval, counted in Redis across all instances.',
  details: `An interval begins at the first use after the last one ended. Give every instance the same settings.

A busy instance takes several uses in one request, at most a hundredth of \`count\`. Those that it has not used when the
interval ends are forfeit, so the total can fall short of \`count\` by that much for each instance.`,
  config: z.strictObject({
    ...redisFields,
    key: z.string().describe('The key that holds the count.'),
    count: z.int().min(1).default(1000).describe('Most uses in an interval.'),
    interval: duration
      .refine((ms) => ms >= 1, 'must be 1ms or more')
      .prefault('1s')
      .describe('The length of an interval.'),
  }),
  target: serversOf,
  create(settings, { stopped }) {
    const { key, count, interval } = settings;
    const redis = onDemand(settings, stopped);
    /** What this instance has taken of the current interval, and how much of that it has yet to use. */
    let taken = 0;
    let spare = 0;
    let endsAt = 0;
    let requests = 0;

    async function request(): Promise<number> {
      const wanted = requests++ > 0 ? 1 : Math.max(1, Math.floor(Math.min(taken / 8, count / 100)));
      const askedAt = performance.now();
      try {
        const answer = await redis.use((client) => client.eval(TAKE, 1, key, count, Math.round(interval), wanted));
        const [granted, leftMs] = answer as [number, number];
        if (granted <= 0) return Math.max(leftMs, 1);
        forfeitIfEnded();
        [taken, spare, endsAt] = [taken + granted, spare + granted - 1, askedAt + leftMs];
        return 0;
      } finally {
        requests--;
      }
    }

    function forfeitIfEnded(): void {
      if (performance.now() >= endsAt) taken = spare = 0;
    }

    return {
      take() {
        forfeitIfEnded();
        if (spare === 0) return request();
        spare--;
        return 0;
      },
      close: redis.close,
    };
  },
});
