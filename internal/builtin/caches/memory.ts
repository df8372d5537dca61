import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { count, duration } from '../../core/component/fields.ts';
import { initValues, inMemoryCache, type Entries } from '../shared/in-memory-cache.ts';

export default define({
  kind: 'cache',
  name: 'memory',
  summary: 'Keeps keys in memory until they expire.',
  details:
    'It is empty again after a restart. An expired key is missing at once, and its memory is freed at the next compaction. `init_values` never expire, unless they are set again. It holds at most 16,777,216 keys; use `lru` or `ttlru` for a tighter bound.',
  config: z.strictObject({
    default_ttl: duration.prefault('5m').describe('How long a key lasts after it is set, unless its writer says.'),
    compaction_interval: z
      .string()
      .transform((text) => text || '0')
      .pipe(duration)
      .prefault('60s')
      .describe('How often a write also frees expired keys. If empty, nothing ever expires.'),
    init_values: initValues,
    shards: count.min(1).default(1).describe('Has no effect: this cache needs no lock.'),
  }),
  create: ({ default_ttl, compaction_interval, init_values }) =>
    inMemoryCache(compaction_interval === 0 ? new Map() : expiring(default_ttl, compaction_interval), init_values),
});

function expiring(defaultTtlMs: number, compactionMs: number): Entries {
  const items = new Map<string, { readonly value: string; readonly expires: number }>();
  let compacted = performance.now();

  function get(key: string): string | undefined {
    const item = items.get(key);
    return item !== undefined && item.expires > performance.now() ? item.value : undefined;
  }

  return {
    get,
    has: (key) => get(key) !== undefined,
    set(key, value, ttlMs = defaultTtlMs) {
      const now = performance.now();
      if (now - compacted >= compactionMs) {
        for (const [old, { expires }] of items) if (expires <= now) items.delete(old);
        compacted = now;
      }
      items.set(key, { value, expires: now + ttlMs });
    },
    delete: (key) => items.delete(key),
  };
}
