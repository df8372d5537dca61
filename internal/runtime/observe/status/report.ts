/** What `/status` gives: names, kinds and numbers, and never a payload, a secret or the text of an error. */
import type { ComponentConfig } from '../../../core/component/define.ts';
import type { Feed, Finding, Verdict } from '../../../core/component/health.ts';
import { verdictOf } from '../../health/assess.ts';
import { targetOf } from '../../health/board.ts';
import type { Branch, Outline } from '../../config/outline.ts';
import type { PartHealth } from '../../health/part.ts';
import type { MetricsRegistry } from '../metrics.ts';

/** Of one input. Each is a line of the page, and two series. */
const MOST_FEEDS = 200;

export interface WatchedStream {
  outline(): Outline;
  part(config: ComponentConfig): WatchedPart;
}

export interface WatchedPart {
  readonly health: PartHealth | undefined;
  readonly metrics: MetricsRegistry;
  /** Only an input or an output that talks to something has one. */
  readonly activity: 'working' | 'finished' | 'stopped' | undefined;
}

export interface Part {
  readonly type: string;
  readonly label: string;
  readonly path: string;
  /** The file or host that it works on. */
  readonly target: string;
  readonly state: WatchedPart['activity'] | 'degraded' | 'failing';
  /** The kind of its worst trouble. */
  readonly trouble: string | undefined;
  readonly recovered: PartHealth['recovered'];
  /** The component's series, by name. */
  readonly figures: Readonly<Record<string, number>>;
  /** Those with the latest rows, and the quietest of them first. */
  readonly feeds: readonly Feed[];
  readonly feedCount: number;
  readonly children: readonly Part[];
}

export interface StreamReport {
  readonly name: string;
  readonly input: Part;
  readonly buffer: Part;
  readonly processors: readonly Part[];
  readonly output: Part;
}

/** Times are in milliseconds since 1970. */
export interface Report {
  readonly health: Verdict;
  /** The worst first. */
  readonly troubles: readonly Omit<Finding, 'detail'>[];
  readonly troubleCount: number;
  readonly version: string;
  readonly now: number;
  readonly uptimeSeconds: number;
  readonly streams: readonly (StreamReport & { readonly health: Verdict })[];
  /** Oldest first: seconds ago, and the most messages in all buffers since the point before. */
  readonly backlog: readonly (readonly [number, number])[];
}

/** `hide` takes secrets out of a name. */
export function describeStream(name: string, stream: WatchedStream, hide: (text: string) => string): StreamReport {
  const figures = new Map<MetricsRegistry, Figures>();

  function part({ config, children }: Branch): Part {
    const { health, metrics, activity } = stream.part(config);
    const troubles = health?.troubles ?? [];
    const verdict = verdictOf(troubles);
    const feeds = health?.currentFeeds ?? [];
    const latestFirst = feeds.toSorted((left, right) => (right.lastRowAt ?? 0) - (left.lastRowAt ?? 0));
    if (!figures.has(metrics)) figures.set(metrics, figuresIn(metrics));
    return {
      type: config.definition.name,
      label: config.label,
      path: config.path,
      target: hide(targetOf(config)),
      state: verdict === 'healthy' ? activity : verdict,
      trouble: troubles.find((trouble) => trouble.health === verdict)?.kind,
      recovered: health?.recovered,
      figures: figures.get(metrics)!.get(`${config.path} ${config.label}`) ?? {},
      feeds: latestFirst
        .slice(0, MOST_FEEDS)
        .reverse()
        .map((feed) => ({ ...feed, name: hide(feed.name) })),
      feedCount: feeds.length,
      children: children.map(part),
    };
  }

  const { input, buffer, processors, output } = stream.outline();
  return { name, input: part(input), buffer: part(buffer), processors: processors.map(part), output: part(output) };
}

export function partsOf({ input, buffer, processors, output }: StreamReport): Part[] {
  const flatten = (part: Part): Part[] => [part, ...part.children.flatMap(flatten)];
  return [input, buffer, ...processors, output].flatMap(flatten);
}

/** Only Tiffin's own series: a `metric` processor's may be made of payloads. */
const SHOWN = /^(input|buffer|processor|output|csv_tail|file_tail|sql)_/;

/** By path and label. */
type Figures = Map<string, Record<string, number>>;

function figuresIn(metrics: MetricsRegistry): Figures {
  const byPart: Figures = new Map();
  for (const series of metrics.series) {
    const { name, labels } = series;
    if (series.type === 'timer' || !SHOWN.test(name)) continue;
    const key = `${labels.path} ${labels.label}`;
    const figures = byPart.get(key) ?? {};
    const join = name.endsWith('_seconds') ? Math.max : (left: number, right: number): number => left + right;
    figures[name] = join(figures[name] ?? 0, series.data.read());
    byPart.set(key, figures);
  }
  return byPart;
}
