/** Metrics are plain numbers here. They reach prom-client only when someone asks for them. */
import type { Counter, Gauge, Labels, Metrics, Timer } from '../../core/component/context.ts';
import type { Mapping } from '../../core/component/expressions.ts';

export class Tally implements Counter, Gauge {
  private value = 0;
  read: () => number = () => this.value;

  add(amount: number): void {
    this.value += amount;
  }

  set(value: number): void {
    this.value = value;
  }
}

const KEPT_SAMPLES = 512;
/** Once measurements come less than a millisecond apart, one in this many is timed. */
const BUSY_STRIDE = 64;

export class Timing implements Timer {
  count = 0;
  /** In nanoseconds. A sample stands for those that were only counted since the one before it. */
  sum = 0;
  /** The latest samples, in nanoseconds. */
  readonly samples: number[] = [];
  /** How many fell at or under each bound, but not under the one before. */
  readonly buckets: number[];
  private taken = 0;
  private untimed = 0;
  private skip = 0;
  private lastStart = -Infinity;

  constructor(private readonly boundsNs: readonly number[]) {
    this.buckets = boundsNs.map(() => 0);
  }

  start(): number {
    if (--this.skip > 0) return 0;
    const now = performance.now();
    this.skip = now - this.lastStart < 1 ? BUSY_STRIDE : 1;
    return (this.lastStart = now);
  }

  stop(started: number): void {
    if (started !== 0) return this.record((performance.now() - started) * 1e6);
    this.count++;
    this.untimed++;
  }

  record(nanoseconds: number): void {
    const weight = this.untimed + 1;
    this.untimed = 0;
    this.count++;
    this.sum += nanoseconds * weight;
    this.samples[this.taken++ % KEPT_SAMPLES] = nanoseconds;
    const bucket = this.boundsNs.findIndex((bound) => nanoseconds <= bound);
    if (bucket >= 0) this.buckets[bucket]! += weight;
  }
}

export type Series = { readonly name: string; readonly labels: Labels; readonly mapping: Mapping | undefined } & (
  { readonly type: 'counter' | 'gauge'; readonly data: Tally } | { readonly type: 'timer'; readonly data: Timing }
);

export class MetricsRegistry {
  private readonly byKey = new Map<string, Series>();

  /** `bucketSeconds` is empty unless timings are histograms. */
  constructor(readonly bucketSeconds: readonly number[] = []) {}

  get series(): Iterable<Series> {
    return this.byKey.values();
  }

  /** The sum of the counters or gauges with this name. */
  total(name: string): number {
    let sum = 0;
    for (const series of this.series) if (series.name === name && series.type !== 'timer') sum += series.data.read();
    return sum;
  }

  /** Metrics whose series all have these labels. */
  scope(own: Labels, mapping?: Mapping): Metrics {
    const find = <T extends Tally | Timing>(
      type: Series['type'],
      name: string,
      more: Labels | undefined,
      make: () => T,
    ): T => {
      const labels = { ...own, ...more };
      const key = JSON.stringify([type, name, labels]);
      if (!this.byKey.has(key)) this.byKey.set(key, { type, name, labels, mapping, data: make() } as Series);
      return this.byKey.get(key)!.data as T;
    };
    const tally = (): Tally => new Tally();
    return {
      counter: (name, labels) => find('counter', name, labels, tally),
      gauge: (name, labels) => find('gauge', name, labels, tally),
      observe: (name, read, labels) => {
        find('gauge', name, labels, tally).read = read;
      },
      timer: (name, labels) =>
        find('timer', name, labels, () => new Timing(this.bucketSeconds.map((bound) => bound * 1e9))),
    };
  }
}
