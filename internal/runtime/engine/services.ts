import type { Labels, RouteHandler } from '../../core/component/context.ts';
import type { Finding } from '../../core/component/health.ts';
import type { Logs } from '../observe/logs.ts';
import type { MetricsRegistry } from '../observe/metrics.ts';
import type { Entrances } from './entrances.ts';

/** What the process gives each of its streams. */
export interface Services {
  readonly logs: Logs;
  /** The stream's own, so that none of its series outlives it. */
  readonly metrics: MetricsRegistry;
  /** Added to each log line and series. */
  readonly labels: Labels;
  readonly shared: Map<string, unknown>;
  readonly entrances: Entrances;
  route(path: string, description: string, handler: RouteHandler): void;
  /** All that is wrong in the process. */
  findings(this: void): readonly Finding[];
}
