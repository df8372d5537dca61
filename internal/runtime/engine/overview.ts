/** The health and the figures of all streams together. */
import { hideSecrets } from '../../core/base/secrets.ts';
import type { Finding } from '../../core/component/health.ts';
import type { MetricsSettings } from '../config/schema.ts';
import { findingsOn, verdictOf } from '../health/assess.ts';
import { HealthBoard } from '../health/board.ts';
import type { PartHealth } from '../health/part.ts';
import { healthSeries } from '../observe/health-series.ts';
import type { Logs } from '../observe/logs.ts';
import type { MetricsRegistry } from '../observe/metrics.ts';
import { History } from '../observe/status/history.ts';
import { describeStream, type Report, type StreamReport } from '../observe/status/report.ts';
import type { Builder } from './builder.ts';
import type { Stream } from './stream.ts';

/** A thousand files may be unreadable for one reason. */
const MOST_TROUBLES = 50;

export class Overview {
  /** For the troubles of no one stream. */
  readonly own: PartHealth;
  /** The resources that the streams share. */
  shared: Builder | undefined;
  readonly backlog = new History(() => this.sum(({ health }) => health.takePeak()));
  private readonly board = new HealthBoard();
  private render: Promise<(registries: MetricsRegistry[]) => Promise<string>> | undefined;

  constructor(
    private readonly streams: ReadonlyMap<string, Stream>,
    private readonly logs: Logs,
    private readonly settings: MetricsSettings,
    private readonly bucketSeconds: readonly number[],
  ) {
    this.own = this.board.add({ label: '', path: 'root' }, logs.logger());
  }

  /** The worst first, and then the oldest. */
  findings(): Finding[] {
    const hide = (text: string | undefined): string | undefined => text && this.hide(text);
    return [
      ...findingsOn(this.board),
      ...(this.shared ? findingsOn(this.shared.health) : []),
      ...[...this.streams].flatMap(([stream, { health }]) => health.findings.map((found) => ({ ...found, stream }))),
    ]
      .map((found) => ({
        ...found,
        subject: hide(found.subject),
        command: hide(found.command),
        detail: hide(found.detail),
      }))
      .sort((left, right) => right.health.localeCompare(left.health) || left.since - right.since);
  }

  /** The sum of the counters or gauges with this name. */
  total(name: string): number {
    return this.sum(({ services }) => services.metrics.total(name));
  }

  report(version: string): Report {
    const findings = this.findings();
    const healthOf = (name: string): Report['health'] => verdictOf(findings.filter(({ stream }) => stream === name));
    return {
      health: verdictOf(findings),
      troubles: findings.slice(0, MOST_TROUBLES).map((trouble) => ({ ...trouble, detail: undefined })),
      troubleCount: findings.length,
      version,
      now: Date.now(),
      uptimeSeconds: process.uptime(),
      streams: this.describeStreams().map((stream) => ({ ...stream, health: healthOf(stream.name) })),
      backlog: this.backlog.recent(),
    };
  }

  async metricsPage(): Promise<string> {
    this.render ??= import('../observe/prometheus.ts').then(({ prometheusPage }) =>
      prometheusPage(this.bucketSeconds, this.settings),
    );
    const render = await this.render;
    const registries = [this.shared ?? [], ...this.streams.values()].flat().map(({ services }) => services.metrics);
    return render([...registries, healthSeries(this.findings(), this.describeStreams())]);
  }

  private describeStreams(): StreamReport[] {
    return [...this.streams].map(([name, { health }]) => describeStream(name, health, this.hide));
  }

  private sum(of: (stream: Stream) => number): number {
    return [...this.streams.values()].reduce((sum, stream) => sum + of(stream), 0);
  }

  private readonly hide = (text: string): string => hideSecrets(text, this.logs.secrets);
}
