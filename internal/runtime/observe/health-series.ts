import type { Finding } from '../../core/component/health.ts';
import { verdictOf } from '../health/assess.ts';
import { MetricsRegistry } from './metrics.ts';
import { partsOf, type StreamReport } from './status/report.ts';

/** Made anew for each scrape, so that a trouble that has ended or a file that has gone leaves no series behind. */
export function healthSeries(findings: readonly Finding[], streams: readonly StreamReport[]): MetricsRegistry {
  const registry = new MetricsRegistry();
  const verdict = verdictOf(findings);
  for (const state of ['healthy', 'degraded', 'failing'])
    registry
      .scope({ state })
      .gauge('health_state')
      .set(Number(state === verdict));
  // Of several with the same labels, such as unreadable files, the oldest is set last.
  for (const { stream, label, path, health, kind, since } of findings.toSorted((a, b) => b.since - a.since)) {
    const metrics = registry.scope({ label, path, ...(stream && { stream }), health, kind });
    metrics.gauge('health_trouble_since_timestamp_seconds').set(Math.floor(since / 1000));
  }
  for (const stream of streams) {
    for (const { label, path, feeds } of partsOf(stream)) {
      for (const { name, lastRowAt, lagBytes } of feeds) {
        const metrics = registry.scope({ label, path, ...(stream.name && { stream: stream.name }), feed: name });
        if (lastRowAt !== undefined) metrics.gauge('input_feed_last_row_timestamp_seconds').set(lastRowAt / 1000);
        if (lagBytes !== undefined) metrics.gauge('input_feed_lag_bytes').set(lagBytes);
      }
    }
  }
  return registry;
}
