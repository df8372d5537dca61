/** Renders the table and the chart of docs/performance.md from test/bench/results.json. */
import { readFileSync } from 'node:fs';

interface Figures {
  readonly seconds: number;
  readonly cpuSeconds: number;
  readonly peakMegabytes: number;
}

interface Result {
  readonly group: string;
  readonly name: string;
  readonly rows: number;
  readonly runs: number;
  readonly target: number;
  readonly tiffin: Figures;
  readonly bento?: Figures;
  readonly bare?: Figures;
}

const PAGE = 'docs/performance.md';
const TABLE = /(?<=<!-- prettier-ignore-start -->\n)[^]*(?=<!-- prettier-ignore-end -->)/;

const whole = (value: number): string => Math.round(value).toLocaleString('en');
const ratioOf = ({ tiffin, bento }: Result): number => bento!.seconds / tiffin.seconds;
const times = (ratio: number): string => `${(Math.floor(ratio * 10) / 10).toFixed(1)}×`;

export function benchmarkReport(): Map<string, string> {
  const results = JSON.parse(readFileSync('test/bench/results.json', 'utf8')) as Result[];
  const ordered = results.toSorted((left, right) => left.group.localeCompare(right.group));
  return new Map([
    [PAGE, readFileSync(PAGE, 'utf8').replace(TABLE, () => table(ordered))],
    ['docs/performance.svg', chart(results.filter(({ bento, target }) => bento !== undefined && target > 0))],
  ]);
}

function table(results: readonly Result[]): string {
  const rows = results.map((result) => {
    const { group, name, rows: count, runs, target, tiffin, bento, bare } = result;
    const both = (show: (figures: Figures) => string): string =>
      bento ? `${show(tiffin)} / ${show(bento)}` : show(tiffin);
    const ratio = !bento
      ? ''
      : ratioOf(result) < target
        ? `**${times(ratioOf(result))}, short of ${target}×**`
        : times(ratioOf(result));
    const rates = [tiffin, bento].map((figures) => (figures ? whole(count / figures.seconds) : ''));
    return [
      `${group}: ${name}`,
      whole(count),
      runs,
      ...rates,
      ratio,
      bare && bento ? times(bento.seconds / bare.seconds) : '',
      both(({ cpuSeconds }) => cpuSeconds.toFixed(1)),
      both(({ peakMegabytes }) => whole(peakMegabytes)),
    ];
  });
  const head = [
    'Workload',
    'Rows',
    'Runs',
    'Tiffin, a second',
    'Bento, a second',
    'Ratio',
    'Bare script',
    'CPU s, Tiffin / Bento',
    'Peak MB, Tiffin / Bento',
  ];
  return [head, head.map((_, column) => (column === 0 ? '---' : '--:')), ...rows]
    .map((cells) => `| ${cells.join(' | ')} |\n`)
    .join('');
}

/** A bar for each workload on a logarithmic scale, from the line where both are as fast. */
function chart(results: readonly Result[]): string {
  const [rowHeight, top, width] = [14, 44, 860];
  const height = top + results.length * rowHeight + 8;
  const x = (ratio: number): number => Math.round(500 + 150 * Math.log10(ratio));
  const text = (left: number, y: number, anchor: string, words: string): string =>
    `<text x="${left}" y="${y}" text-anchor="${anchor}">${words.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;

  const grid = [0.2, 0.5, 1, 2, 5, 10, 30, 100].map(
    (ratio) =>
      `<path d="M${x(ratio)} ${top - 4}V${height - 8}" stroke="${ratio === 1 ? '#444' : '#ddd'}"/>${text(x(ratio), top - 8, 'middle', `${ratio}×`)}`,
  );
  const bars = results
    .toSorted((left, right) => ratioOf(right) - ratioOf(left))
    .map((result, index) => {
      const [ratio, y] = [ratioOf(result), top + index * rowHeight];
      const [from, to] = [Math.min(x(1), x(ratio)), Math.max(x(1), x(ratio))];
      const colour = ratio < 1 ? '#b8321f' : ratio < result.target ? '#d9930d' : '#1d7a46';
      const bar = `<rect x="${from}" y="${y + 2}" width="${to - from}" height="10" fill="${colour}"/>`;
      return (
        text(350, y + 11, 'end', `${result.group}: ${result.name}`) + bar + text(to + 4, y + 11, 'start', times(ratio))
      );
    });
  const title = text(
    width / 2,
    16,
    'middle',
    "Tiffin's speed as a multiple of Bento's. Green meets its target, amber falls short, and red is slower than Bento.",
  );
  const frame = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="10" fill="#222">`;
  return [frame, `<rect width="${width}" height="${height}" fill="#fff"/>`, title, ...grid, ...bars, '</svg>\n'].join(
    '\n',
  );
}
