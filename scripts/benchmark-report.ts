/** Renders the table and the chart of docs/performance.md, and the README's table from test/bench/results.json. */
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
  readonly tiffin: Figures;
  readonly bento?: Figures;
  readonly telegraf?: Figures;
  readonly bare?: Figures;
}

const TABLE = /(?<=<!-- prettier-ignore-start -->\n)[^]*(?=<!-- prettier-ignore-end -->)/;

/** The README has the first of these lists, and the page has both. */
const HEADLINES = [
  ['following: The main job', 'Following a CSV file through the buffer'],
  ["tables: The main job's file, by sql_table", 'Following a CSV file into PostgreSQL, exactly once'],
  ['buffer: No batching', 'CSV through the buffer, no batching'],
  ['buffer: CSV, tuned for Bento', 'CSV through the buffer, tuned for Bento'],
  ['sql: Table through the buffer', 'A PostgreSQL table through the buffer'],
  ['net: HTTP in', 'HTTP posts into the buffer'],
  ['bloblang: Mapping only', 'JSON lines through a mapping'],
  ['sql: Into PostgreSQL', 'CSV into PostgreSQL'],
  ['brokers: Into MQTT', 'CSV into MQTT'],
] as const;
const OTHERS = [
  ["following: The main job, with Telegraf's disk buffer", 'Following a CSV file, with both buffers on disk'],
  ['following: A file of 10,000 rows', 'Following a short CSV file'],
  ['following: 40 columns of numbers', 'Following 40 columns of numbers'],
  ['following: 3 columns, quoted and not ASCII', 'Following 3 columns, quoted and not ASCII'],
  ['buffer: Drain after an outage', 'A restart on a backlog'],
  ['buffer: Messages of 1 MB', 'Messages of 1 MB through the buffer'],
  ['files: csv scanner', 'CSV into JSON lines'],
  ['files: one document in each file', 'Reading a file for each message'],
  ['files: a file for each message, lines', 'Writing a file for each message'],
  ['bloblang: a few of 300 JSON fields', 'Reading a few of 300 JSON fields'],
  ['bloblang: a field added to 300 JSON fields', 'Adding a field to 300 JSON fields'],
  ['bloblang: 100 mixed processors in a chain', 'A chain of 100 mixed processors'],
  ['bloblang: 200 mutations in a chain', 'A chain of 200 mutations that each add a field'],
  ['bloblang: 1,000 assignments', 'A mapping of 1,000 assignments'],
  ['net: http_client output, by default (Tiffin keeps order)', '`http_client` output, in order'],
  ['net: http_client output, 64 in flight', '`http_client` output, 64 in flight'],
  ['net: socket_server', '`socket_server` input'],
  ['brokers: mqtt input', '`mqtt` input'],
  ['brokers: nats_jetstream output', '`nats_jetstream` output'],
  ['brokers: amqp_0_9 output', '`amqp_0_9` output'],
  ['brokers: nats output, 50 kB messages', '`nats` output, messages of 50 kB'],
  ['tables: 4 columns with a timestamp, by sql_table', 'Following 4 columns with a timestamp into PostgreSQL'],
  ["tables: The main job's file, by sql_insert", 'Following a CSV file into PostgreSQL, by `sql_insert`'],
  ['sql: Into SQLite', 'CSV into SQLite'],
  ['sql: Look-ups in PostgreSQL', 'Look-ups in PostgreSQL'],
  ['routing: start-up: one message', 'Starting, for one message'],
] as const;

const whole = (value: number): string => Math.round(value).toLocaleString('en');
const peerOf = ({ bento, telegraf }: Result): Figures => (bento ?? telegraf)!;
const peerName = ({ bento }: Result): string => (bento ? 'Bento' : 'Telegraf');
const rateOf = ({ rows }: Result, { seconds }: Figures): string => whole(Number((rows / seconds).toPrecision(3)));
const ratioOf = (result: Result): number => peerOf(result).seconds / result.tiffin.seconds;
const times = (ratio: number): string => `${(Math.floor(ratio * 10) / 10).toFixed(1)}×`;

export function benchmarkReport(): Map<string, string> {
  const results = JSON.parse(readFileSync('test/bench/results.json', 'utf8')) as Result[];
  const titled = ([key, title]: readonly [string, string]): Result => {
    const result = results.find(({ group, name }) => `${group}: ${name}` === key);
    if (result === undefined) throw new Error(`there is no result for "${key}"`);
    return { ...result, name: title };
  };
  const shown = [...HEADLINES, ...OTHERS].map(titled).toSorted((left, right) => ratioOf(right) - ratioOf(left));
  return new Map([
    withTable('README.md', headlines(HEADLINES.map(titled))),
    withTable('docs/performance.md', details(shown)),
    ['docs/performance.svg', chart(shown)],
  ]);
}

function withTable(path: string, [head, ...rows]: readonly (readonly string[])[]): [string, string] {
  const lines = [head!, head!.map((_, column) => (column === 0 ? '---' : '--:')), ...rows];
  return [
    path,
    readFileSync(path, 'utf8').replace(TABLE, () => lines.map((cells) => `| ${cells.join(' | ')} |\n`).join('')),
  ];
}

function headlines(results: readonly Result[]): string[][] {
  const row = (result: Result): string[] => [
    result.name,
    rateOf(result, result.tiffin),
    `${times(ratioOf(result))} ${peerName(result)}`,
  ];
  return [['Job', 'Rows a second', 'Speed'], ...results.map(row)];
}

function details(results: readonly Result[]): string[][] {
  const rows = results.map((result) => {
    const both = (show: (figures: Figures) => string): string => `${show(result.tiffin)} / ${show(peerOf(result))}`;
    return [
      result.name,
      whole(result.rows),
      `${times(ratioOf(result))} ${peerName(result)}`,
      both((figures) => rateOf(result, figures)),
      both(({ cpuSeconds }) => cpuSeconds.toFixed(1)),
      both(({ peakMegabytes }) => whole(peakMegabytes)),
      result.bare ? times(peerOf(result).seconds / result.bare.seconds) : '',
    ];
  });
  return [['Workload', 'Rows', 'Speed', 'Rows a second', 'CPU seconds', 'Peak MB', 'Bare script'], ...rows];
}

/** A bar for each workload on a logarithmic scale, from the line where both are as fast. */
function chart(results: readonly Result[]): string {
  const [rowHeight, top, width] = [18, 44, 900];
  const height = top + results.length * rowHeight + 8;
  const x = (ratio: number): number => Math.round(500 + 150 * Math.log10(ratio));
  const text = (left: number, y: number, anchor: string, words: string): string =>
    `<text x="${left}" y="${y}" text-anchor="${anchor}">${words.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;

  const grid = [0.2, 0.5, 1, 2, 5, 10, 30, 100].map(
    (ratio) =>
      `<path d="M${x(ratio)} ${top - 4}V${height - 8}" stroke="${ratio === 1 ? '#444' : '#ddd'}"/>${text(x(ratio), top - 8, 'middle', `${ratio}×`)}`,
  );
  const bars = results.map((result, index) => {
    const [ratio, y] = [ratioOf(result), top + index * rowHeight];
    const [from, to] = [Math.min(x(1), x(ratio)), Math.max(x(1), x(ratio))];
    const colour = ratio < 1 ? '#b8321f' : '#1d7a46';
    const bar = `<rect x="${from}" y="${y + 2}" width="${to - from}" height="10" fill="${colour}"/>`;
    return (
      text(350, y + 11, 'end', `${result.name.replaceAll('`', '')} (${peerName(result)})`) +
      bar +
      text(to + 4, y + 11, 'start', times(ratio))
    );
  });
  const title = text(
    width / 2,
    16,
    'middle',
    "Tiffin's speed as a multiple of the peer's. Red is slower than the peer.",
  );
  const frame = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="11" fill="#222">`;
  return [frame, `<rect width="${width}" height="${height}" fill="#fff"/>`, title, ...grid, ...bars, '</svg>\n'].join(
    '\n',
  );
}
