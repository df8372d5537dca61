import type { Counter, Gauge, Labels, Metrics } from '../../../core/component/context.ts';

export class PollMetrics {
  readonly rowsRead: Counter;
  private readonly lastSuccess: Gauge;

  /** `cursorTime` gives the time, in milliseconds, that reading has reached. */
  constructor(metrics: Metrics, labels: Labels, cursorTime: () => number) {
    this.rowsRead = metrics.counter('sql_rows_read', labels);
    this.lastSuccess = metrics.gauge('sql_last_success_timestamp_seconds', labels);
    metrics.observe('sql_cursor_lag_seconds', () => Math.max(0, Date.now() - cursorTime()) / 1000, labels);
  }

  succeeded(): void {
    this.lastSuccess.set(Date.now() / 1000);
  }
}
