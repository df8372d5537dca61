const MOST_POINTS = 360;
const FIRST_INTERVAL_MS = 2000;
/** With this, the history covers two days. */
const LONGEST_INTERVAL_MS = 512_000;

/** A figure over time, in bounded memory: as the history grows, it is sampled less often. */
export class History {
  private points: [number, number][] = [];
  private intervalMs = FIRST_INTERVAL_MS;

  constructor(private readonly read: () => number) {}

  /** Samples now, and from now on. */
  record(): void {
    this.points.push([performance.now(), this.read()]);
    if (this.points.length > MOST_POINTS && this.intervalMs >= LONGEST_INTERVAL_MS) this.points.shift();
    if (this.points.length > MOST_POINTS) {
      this.points = this.points.filter((_, index) => index % 2 === 0);
      this.intervalMs *= 2;
    }
    setTimeout(() => this.record(), this.intervalMs).unref();
  }

  /** Seconds ago and value, from the oldest to this moment. */
  recent(): [number, number][] {
    const now = performance.now();
    return [
      ...this.points.map(([at, value]): [number, number] => [Math.round((now - at) / 1000), value]),
      [0, this.read()],
    ];
  }
}
