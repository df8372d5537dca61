/** Maps of a fixed capacity, which differ in the entry that they give up for a new one. */
import { LRUCache } from 'lru-cache';

/** `get` and `set` count as a use of the key. */
export interface BoundedMap {
  get(key: string): string | undefined;
  set(key: string, value: string): void;
  has(key: string): boolean;
  delete(key: string): void;
}

/** With a `ttlMs`, entries also expire that long after they were set. */
export function leastRecentlyUsed(capacity: number, ttlMs: number = 0): BoundedMap {
  // At any other resolution the library keeps its idea of the time until a timer fires, which a busy loop delays.
  const entries = new LRUCache<string, string>({ max: capacity, ttl: Math.ceil(ttlMs), ttlResolution: 0 });
  return {
    get: (key) => entries.get(key),
    set: (key, value) => void entries.set(key, value),
    has: (key) => entries.has(key),
    delete: (key) => void entries.delete(key),
  };
}

type Queue = LRUCache<string, string>;

function queue(capacity: number): Queue {
  return new LRUCache({ max: Math.max(Math.floor(capacity), 1) });
}

/** Drops a queue's oldest entry, and remembers its key in `ghosts`. */
function evict(from: Queue, ghosts?: Queue): void {
  for (const key of from.rkeys()) {
    from.delete(key);
    ghosts?.set(key, '');
    return;
  }
}

/** An entry starts in `recent`, and moves to `frequent` at its second use. `admit` places a key that neither has. */
function twoTiers(recent: Queue, frequent: Queue, admit: (key: string) => Queue): BoundedMap {
  return {
    get(key) {
      const once = recent.peek(key);
      if (once === undefined) return frequent.get(key);
      recent.delete(key);
      frequent.set(key, once);
      return once;
    },
    set: (key, value) => void (recent.delete(key) || frequent.has(key) ? frequent : admit(key)).set(key, value),
    has: (key) => recent.has(key) || frequent.has(key),
    delete(key) {
      recent.delete(key);
      frequent.delete(key);
    },
  };
}

/** 2Q (Johnson and Shasha): entries used once get a fixed share of the room. */
export function twoQueues(capacity: number, recentShare: number, ghostShare: number): BoundedMap {
  const [recent, frequent, ghosts] = [queue(capacity), queue(capacity), queue(capacity * ghostShare)];
  const recentRoom = Math.max(Math.floor(capacity * recentShare), 1);
  return twoTiers(recent, frequent, (key) => {
    const returning = ghosts.delete(key);
    if (recent.size + frequent.size >= capacity) {
      if (frequent.size === 0 || recent.size >= recentRoom + Number(returning)) evict(recent, ghosts);
      else evict(frequent);
    }
    return returning ? frequent : recent;
  });
}

/** ARC (Megiddo and Modha): the share moves towards whichever tier loses keys that are then wanted again. */
export function adaptive(capacity: number): BoundedMap {
  const [recent, frequent] = [queue(capacity), queue(capacity)];
  const [recentGhosts, frequentGhosts] = [queue(capacity), queue(capacity)];
  let recentRoom = 0;
  return twoTiers(recent, frequent, (key) => {
    const [wasRecent, wasFrequent] = [recentGhosts.has(key), frequentGhosts.has(key)];
    if (wasRecent) recentRoom = Math.min(recentRoom + Math.max(frequentGhosts.size / recentGhosts.size, 1), capacity);
    if (wasFrequent) recentRoom = Math.max(recentRoom - Math.max(recentGhosts.size / frequentGhosts.size, 1), 0);
    (wasRecent ? recentGhosts : frequentGhosts).delete(key);
    if (recent.size + frequent.size >= capacity) {
      if (frequent.size === 0 || recent.size > recentRoom) evict(recent, recentGhosts);
      else evict(frequent, frequentGhosts);
    }
    return wasRecent || wasFrequent ? frequent : recent;
  });
}
