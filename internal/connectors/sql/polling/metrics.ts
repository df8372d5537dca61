import type { Counter, Gauge, Labels, Metrics } from '../../../core/component/context.ts';
import type { Feed } from '../../../core/component/health.ts';

export class PollMetrics {
  readonly rowsRead: Counter;
  private readonly lastSuccess: Gauge;
  private lastRowAt: number | undefined;

  /** `cursorTime` gives the time, in milliseconds, that reading has reached. */
  constructor(
    metrics: Metrics,
    labels: Labels,
    private readonly cursorTime: () => number,
  ) {
    const rows = metrics.counter('sql_rows_read', labels);
    this.rowsRead = {
      add: (count) => {
        rows.add(count);
        if (count > 0) this.lastRowAt = Date.now();
      },
    };
    this.lastSuccess = metrics.gauge('sql_last_success_timestamp_seconds', labels);
    metrics.observe('sql_cursor_lag_seconds', () => this.lagSeconds, labels);
  }

  succeeded(): void {
    this.lastSuccess.set(Date.now() / 1000);
  }

  feed(name: string): Feed {
    return { name, lastRowAt: this.lastRowAt, lagSeconds: this.lagSeconds };
  }

  private get lagSeconds(): number {
    return Math.max(0, Date.now() - this.cursorTime()) / 1000;
  }
}
