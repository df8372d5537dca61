import { z } from 'zod';
import { adaptive, leastRecentlyUsed, twoQueues, type BoundedMap } from '../../core/base/eviction.ts';
import { define } from '../../core/component/define.ts';
import { count } from '../../core/component/fields.ts';
import { initValues, inMemoryCache, optimistic } from '../shared/in-memory-cache.ts';

const share = z.number().min(0).max(1);

export default define({
  kind: 'cache',
  name: 'lru',
  summary: 'Keeps a fixed number of keys in memory, and forgets the least recently used.',
  details: 'It is empty again after a restart. Keys do not expire, whatever `ttl` they are set with.',
  config: z.strictObject({
    cap: count.min(1).default(1000).describe('Most keys.'),
    init_values: initValues,
    algorithm: z
      .enum(['standard', 'two_queues', 'arc'])
      .default('standard')
      .describe('`two_queues` and `arc` favour keys that were used more than once; `arc` tunes itself.'),
    two_queues_recent_ratio: share.default(0.25).describe('The share of `cap` for keys that were used once.'),
    two_queues_ghost_ratio: share.default(0.5).describe('How many forgotten keys to recognise, as a share of `cap`.'),
    optimistic,
  }),
  create({ cap, init_values, algorithm, two_queues_recent_ratio, two_queues_ghost_ratio }) {
    function bounded(): BoundedMap {
      if (algorithm === 'two_queues') return twoQueues(cap, two_queues_recent_ratio, two_queues_ghost_ratio);
      return algorithm === 'arc' ? adaptive(cap) : leastRecentlyUsed(cap);
    }
    return inMemoryCache(bounded(), init_values);
  },
});
