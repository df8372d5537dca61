/** What the status page shows: names and numbers only, never a payload, a setting or the text of an error. */
import type { Labels } from '../../../core/component/context.ts';
import type { ComponentConfig } from '../../../core/component/define.ts';
import type { Config } from '../../config/load.ts';
import type { MetricsRegistry } from '../metrics.ts';

export type State = 'working' | 'connecting' | 'failing' | 'finished';

export interface WatchedStream {
  readonly config: Config;
  /** The state of the input or output at a path, if it has one. */
  stateAt(path: string): State | undefined;
}

export interface Part {
  readonly id: string;
  readonly type: string;
  readonly label: string;
  readonly state: State | undefined;
  /** The component's series, by name. */
  readonly figures: Readonly<Record<string, number>>;
  readonly children: readonly Part[];
}

export interface Report {
  readonly version: string;
  readonly uptimeSeconds: number;
  readonly streams: readonly { name: string; input: Part; buffer: Part; processors: Part[]; output: Part }[];
  /** Oldest first: seconds ago, and messages in all buffers then. */
  readonly backlog: readonly (readonly [number, number])[];
}

export function describeStream(
  name: string,
  stream: WatchedStream,
  metrics: MetricsRegistry,
): Report['streams'][number] {
  const { settings, components } = stream.config;
  const isBelow = (inner: ComponentConfig, outer: ComponentConfig): boolean => inner.path.startsWith(`${outer.path}.`);

  function part(config: ComponentConfig, above: readonly ComponentConfig[] = []): Part {
    const { kind, name: type } = config.definition;
    const below = components.filter((other) => isBelow(other, config) && other.definition.kind !== 'scanner');
    const nested = below.filter((inner) => !below.some((outer) => isBelow(inner, outer)));
    const named =
      type === 'resource'
        ? components.filter((other) => other.label === config.settings && other.definition.kind === kind)
        : [];
    return {
      id: `${name} ${config.path}`,
      type,
      label: config.label,
      state: stream.stateAt(config.path),
      figures: figuresOf(metrics, { path: config.path, ...(name !== '' && { stream: name }) }),
      children: [...nested, ...named]
        .filter((child) => !above.includes(child))
        .map((child) => part(child, [...above, config])),
    };
  }

  return {
    name,
    input: part(settings.input),
    buffer: part(settings.buffer),
    processors: settings.pipeline.processors.map((config) => part(config)),
    output: part(settings.output),
  };
}

/** Only Tiffin's own series: a `metric` processor's may be made of payloads. */
const SHOWN = /^(input|buffer|processor|output|csv_tail|file_tail|sql)_/;

function figuresOf(metrics: MetricsRegistry, { path, stream }: Labels): Record<string, number> {
  const figures: Record<string, number> = {};
  for (const series of metrics.series) {
    const { name, labels } = series;
    if (series.type === 'timer' || labels.path !== path || labels.stream !== stream || !SHOWN.test(name)) continue;
    const join = name.endsWith('_seconds') ? Math.max : (left: number, right: number): number => left + right;
    figures[name] = join(figures[name] ?? 0, series.data.read());
  }
  return figures;
}
