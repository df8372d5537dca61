/// <reference lib="dom" />
import type { Part, Report } from '../report.ts';
import type { Kit } from './kit.ts';

/** Returns what draws the streams. It remembers the last report, for the rates. */
export function streamCards({ element, row, whole, bytes, time }: Kit): (report: Report) => HTMLElement[] {
  let totals = new Map<string, { total: number; at: number }>();

  /** A series' name, its caption, how to show it, and whether to leave it out at zero or to stress it above. */
  const FIGURES: readonly (readonly [RegExp, string, (value: number) => string, ('rare' | 'bad')?])[] = [
    [/^input_received$/, 'rows read', whole],
    [/^output_sent$/, 'rows delivered', whole],
    [/_tail_files$/, 'files', whole],
    [/_tail_lag_bytes$/, 'not yet read', bytes],
    [/_tail_held_bytes$/, 'unfinished lines', bytes, 'rare'],
    [/^buffer_backlog_messages$/, 'rows waiting', whole],
    [/^buffer_(backlog_bytes|active)$/, 'their size', bytes],
    [/^buffer_oldest_age_seconds$/, 'longest wait', time, 'rare'],
    [/^buffer_dead_letters$/, 'dead letters', whole, 'bad'],
    [/_tail_blocked_files$/, 'unreadable files', whole, 'bad'],
    [/_bad_rows$/, 'bad rows so far', whole, 'rare'],
    [/^processor_error$/, 'failures so far', whole, 'rare'],
    [/_tail_lost_bytes$/, 'lost so far', bytes, 'rare'],
    [/_dropped$/, 'rows dropped so far', whole, 'rare'],
  ];

  function figureRows({ figures }: Part): HTMLElement[] {
    return FIGURES.flatMap(([pattern, caption, show, stress]) =>
      Object.entries(figures)
        .filter(([name, value]) => pattern.test(name) && (value > 0 || !stress))
        .map(([, value]) => row(caption, show(value), stress)),
    );
  }

  function feedList({ feeds, feedCount }: Part, now: number): HTMLElement | string {
    if (feeds.length === 0) return '';
    const lines = feeds.map(({ name, lastRowAt, lagBytes, lagSeconds }) => {
      const lag = lagBytes ? bytes(lagBytes) : lagSeconds === undefined ? '' : time(lagSeconds);
      const age = lastRowAt === undefined ? 'none yet' : `${time((now - lastRowAt) / 1000)} ago`;
      return row(name, element('span', '', age, lag && element('small', '', `${lag} behind`)));
    });
    const which = feedCount > feeds.length ? `, of the latest ${feeds.length}` : '';
    const caption = element('h4', '', feeds.length > 1 ? `Last row, quietest first${which}` : 'Last row');
    const more = element('details', '', element('summary', '', `${lines.length - 5} more`), ...lines.slice(5));
    return element('div', 'feeds', caption, ...lines.slice(0, 5), lines.length > 5 ? more : '');
  }

  return ({ streams, now, uptimeSeconds }) => {
    const before = totals;
    totals = new Map();

    function rate({ figures }: Part, id: string): string {
      const total = figures.input_received ?? figures.output_sent ?? figures.processor_sent ?? figures.buffer_sent;
      if (total === undefined) return '';
      totals.set(id, { total, at: uptimeSeconds });
      const last = before.get(id);
      return last && last.total <= total ? `${whole((total - last.total) / (uptimeSeconds - last.at))}/s` : '…';
    }

    function card(part: Part, stream: string): HTMLElement {
      const { label, type, path, target, state = '', trouble, recovered } = part;
      const place = /\.(\d+)(?:\.output)?$/.exec(path)?.[1];
      const figures = state === 'stopped' ? [] : figureRows(part);
      const isSaid = figures.some(({ firstChild }) => firstChild!.textContent === trouble);
      const ended = recovered && !trouble && `${recovered.kind} ended ${time((now - recovered.at) / 1000)} ago`;
      return element(
        'div',
        `card ${state}`,
        row(element('b', '', label || type), element('b', 'rate', rate(part, `${stream} ${path} ${label}`))),
        row(label ? type : place === undefined ? '' : `no. ${Number(place) + 1}`, element('span', 'state', state)),
        element('div', 'target', target),
        element('div', 'kind', isSaid ? '' : (trouble ?? '')),
        element('div', '', ...figures),
        element('small', '', ended || ''),
        element('div', '', feedList(part, now)),
        ...part.children.map((child) => card(child, stream)),
      );
    }

    return streams.map(({ name, health, input, buffer, processors, output }) => {
      const stages = {
        Input: [input],
        Buffer: buffer.type === 'none' ? [] : [buffer],
        Pipeline: processors,
        Output: [output],
      };
      const drawn = Object.entries(stages)
        .filter(([, parts]) => parts.length > 0)
        .map(([title, parts]) =>
          element('div', 'stage', element('h3', '', title), ...parts.map((part) => card(part, name))),
        );
      const title = name && element('h2', '', name, element('span', `verdict ${health}`, health));
      return element('section', '', title, element('div', 'flow', ...drawn));
    });
  };
}
