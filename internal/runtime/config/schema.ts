/** The top level of a config. */
import { z } from 'zod';
import {
  childBuffer,
  childCache,
  childInput,
  childOutput,
  childProcessor,
  childProcessors,
  childRateLimit,
  duration,
  noSettings,
  optionalDuration,
  optionalMapping,
  unsupported,
} from '../../core/component/fields.ts';
import { listenerFields } from '../net/server/listener-fields.ts';
import { passwordCheckField } from '../net/server/password-check.ts';

export const DEFAULT_ADDRESS = '0.0.0.0:4195';

const http = z.strictObject({
  enabled: z.boolean().default(true).describe('Whether to open the port.'),
  address: z.string().default(DEFAULT_ADDRESS).describe('Where to listen.'),
  root_path: z.string().default('/bento').describe('Each route is also served under this prefix.'),
  ...listenerFields,
  basic_auth: passwordCheckField,
  debug_endpoints: unsupported(false),
});

const logger = z.strictObject({
  level: z
    .string()
    .toUpperCase()
    .pipe(z.enum(['OFF', 'NONE', 'FATAL', 'ERROR', 'WARN', 'INFO', 'DEBUG', 'TRACE', 'ALL']))
    .prefault('INFO')
    .describe('The least severe level to log: OFF, FATAL, ERROR, WARN, INFO, DEBUG, TRACE or ALL.'),
  format: z.enum(['logfmt', 'json']).default('logfmt').describe('The form of each line.'),
  add_timestamp: z.boolean().default(true).describe('Whether each line has the time.'),
  level_name: z.string().default('level').describe('The key of the level.'),
  timestamp_name: z.string().default('time').describe('The key of the time.'),
  message_name: z.string().default('msg').describe('The key of the text.'),
  static_fields: z.record(z.string(), z.string()).default({ '@service': 'tiffin' }).describe('Added to every line.'),
  file: z
    .strictObject({
      path: z.string().default('').describe('Append logs to this file instead.'),
      rotate: z
        .boolean()
        .default(false)
        .describe('Start a new file at 10 MiB. The one before it is kept, with the time in its name.'),
      rotate_max_age_days: z
        .int()
        .min(0)
        .default(0)
        .describe('Delete that file at a start this many days later; 0 for never.'),
    })
    .prefault({})
    .describe('Logging to a file.'),
  log_all_errors: z.boolean().default(false).describe('Log every failure of a processor, with no limit on the rate.'),
});

const prometheus = z.strictObject({
  use_histogram_timing: z
    .boolean()
    .default(false)
    .describe('Give timings as histograms in seconds, not summaries in nanoseconds.'),
  histogram_buckets: z
    .array(z.number())
    .refine((bounds) => bounds.every((bound, at) => at === 0 || bound > bounds[at - 1]!), 'must be in rising order')
    .default([])
    .describe("Upper bounds in seconds; Prometheus's usual ones if empty."),
  summary_quantiles_objectives: z
    .array(z.strictObject({ quantile: z.number().min(0).max(1), error: z.number().optional() }))
    .default([{ quantile: 0.5 }, { quantile: 0.9 }, { quantile: 0.99 }])
    .describe('The quantiles of each summary.'),
  add_process_metrics: z.boolean().default(false).describe('Add the CPU time, memory and open files of the process.'),
  add_go_metrics: z.boolean().default(false).describe("Add the runtime's own metrics, which here are Node's."),
  file_output_path: z.string().default('').describe('Write the metrics to this file at exit.'),
  push_url: unsupported(),
  push_interval: unsupported(),
  push_job_name: unsupported('bento_push'),
  push_basic_auth: unsupported({ username: '', password: '' }),
  use_default_registry: unsupported(false),
});

const lacking = z.never('this Bento exporter is not supported').optional().meta({ unsupported: true });

const metrics = z.strictObject({
  type: z.enum(['prometheus', 'none']).optional().describe('Another way to name the exporter.'),
  prometheus: prometheus.prefault({}).describe('Serves metrics at `/metrics` and `/stats`. This is the default.'),
  none: noSettings.optional().describe('Serves no metrics.'),
  mapping: optionalMapping.describe(
    'Renames or drops each series: `this` is its name, and its labels are the metadata.',
  ),
  aws_cloudwatch: lacking,
  influxdb: lacking,
  json_api: lacking,
  logger: lacking,
  statsd: lacking,
});

const tracer = z.strictObject({
  type: z.literal('none').optional(),
  none: noSettings.optional(),
  gcp_cloudtrace: lacking,
  jaeger: lacking,
  open_telemetry_collector: lacking,
});

const errorHandling = z.strictObject({
  strategy: z
    .enum(['none', 'reject', 'retry'])
    .default('reject')
    .describe(
      'What becomes of a message whose failure nothing handles. `reject` waits out an outage, and makes a dead letter of any other. `retry` processes it again until it goes through. `none` delivers it as it is.',
    ),
  log: z
    .strictObject({
      enabled: z.boolean().default(false).describe('Log each such message, with no limit on the rate.'),
      add_payload: z.boolean().default(false).describe('Put its payload in the log.'),
      sampling_ratio: z.number().min(0).max(1).default(1).describe('The fraction of them to log.'),
    })
    .prefault({})
    .describe('Logging of failed messages.'),
});

export const resourceFields = {
  input_resources: z.array(childInput).prefault([]).describe('Inputs that `resource` can name by label.'),
  processor_resources: z.array(childProcessor).prefault([]).describe('Processors that `resource` can name by label.'),
  output_resources: z.array(childOutput).prefault([]).describe('Outputs that `resource` can name by label.'),
  cache_resources: z.array(childCache).prefault([]).describe('Caches, each with a label.'),
  rate_limit_resources: z.array(childRateLimit).prefault([]).describe('Rate limits, each with a label.'),
};

const tests = z.array(z.unknown()).optional().describe('Unit tests, for `tiffin test`.');

export const resourcesSchema = z.strictObject({ ...resourceFields, tests });

export const configSchema = z.strictObject({
  input: childInput.prefault({}).describe('Where messages come from.'),
  buffer: childBuffer.prefault({}).describe('Where they wait.'),
  pipeline: z
    .strictObject({
      threads: z
        .int()
        .default(-1)
        .describe(
          'How many batches are processed at once; -1 for one a core, or for 256 if the pipeline only maps and looks things up. Their waits overlap, and order is kept. Computing itself takes one core.',
        ),
      processors: childProcessors.describe('Applied to each batch in turn.'),
    })
    .prefault({})
    .describe('What is done to them.'),
  output: childOutput.prefault({}).describe('Where they go.'),
  ...resourceFields,
  state: z
    .strictObject({
      path: z
        .string()
        .min(1)
        .default('./tiffin-state.db')
        .describe('Made only if there is a position or a dead letter to keep.'),
    })
    .prefault({})
    .describe('Where positions and dead letters are kept when there is no `sqlite` buffer.'),
  error_handling: errorHandling.prefault({}).describe('What follows when a processor fails.'),
  http: http.prefault({}).describe('The port for health checks, metrics and the status page.'),
  logger: logger
    .prefault({})
    .describe('Logs. They go to standard output, or to standard error if any output writes there.'),
  metrics: metrics.prefault({}).describe('Metrics.'),
  tracer: tracer.optional().meta({ unsupported: true }),
  shutdown_delay: optionalDuration
    .transform((ms) => ms ?? 0)
    .describe('How long to go on running after a signal, or after the input ends.'),
  shutdown_timeout: duration
    .prefault('10s')
    .describe('Work in flight gets three quarters of this after a signal. The default, 10s, fits what Docker allows.'),
  tests,
});

export type Settings = z.output<typeof configSchema>;
export type HttpSettings = Settings['http'];
export type LoggerSettings = Settings['logger'];
export type MetricsSettings = Settings['metrics'];
