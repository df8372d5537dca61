import { z } from 'zod';
import { leastRecentlyUsed } from '../../core/base/eviction.ts';
import { define } from '../../core/component/define.ts';
import { count, duration, optionalDuration } from '../../core/component/fields.ts';
import { initValues, inMemoryCache, optimistic } from '../shared/in-memory-cache.ts';

export default define({
  kind: 'cache',
  name: 'ttlru',
  summary: 'As `lru`, but keys also expire.',
  details:
    'Every key lasts for `default_ttl` from when it was last set, whatever `ttl` it is set with. Reading it does not extend that.',
  config: z.strictObject({
    cap: count.min(1).default(1024).describe('Most keys.'),
    default_ttl: duration.prefault('5m0s').describe('How long a key lasts.'),
    ttl: optionalDuration.describe('An older name for `default_ttl`.'),
    init_values: initValues,
    optimistic,
  }),
  create({ cap, default_ttl, ttl = default_ttl, init_values }) {
    if (ttl === 0) throw new Error('default_ttl must be more than 0s');
    return inMemoryCache(leastRecentlyUsed(cap, ttl), init_values);
  },
});
