/// <reference lib="dom" />
import type { Part, Report } from './report.ts';

/** Runs in the browser, from its own source text, so it can use nothing outside itself. Text is only ever set as text. */
export function drawStatus(): void {
  let previous: { at: number; totals: Map<string, number> } | undefined;
  let totals = new Map<string, number>();

  const whole = (count: number): string => Math.round(count).toLocaleString('en');
  const scaled = (amount: number, units: readonly (readonly [number, string])[]): string => {
    const [size, unit] = units.findLast(([least]) => amount >= least) ?? units[0]!;
    return `${(amount / size).toLocaleString('en', { maximumFractionDigits: size === 1 ? 0 : 1 })} ${unit}`;
  };
  const bytes = (count: number): string =>
    scaled(count, [
      [1, 'B'],
      [1e3, 'kB'],
      [1e6, 'MB'],
      [1e9, 'GB'],
    ]);
  const time = (seconds: number): string =>
    scaled(seconds, [
      [1, 's'],
      [60, 'min'],
      [3600, 'h'],
      [86_400, 'days'],
    ]);

  /** A series' name, its caption, how to show it, and whether anything but zero is bad news. */
  const ROWS: readonly (readonly [RegExp, string, (value: number) => string, boolean?])[] = [
    [/^input_received$/, 'read', whole],
    [/^output_sent$/, 'delivered', whole],
    [/_tail_files$/, 'files', whole],
    [/_tail_lag_bytes$/, 'lag', bytes],
    [/^sql_cursor_lag_seconds$/, 'lag', time],
    [/^buffer_backlog_messages$/, 'backlog', whole],
    [/^buffer_(backlog_bytes|active)$/, 'size', bytes],
    [/^buffer_oldest_age_seconds$/, 'oldest', time],
    [/^buffer_full$/, 'full', () => 'input is paused', true],
    [/^buffer_dead_letters$/, 'dead letters', whole, true],
    [/_tail_blocked_files$/, 'unreadable files', whole, true],
    [/_bad_rows$/, 'bad rows', whole, true],
    [/^(processor|output)_error$/, 'errors', whole, true],
    [/_dropped$/, 'dropped', whole, true],
  ];

  function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function rate({ id, figures }: Part): string {
    const total = figures.input_received ?? figures.output_sent ?? figures.processor_sent ?? figures.buffer_sent;
    if (total === undefined) return '';
    totals.set(id, total);
    const before = previous?.totals.get(id);
    return before === undefined
      ? '…'
      : `${whole((Math.max(total - before, 0) * 1000) / (performance.now() - previous!.at))}/s`;
  }

  function card(part: Part): HTMLElement {
    const rows = ROWS.flatMap(([pattern, caption, show, isBad]) =>
      Object.entries(part.figures)
        .filter(([name, value]) => pattern.test(name) && (value > 0 || !isBad))
        .map(([, value]) =>
          element('div', isBad ? 'row bad' : 'row', element('span', '', caption), element('span', '', show(value))),
        ),
    );
    const title = element('div', 'row', element('b', '', part.label || part.type), element('b', 'rate', rate(part)));
    const notes = element(
      'div',
      'row',
      element('span', '', part.label ? part.type : ''),
      element('span', 'state', part.state ?? ''),
    );
    return element('div', `card ${part.state ?? ''}`, title, notes, ...rows, ...part.children.map(card));
  }

  function diagram({ name, input, buffer, processors, output }: Report['streams'][number]): HTMLElement {
    const stages = [
      ['Input', [input]],
      ['Buffer', buffer.type === 'none' ? [] : [buffer]],
      ['Pipeline', processors],
      ['Output', [output]],
    ] as const;
    const drawn = stages
      .filter(([, parts]) => parts.length > 0)
      .map(([title, parts]) => element('div', 'stage', element('h3', '', title), ...parts.map(card)));
    return element('section', '', name ? element('h2', '', name) : '', element('div', 'flow', ...drawn));
  }

  function chart(points: Report['backlog']): HTMLElement {
    const span = Math.max(points[0]![0], 1);
    const most = Math.max(...points.map(([, count]) => count));
    const shape = document.createElementNS('http://www.w3.org/2000/svg', 'polygon');
    shape.setAttribute(
      'points',
      `0,100 ${points.map(([ago, count]) => `${100 - (100 * ago) / span},${100 - (96 * count) / (most || 1)}`).join(' ')} 100,100`,
    );
    const svg = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
    svg.setAttribute('viewBox', '0 0 100 100');
    svg.setAttribute('preserveAspectRatio', 'none');
    svg.append(shape);
    const row = (left: string, right: string): HTMLElement =>
      element('div', 'row', element('span', '', left), element('span', '', right));
    return element(
      'section',
      '',
      element('h3', '', 'Backlog'),
      element(
        'div',
        'card',
        row(`at most ${whole(most)} messages`, `${whole(points.at(-1)![1])} now`),
        svg,
        row(`${time(span)} ago`, 'now'),
      ),
    );
  }

  function verdict(report: Report): [string, string] {
    const flatten = (part: Part): Part[] => [part, ...part.children.flatMap(flatten)];
    const parts = report.streams.flatMap(({ input, buffer, output }) => [input, buffer, output].flatMap(flatten));
    const down = parts
      .filter(({ state }) => state === 'failing' || state === 'connecting')
      .map((part) => `${part.label || part.type} is ${part.state}`);
    if (parts.some(({ figures }) => figures.buffer_full)) down.push('the buffer is full');
    return down.length > 0 ? ['failing', down.join(', ')] : ['working', 'Healthy'];
  }

  async function refresh(): Promise<void> {
    const headline = document.querySelector('#verdict')!;
    try {
      // A relative address would carry the page's password, which fetch refuses.
      const address = new URL(`${location.pathname.replace(/\/$/, '')}/status`, location.origin);
      const report = (await (await fetch(address, { signal: AbortSignal.timeout(10_000) })).json()) as Report;
      [headline.className, headline.textContent] = verdict(report);
      document.querySelector('#about')!.textContent = `version ${report.version}, up ${time(report.uptimeSeconds)}`;
      const hasBacklog = JSON.stringify(report.streams).includes('buffer_backlog_messages');
      document
        .querySelector('main')!
        .replaceChildren(...report.streams.map(diagram), hasBacklog ? chart(report.backlog) : '');
      previous = { at: performance.now(), totals };
      totals = new Map();
    } catch {
      [headline.className, headline.textContent] = ['failing', 'Tiffin is not answering'];
    }
    setTimeout(() => void refresh(), 1000);
  }

  void refresh();
}
