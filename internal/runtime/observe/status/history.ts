const MOST_POINTS = 360;
const FIRST_INTERVAL_MS = 2000;
/** With this, the history covers two days. */
const LONGEST_INTERVAL_MS = 512_000;

/** The peaks of a figure over time, in bounded memory: as the history grows, each point stands for a longer time. */
export class History {
  private points: [number, number][] = [];
  private intervalMs = FIRST_INTERVAL_MS;
  /** Since the last point. */
  private peak = 0;

  /** `takePeak` gives the most that the figure has been since it was last called. */
  constructor(private readonly takePeak: () => number) {}

  /** Adds a point now, and from now on. */
  record(): void {
    this.points.push([performance.now(), Math.max(this.peak, this.takePeak())]);
    this.peak = 0;
    if (this.points.length > MOST_POINTS && this.intervalMs >= LONGEST_INTERVAL_MS) this.points.shift();
    if (this.points.length > MOST_POINTS) {
      this.points = this.points.flatMap(([at, value], index, all): [number, number][] =>
        index % 2 === 0 ? [[at, Math.max(value, all[index - 1]?.[1] ?? 0)]] : [],
      );
      this.intervalMs *= 2;
    }
    setTimeout(() => this.record(), this.intervalMs).unref();
  }

  /** Seconds ago and value, from the oldest to this moment. */
  recent(): [number, number][] {
    const now = performance.now();
    this.peak = Math.max(this.peak, this.takePeak());
    return [
      ...this.points.map(([at, value]): [number, number] => [Math.round((now - at) / 1000), value]),
      [0, this.peak],
    ];
  }
}
