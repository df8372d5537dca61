/**
 * Windows of time, numbered by where they end. Each holds the times after its start, up to and including its end.
 * Times are milliseconds since 1970.
 */

/** Windows are counted from the start of the year 1, as in Bento, so a week begins on a Monday. */
const YEAR_ONE = -62_135_596_800_000;

export interface WindowShape {
  readonly size: number;
  /** From one window's start to the next one's. */
  readonly slide: number;
  readonly offset: number;
}

interface Entry<T> {
  readonly item: T;
  readonly arrival: number;
  readonly lastWindow: number;
}

/** An item is kept once, under the next window that it is in, however many windows overlap it. */
export class Windows<T> {
  private readonly waiting = new Map<number, Entry<T>[]>();
  private readonly origin: number;
  private arrivals = 0;

  constructor(private readonly shape: WindowShape) {
    this.origin = (YEAR_ONE % shape.slide) + shape.offset + shape.size;
  }

  endOf(window: number): number {
    return this.origin + window * this.shape.slide;
  }

  /** Puts the item in each of its windows that ends at `openFrom` or later. Returns the first, if there is any. */
  add(item: T, time: number, openFrom: number): number | undefined {
    const window = this.firstEndingFrom(Math.max(time, openFrom));
    const lastWindow = this.firstEndingFrom(time + this.shape.size) - 1;
    if (window > lastWindow) return undefined;
    const entry = { item, arrival: this.arrivals++, lastWindow };
    if (this.waiting.get(window)?.push(entry) === undefined) this.waiting.set(window, [entry]);
    return window;
  }

  /** The end of the first window that has anything in it. */
  get nextEnd(): number {
    let first = Infinity;
    for (const window of this.waiting.keys()) first = Math.min(first, window);
    return this.endOf(first);
  }

  /** Whether a window that has anything in it starts after `time`. */
  anyStartsAfter(time: number): boolean {
    return [...this.waiting.keys()].some((window) => this.endOf(window) - this.shape.size > time);
  }

  /** Takes out, in order, the windows that end before `time`. `leaving` are the items that are in no later one. */
  *takeBefore(time: number): Generator<{ end: number; items: T[]; leaving: T[] }> {
    for (const first of [...this.waiting.keys()].sort((a, b) => a - b)) {
      for (let window = first; this.waiting.has(window) && this.endOf(window) < time; window++) {
        const entries = this.waiting.get(window)!;
        this.waiting.delete(window);
        const staying = entries.filter(({ lastWindow }) => lastWindow > window);
        if (staying.length > 0) {
          const next = staying.concat(this.waiting.get(window + 1) ?? []);
          this.waiting.set(
            window + 1,
            next.sort((a, b) => a.arrival - b.arrival),
          );
        }
        const leaving = entries.filter(({ lastWindow }) => lastWindow === window);
        yield {
          end: this.endOf(window),
          items: entries.map(({ item }) => item),
          leaving: leaving.map(({ item }) => item),
        };
      }
    }
  }

  private firstEndingFrom(time: number): number {
    return Math.ceil((time - this.origin) / this.shape.slide);
  }
}
