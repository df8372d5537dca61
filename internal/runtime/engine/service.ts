/** What a process has one of, however many streams it runs: the log, the overview and the HTTP port. */
import { writeFile } from 'node:fs/promises';
import manifest from '../../../package.json' with { type: 'json' };
import { describeError, FatalError } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import type { Config } from '../config/load.ts';
import { DEFAULT_ADDRESS, type Settings } from '../config/schema.ts';
import { headline } from '../health/wording.ts';
import { HttpServer, reply } from '../observe/http-server.ts';
import { Logs } from '../observe/logs.ts';
import { MetricsRegistry } from '../observe/metrics.ts';
import { Builder } from './builder.ts';
import { Entrances } from './entrances.ts';
import type { Lifetime } from './lifetime.ts';
import { Overview } from './overview.ts';
import type { Services } from './services.ts';
import { Stream } from './stream.ts';

export const VERSION: string = manifest.version;

/** Prometheus's own defaults. */
const USUAL_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const PROMETHEUS_TEXT = 'text/plain; version=0.0.4; charset=utf-8';

export class Service {
  readonly log: Logger;
  readonly overview: Overview;
  /** Those that `/ready` and the status page answer for, by name. A config that runs alone has the empty name. */
  readonly streams = new Map<string, Stream>();
  /** Whether a named stream's routes go under its name. */
  prefixesRoutes = true;
  private readonly settings: Settings;
  private readonly logs: Logs;
  private readonly http: HttpServer;
  private readonly shared = new Map<string, unknown>();
  private readonly entrances = new Entrances();
  private readonly bucketSeconds: readonly number[];
  private hasComponentRoutes = false;

  /** `writesToStdout` says whether any stream does, in which case logs must not. */
  constructor({ settings, secrets }: Config, writesToStdout: boolean) {
    const { use_histogram_timing, histogram_buckets } = settings.metrics.prometheus;
    this.settings = settings;
    this.logs = new Logs(settings.logger, new Set(secrets), writesToStdout ? 2 : 1);
    this.log = this.logs.logger();
    this.bucketSeconds = use_histogram_timing ? (histogram_buckets.length > 0 ? histogram_buckets : USUAL_BUCKETS) : [];
    this.overview = new Overview(this.streams, this.logs, settings.metrics, this.bucketSeconds);
    this.http = new HttpServer(settings.http, this.log);
    this.addRoutes();
  }

  /** Builds a stream, and adds to the config's files any mistakes that this shows. */
  build(config: Config, name: string = '', parent?: Builder): Stream {
    if (writesToStdout(config)) this.logs.moveToStderr();
    return new Stream(config, this.servicesFor(config, name), parent);
  }

  /** Builds a config's resources alone, for streams or tests to use. */
  resources(config: Config, lifetime: Lifetime): Builder {
    return (this.overview.shared = new Builder(config, this.servicesFor(config, ''), lifetime, undefined, true));
  }

  private servicesFor(config: Config, stream: string): Services {
    for (const secret of config.secrets) this.logs.secrets.add(secret);
    return {
      logs: this.logs,
      metrics: new MetricsRegistry(this.bucketSeconds),
      labels: stream === '' ? {} : { stream },
      shared: this.shared,
      entrances: this.entrances,
      findings: () => this.overview.findings(),
      route: (path, description, handler) => {
        this.hasComponentRoutes = true;
        this.http.route(stream !== '' && this.prefixesRoutes ? `/${stream}${path}` : path, description, handler);
      },
    };
  }

  async open(): Promise<void> {
    this.logs.check();
    if (!this.settings.http.enabled) {
      if (this.hasComponentRoutes)
        this.log.warn('http.enabled is false, so an http_server with no address gets nothing');
      return;
    }
    try {
      await this.http.listen();
      this.overview.backlog.record();
    } catch (error) {
      const problem = `Cannot open the HTTP port: ${describeError(error)}`;
      // A second job on a machine is better run unwatched than not at all, unless someone chose its port.
      if (this.hasComponentRoutes || this.settings.http.address !== DEFAULT_ADDRESS) throw new FatalError(problem);
      this.log.error(problem);
    }
  }

  async close(): Promise<void> {
    await this.http.close();
    const path = this.settings.metrics.prometheus.file_output_path;
    if (path === '') return;
    await writeFile(path, await this.overview.metricsPage()).catch((error: unknown) => {
      throw new FatalError(`Cannot write the metrics file: ${describeError(error)}`);
    });
  }

  private addRoutes(): void {
    const { http } = this;
    const { none, type } = this.settings.metrics;
    const json = (value: unknown): [string, string] => [JSON.stringify(value), 'application/json'];
    http.route('/ping', 'Answers as long as the process runs.', (_, response) => reply(response, 200, 'pong'));
    http.route('/version', 'The version.', (_, response) => reply(response, 200, ...json({ version: VERSION })));
    http.route('/endpoints', 'This list.', (_, response) => reply(response, 200, ...json(http.endpoints)));
    http.route('/ready', '503 while health is failing, and 200 otherwise.', (_, response) => {
      const failing = this.overview.findings().filter(({ health }) => health === 'failing');
      reply(response, failing.length === 0 ? 200 : 503, failing.map((each) => `${headline(each)}\n`).join('') || 'OK');
    });
    http.route('', 'The status page.', async (_, response) =>
      (await import('../observe/status/page.ts')).serveStatusPage(response),
    );
    http.route('/status', 'Health, and all that the status page shows.', (_, response) =>
      reply(response, 200, ...json(this.overview.report(VERSION))),
    );
    for (const path of none || type === 'none' ? [] : ['/metrics', '/stats']) {
      http.route(path, 'Metrics for Prometheus.', async (_, response) =>
        reply(response, 200, await this.overview.metricsPage(), PROMETHEUS_TEXT),
      );
    }
  }
}

export function writesToStdout({ components }: Config): boolean {
  return components.some(({ definition }) => definition.takesStdout);
}
