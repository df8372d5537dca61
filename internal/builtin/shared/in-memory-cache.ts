/**
 * What the caches that live in memory share. They hold keys and values as strings of their own: a key or payload is
 * often a slice of a whole page of input, which the entry would otherwise keep alive.
 */
import { z } from 'zod';
import { asBuffer } from '../../core/base/bytes.ts';
import type { Cache } from '../../core/component/contracts.ts';
import { ownCopy } from '../../core/message/own-copy.ts';

export const initValues = z
  .record(z.string(), z.string())
  .default({})
  .describe('Keys and values that the cache starts with.');

export const optimistic = z.boolean().default(false).describe('Has no effect: these caches need no lock.');

/** A value is a string with one character for each byte. */
export interface Entries {
  get(key: string): string | undefined;
  set(key: string, value: string, ttlMs?: number): unknown;
  has(key: string): boolean;
  delete(key: string): unknown;
}

export function inMemoryCache(entries: Entries, initial: Readonly<Record<string, string>>): Cache {
  function set(key: string, value: Uint8Array, ttlMs?: number): void {
    entries.set(ownCopy(key), asBuffer(value).toString('latin1'), ttlMs);
  }
  for (const [key, value] of Object.entries(initial)) set(key, Buffer.from(value), Infinity);
  return {
    get(key) {
      const value = entries.get(key);
      return value === undefined ? undefined : Buffer.from(value, 'latin1');
    },
    set,
    add(key, value, ttlMs) {
      if (entries.has(key)) return false;
      set(key, value, ttlMs);
      return true;
    },
    delete: (key) => void entries.delete(key),
  };
}
