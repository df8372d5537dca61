import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { count, duration } from '../../core/component/fields.ts';

export default define({
  kind: 'rate_limit',
  name: 'local',
  summary: 'Allows a number of uses, or of bytes, in each interval, across all components of this process.',
  details:
    'An interval starts at the first use after the last one ended. Bytes are counted by the `rate_limit` processor. A message larger than `byte_size` gets an interval to itself.',
  config: z.strictObject({
    count: count.default(1000).describe('Most uses in an interval; 0 for no limit.'),
    byte_size: count.default(0).describe('Most bytes in an interval; 0 for no limit.'),
    interval: duration.prefault('1s').describe('The length of an interval.'),
  }),
  create({ count: mostUses, byte_size: mostBytes, interval }) {
    if (mostUses === 0 && mostBytes === 0) throw new Error('count or byte_size must be more than 0');
    let ends = -Infinity;
    let uses = 0;
    let bytes = 0;
    return {
      take(message) {
        const now = performance.now();
        if (now >= ends) [ends, uses, bytes] = [now + interval, 0, 0];
        const size = mostBytes === 0 ? 0 : (message?.byteLength ?? 0);
        if ((mostUses > 0 && uses >= mostUses) || (bytes > 0 && bytes + size > mostBytes)) return ends - now;
        uses++;
        bytes += size;
        return 0;
      },
    };
  },
});
