import { z } from 'zod';
import { after, inTurn, type Awaitable } from '../../core/base/awaitable.ts';
import type { Cache } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';

export default define({
  kind: 'cache',
  name: 'multilevel',
  summary: 'Puts caches in front of one another, the fastest first.',
  details:
    'A read takes the first level that has the key, and copies it to the levels before that one. A write goes to every level, the last first, so that a failed write leaves no trace in a faster level. The last level decides whether `add` succeeds.',
  config: z.array(z.string()).min(2).describe('The labels of the caches.'),
  create: (labels, context) =>
    labels.map((label) => context.resource('cache', label)).reduceRight((far, near) => inFront(near, far)),
});

function inFront(near: Cache, far: Cache): Cache {
  function readThrough(key: string): Awaitable<Uint8Array | undefined> {
    return after(far.get(key), (value) => value && after(near.set(key, value), () => value));
  }
  function addThrough(key: string, value: Uint8Array, ttlMs?: number): Awaitable<boolean> {
    return after(far.add(key, value, ttlMs), (added) => added && after(near.set(key, value, ttlMs), () => true));
  }
  return {
    get: (key) => after(near.get(key), (value) => value ?? readThrough(key)),
    set: (key, value, ttlMs) => inTurn([far, near], (level) => level.set(key, value, ttlMs)),
    add: (key, value, ttlMs) => after(near.get(key), (held) => held === undefined && addThrough(key, value, ttlMs)),
    delete: (key) => inTurn([far, near], (level) => level.delete(key)),
  };
}
