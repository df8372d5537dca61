import type { Awaitable } from '../../../core/base/awaitable.ts';
import type { Cache } from '../../../core/component/contracts.ts';
import { Failure } from '../failure.ts';
import { Pending } from '../journal.ts';
import { defineFunction, param, type FunctionFamily, type Outcome, type Scope } from '../table.ts';

const resourceParam = param.string('resource', 'The label of a cache resource.');
const keyParam = param.string('key', 'The key.');
const valueParam = param.bytes('value', 'The value.');
const traits = { impure: 'shared', external: true, waits: true } as const;

function using<T>(
  { environment }: Scope,
  label: string,
  ask: (cache: Cache) => Awaitable<T>,
  read: (answer: T) => Outcome,
): Outcome {
  const cache = environment.caches.get(label);
  if (cache === undefined) return new Failure(`unable to locate resource: ${label}`);
  const answer = ask(cache);
  if (!(answer instanceof Promise)) return read(answer);
  throw new Pending(`only a mapping or mutation processor can wait for the cache '${label}'`, answer.then(read));
}

export const cacheFunctions: FunctionFamily = {
  title: 'Caches',
  entries: [
    defineFunction({
      name: 'cache_get',
      summary: 'The bytes stored under a key. Fails if there are none.',
      params: [resourceParam, keyParam],
      ...traits,
      examples: [['root.name = cache_get("names", this.id).string() | "unknown"', '{"id":"7"}', '{"name":"unknown"}']],
      run: (scope, label, key) =>
        using(
          scope,
          label,
          (cache) => cache.get(key),
          (value) => value ?? new Failure('key does not exist'),
        ),
    }),
    defineFunction({
      name: 'cache_set',
      summary: 'Stores a value under a key, and gives null.',
      params: [resourceParam, keyParam, valueParam],
      ...traits,
      examples: [['let _ = cache_set("names", this.id, "Al")\nroot = cache_get("names", this.id)', '{"id":"7"}', 'Al']],
      run: (scope, label, key, value) =>
        using(
          scope,
          label,
          (cache) => cache.set(key, value),
          () => null,
        ),
    }),
    defineFunction({
      name: 'cache_add',
      summary: 'As `cache_set`, but it fails if the key has a value.',
      params: [resourceParam, keyParam, valueParam],
      ...traits,
      examples: [['root = this.filter(id -> cache_add("names", id, "").catch(false) != false)', '["a","a"]', '["a"]']],
      run: (scope, label, key, value) =>
        using(
          scope,
          label,
          (cache) => cache.add(key, value),
          (added) => (added ? null : new Failure('key already exists')),
        ),
    }),
    defineFunction({
      name: 'cache_delete',
      summary: 'Removes a key, and gives null.',
      params: [resourceParam, keyParam],
      ...traits,
      examples: [['root.result = cache_delete("names", this.id)', '{"id":"7"}', '{"result":null}']],
      run: (scope, label, key) =>
        using(
          scope,
          label,
          (cache) => cache.delete(key),
          () => null,
        ),
    }),
  ],
};
