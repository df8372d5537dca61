import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cacheConformance } from '../support/cache-conformance.ts';
import { eventually, workspace } from '../support/tiffin.ts';

const levels = [
  { label: 'near', lru: { cap: 2 } },
  { label: 'far', file: { directory: 'far' } },
];

describe.each([
  ['memory', { memory: { compaction_interval: '1ms' } }, { expires: true, persists: false }],
  ['lru', { lru: {} }, { expires: false, persists: false }],
  ['ttlru', { ttlru: {} }, { expires: false, persists: false }],
  ['file', { file: { directory: 'cache' } }, { expires: false, persists: true }],
  ['multilevel', { multilevel: ['near', 'far'] }, { expires: false, persists: true, others: levels }],
])('the %s cache', (_, cache, traits) => cacheConformance(() => cache, traits));

describe('the cache output', () => {
  const config = {
    output: { cache: { target: 'files', key: '${! this.key }' } },
    cache_resources: [{ label: 'files', file: { directory: 'cache' } }],
  };
  const row = (key, n) => JSON.stringify({ key, n });

  test('keeps the last message for each key', async () => {
    const { run, read, path } = workspace();
    const rows = Array.from({ length: 100 }, (_, n) => row(n % 2 ? 'odd' : 'in/even', n));
    expect((await run(config, { stdin: rows.join('\n') })).code).toBe(0);
    expect([read('cache/in/even'), read('cache/odd')]).toEqual([rows[98], rows[99]]);
    expect(readdirSync(path('cache'))).toEqual(['in', 'odd']);
  });

  test('refuses a key that would leave the folder, and stores the rest', async () => {
    const { start, read } = workspace();
    const running = start(config, { stdin: `${row('../escaped', 1)}\n${row('kept', 2)}\n` });
    await eventually(() => expect(running.log()).toContain('would leave the folder'));
    await eventually(() => expect(read('cache/kept')).toBe(row('kept', 2)));
    expect(read('escaped')).toBe('');
  });
});
