import { collectDefaultMetrics, Registry, type Metric } from 'prom-client';
import type { Labels } from '../../core/component/context.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { Message } from '../../core/message/message.ts';
import type { MetricsSettings } from '../config/schema.ts';
import type { MetricsRegistry, Series, Tally, Timing } from './metrics.ts';

/** Prometheus keeps such labels for itself, and refuses a whole page that has `__name__`. */
const RESERVED = /^__+/;

interface Sample {
  readonly metricName?: string;
  readonly labels: Labels;
  readonly value: number;
}

/** Returns a function that renders the page that Prometheus scrapes. `bucketSeconds` is empty unless timings are histograms. */
export function prometheusPage(
  bucketSeconds: readonly number[],
  settings: MetricsSettings,
): (registries: readonly MetricsRegistry[]) => Promise<string> {
  const runtime = runtimeMetrics(settings.prometheus);
  const exported = new WeakMap<Series, Series | undefined>();

  return (registries) => {
    const all: Series[] = [];
    for (const series of registries.flatMap((registry) => [...registry.series])) {
      if (!exported.has(series))
        exported.set(series, renamed(renamed(withBentoPath(series), series.mapping), settings.mapping));
      if (exported.get(series)) all.push(exported.get(series)!);
    }
    const registry = Registry.merge([runtime]);
    for (const family of groupBy(all, (series) => series.name)) {
      const { name, type: kind } = family[0]!;
      if (registry.getSingleMetric(name)) continue;
      const type = kind !== 'timer' ? kind : bucketSeconds.length > 0 ? 'histogram' : 'summary';
      // A mapping may give several series one name and one set of labels. They are added up.
      const alike = groupBy(
        family.filter((series) => series.type === kind),
        (series) => JSON.stringify(series.labels),
      );
      const values = alike.flatMap((group) => samplesOf(group, bucketSeconds, settings));
      const metric = { name, type, help: `Tiffin ${type}`, values };
      registry.registerMetric({ name, get: () => metric } as unknown as Metric);
    }
    return registry.metrics();
  };
}

function runtimeMetrics({ add_process_metrics, add_go_metrics }: MetricsSettings['prometheus']): Registry {
  const registry = new Registry();
  if (add_process_metrics || add_go_metrics) collectDefaultMetrics({ register: registry });
  for (const { name } of registry.getMetricsAsArray()) {
    if (!(name.startsWith('process_') ? add_process_metrics : add_go_metrics)) registry.removeSingleMetric(name);
  }
  return registry;
}

/** A resource is known by its label, so its place in the list is no part of its path. */
function withBentoPath(series: Series): Series {
  const path = series.labels.path?.replace(/^(root\.\w+_resources)\.\d+/, '$1');
  return path === undefined ? series : { ...series, labels: { ...series.labels, path } };
}

function renamed(series: Series | undefined, mapping: Mapping | undefined): Series | undefined {
  if (series === undefined) return undefined;
  let message: Message | null = Message.ofValue(series.name, series.labels);
  try {
    if (mapping) message = mapping.map([message], 0);
  } catch {
    // As in Bento, a series that the mapping fails on keeps its name.
  }
  if (message === null) return undefined;
  const name = message.isStructured ? series.name : message.text;
  const labels = Object.entries(message.metadata)
    .map(
      ([key, value]) =>
        [legalName(key).replace(RESERVED, '_'), typeof value === 'string' ? value : jsonText(value)] as const,
    )
    .sort(([left], [right]) => (left < right ? -1 : 1));
  return { ...series, name: legalName(name), labels: Object.fromEntries(labels) };
}

function legalName(name: string): string {
  return name.replace(/\W/g, '_').replace(/^(?=\d|$)/, '_');
}

function samplesOf(group: readonly Series[], bucketSeconds: readonly number[], settings: MetricsSettings): Sample[] {
  const { name, labels, type } = group[0]!;
  const total = <T>(read: (data: T) => number): number => group.reduce((sum, { data }) => sum + read(data as T), 0);
  if (type !== 'timer') return [{ labels, value: total((tally: Tally) => tally.read()) }];

  const count = total((timing: Timing) => timing.count);
  const sum = total((timing: Timing) => timing.sum);
  const totals = (unit: number): Sample[] => [
    { metricName: `${name}_sum`, labels, value: sum / unit },
    { metricName: `${name}_count`, labels, value: count },
  ];
  if (bucketSeconds.length > 0) {
    const bucket = (le: string, value: number): Sample => ({
      metricName: `${name}_bucket`,
      labels: { ...labels, le },
      value,
    });
    let below = 0;
    const buckets = bucketSeconds.map((bound, at) =>
      bucket(String(bound), (below += total((timing: Timing) => timing.buckets[at]!))),
    );
    return [...buckets, bucket('+Inf', count), ...totals(1e9)];
  }
  const sorted = group.flatMap(({ data }) => (data as Timing).samples).sort((left, right) => left - right);
  const quantiles = settings.prometheus.summary_quantiles_objectives.map(({ quantile }) => ({
    labels: { ...labels, quantile: String(quantile) },
    value: Math.round(sorted[Math.max(Math.ceil(quantile * sorted.length) - 1, 0)] ?? 0),
  }));
  return [...quantiles, ...totals(1)];
}

function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}
