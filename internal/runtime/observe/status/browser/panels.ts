/// <reference lib="dom" />
import type { Report } from '../report.ts';
import type { Kit } from './kit.ts';

export function troubleList({ element, row, time, whole }: Kit, { troubles, troubleCount, now }: Report): HTMLElement {
  const entries = troubles.map(({ health, stream, part, path, label, kind, subject, since, advice, command }) => {
    const where = [stream, part].filter(Boolean).join(' / ');
    const place = [subject, label === '' && /\d/.test(path) && path.replace(/^root\./, '')].filter(Boolean).join(' · ');
    return element(
      'div',
      `card trouble ${health}`,
      row(element('b', '', where && `${where}: `, element('span', 'kind', kind)), `for ${time((now - since) / 1000)}`),
      element('div', 'target', place),
      element('div', '', advice ?? (command ? '' : 'The log has more.')),
      element('code', '', command ?? ''),
    );
  });
  const more = troubleCount - troubles.length;
  return element('section', 'troubles', ...entries, more > 0 ? element('p', '', `and ${whole(more)} more`) : '');
}

export function backlogChart({ element, row, time, whole }: Kit, { backlog, streams }: Report): HTMLElement {
  if (!JSON.stringify(streams).includes('buffer_backlog_messages')) return element('section', '');
  const span = Math.max(backlog[0]![0], 1);
  const most = Math.max(...backlog.map(([, count]) => count));
  const points = backlog.map(([ago, count]) => `${100 - (100 * ago) / span},${100 - (96 * count) / (most || 1)}`);
  const shape = document.createElementNS('http://www.w3.org/2000/svg', 'polygon');
  shape.setAttribute('points', `0,100 ${points.join(' ')} 100,100`);
  const svg = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
  svg.setAttribute('viewBox', '0 0 100 100');
  svg.setAttribute('preserveAspectRatio', 'none');
  svg.append(shape);
  const chart = element('div', 'card', row(`at most ${whole(most)}`, ''), svg, row(`${time(span)} ago`, 'now'));
  return element('section', '', element('h3', '', 'Rows waiting'), chart);
}
