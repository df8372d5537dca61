/**
 * What is under way just now, in no order. A `Set`, or a signal's list of listeners, would keep all that it ever held in
 * memory until the next full collection, which costs a stream of requests a tenth of its speed.
 */
export class Roster<T> implements Iterable<T> {
  private readonly entries: { readonly item: T; place: number }[] = [];

  /** Returns what takes it off again, which may be called more than once. */
  add(item: T): () => void {
    const { entries } = this;
    const entry = { item, place: entries.length };
    entries.push(entry);
    return () => {
      if (entries[entry.place] !== entry) return;
      const last = entries.pop()!;
      if (last !== entry) entries[(last.place = entry.place)] = last;
    };
  }

  /** Goes over a copy, so items may be taken off meanwhile. */
  [Symbol.iterator](): Iterator<T> {
    return this.entries.map(({ item }) => item).values();
  }
}

const listeners = new WeakMap<AbortSignal, Roster<() => void>>();

/** As `addEventListener`, for a signal that outlives many listeners. Returns what removes this one. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  return listeners.getOrInsertComputed(signal, listenTo).add(listener);
}

function listenTo(signal: AbortSignal): Roster<() => void> {
  const roster = new Roster<() => void>();
  signal.addEventListener('abort', () => [...roster].forEach((listener) => listener()));
  return roster;
}
