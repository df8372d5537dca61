import { noise, reading, readingsJson, throughProcessors, wideCsv, writeLines } from '../data.ts';
import { linesIn, type Bench, type Workload } from '../workload.ts';

const TEN_ASSIGNMENTS = `root.id = this.id
root.at = this.ts
root.source.site = this.site.uppercase()
root.source.path = this.line + "/" + this.sensor
root.fahrenheit = this.value * 1.8 + 32
root.trusted = this.quality >= 50 && this.status == "ok"
root.level = match { this.value > 900 => "high", this.value > 100 => "normal", _ => "low" }
root.batch = this.note.split(" ").index(1)
root.operator = this.operator | "unknown"
root.unit = this.unit.slice(0, 1)`;

const MANY_ASSIGNMENTS = Array.from({ length: 1000 }, (_, nth) => {
  const queries = [`this.quality + ${nth}`, 'this.site.uppercase()', 'this.value', `this.sensor + "/${nth}"`];
  return `root.field_${nth} = ${queries[nth % queries.length]}`;
}).join('\n');

const wideJson = (bench: Bench) =>
  writeLines(bench, 'wide.jsonl', (row) => {
    const fields = Array.from({ length: 299 }, (_, nth) => {
      const number = noise(row, nth, 100_000);
      return [`field_${nth}`, [`text ${number}`, number, number / 100][nth % 3]];
    });
    return JSON.stringify({ id: row, ...Object.fromEntries(fields) });
  });

const orders = (items: number) => (bench: Bench) =>
  writeLines(bench, 'orders.jsonl', (row) => {
    const item = (nth: number) => ({
      sku: `sku-${noise(row, nth, 20)}`,
      qty: nth + 1,
      price: noise(row, nth, 9999) / 100,
    });
    return JSON.stringify({ id: row, last: reading(row), items: Array.from({ length: items }, (_, nth) => item(nth)) });
  });

function family(name: string, mapping: string, input = readingsJson, rows = 200_000, processor = 'mapping'): Workload {
  return { name, rows, prepare: (bench) => throughProcessors(input(bench), [{ [processor]: mapping }]) };
}

const MIXED_STEPS = [
  (nth: number) => ({ mapping: `meta step_${nth} = this.sensor` }),
  (nth: number) => ({ mutation: `root.quality = this.quality + ${nth}` }),
  (nth: number) => ({ mapping: `root = if this.id == -${nth + 1} { deleted() }` }),
  (nth: number) => ({
    switch: [{ check: 'this.status == "alarm"', processors: [{ mutation: `root.alarm = ${nth}` }] }],
  }),
];

function chainOf(name: string, length: number, rows: number, step: (nth: number) => object): Workload {
  const processors = Array.from({ length }, (_, nth) => step(nth));
  return { name, rows, prepare: (bench) => throughProcessors(readingsJson(bench), processors) };
}

export default [
  { ...family('Mapping only', TEN_ASSIGNMENTS, readingsJson, 400_000), target: 5 },
  {
    name: "Mapping only, Bento's best: batches of 1,000",
    rows: 400_000,
    prepare(bench) {
      const input = {
        batched: { child: { file: { paths: [readingsJson(bench)] } }, policy: { count: 1000, period: '100ms' } },
      };
      return throughProcessors('', [{ mapping: TEN_ASSIGNMENTS }, { archive: { format: 'lines' } }], { input });
    },
  },
  family(
    'mutation',
    'root.value = this.value + 1\nroot.note = deleted()\nmeta site = this.site',
    readingsJson,
    200_000,
    'mutation',
  ),
  {
    name: 'a field added to 300 columns',
    rows: 20_000,
    prepare: (bench) =>
      throughProcessors('', [{ mapping: 'root = this\nroot.number = this.value.number()' }], {
        input: { csv: { paths: [wideCsv(bench)] } },
      }),
  },
  family('a few of 300 JSON fields', 'root.id = this.id\nroot.sum = this.field_1 + this.field_298', wideJson, 30_000),
  family('a field added to 300 JSON fields', 'root = this\nroot.sum = this.field_1 + this.field_298', wideJson, 30_000),
  family('1,000 assignments', MANY_ASSIGNMENTS, readingsJson, 10_000),
  chainOf('50 mappings in a chain', 50, 30_000, (nth) => ({
    mapping: `root = this\nroot.step_${nth} = this.id + ${nth}`,
  })),
  chainOf('200 mutations in a chain', 200, 10_000, (nth) => ({ mutation: `root.step_${nth} = this.site.uppercase()` })),
  chainOf('100 mixed processors in a chain', 100, 20_000, (nth) => MIXED_STEPS[nth % MIXED_STEPS.length]!(nth)),
  {
    ...family('a long, heavy job', 'root = this.id + range(0, 1500).map_each(n -> n * 2).sum()', readingsJson, 500_000),
    alone: true,
  },
  family('large documents', 'root = this\nroot.count = this.items.length()', orders(2000), 1000),
  family(
    'strings',
    `root = [this.note.capitalize(), this.note.replace_all(" ", "_").trim("b").trim_suffix("shift"), this.site.reverse(),
      this.sensor.has_prefix("sensor"), this.note.index_of("day"), this.unit.quote(), "%s/%v".format(this.site, this.id)]`,
  ),
  family(
    'regular expressions',
    `root = [this.note.re_find_all("[0-9]+"), this.note.re_replace_all("(\\\\w+) shift", "$1"),
      this.ts.re_find_object("^(?P<year>\\\\d{4})-(?P<month>\\\\d\\\\d)"), this.sensor.re_match("(?i)^SENSOR-\\\\d+$")]`,
  ),
  family(
    'regular expressions with repeated groups',
    'root = this.note.re_find_all_submatch("(?:(\\\\w+) )+(shift|night)")',
  ),
  family(
    'numbers and types',
    `root = [this.value.round(), this.value.floor(), (this.value - 500).abs(), this.id.string().int64(), this.quality.bool(),
      this.value.string().number() / 4, [this.id, this.quality].max(), this.id % 7, this.value.type()]`,
  ),
  family(
    'arrays',
    `root = [this.items.slice(1, 3).append(0).length(), this.items.enumerated().index(-1), this.items[::2],
      this.items.zip(this.items).flatten().length(), this.items.concat([1]).contains(1)]`,
    orders(8),
    100_000,
  ),
  family(
    'objects',
    `root = this.without("note", "ts").merge({"site": "all"}).assign({"a": this.with("id", "unit")}).collapse()
    root.keys = this.keys()
    root.found = this.exists("site") && this.get(this.status) == null`,
  ),
  family(
    'queries on each item',
    `root.total = this.items.filter(i -> i.qty > 1).map_each(i -> i.qty * i.price).fold(0, s -> s.tally + s.value)
    root.skus = this.items.sort_by(i -> i.qty * -1).map_each(i -> i.sku).unique().sort()
    root.dear = this.items.any(i -> i.price > 90)`,
    orders(8),
    100_000,
  ),
  family('JSON', 'root = content().parse_json().format_json().string().length()'),
  family(
    'failures that are caught',
    'root = [this.none.uppercase() | "-", this.site.number().catch(0), this.id.keys().catch(e -> e)]',
  ),
  family(
    'named maps and message functions',
    `map tag {
      root = {"name": this, "size": this.length()}
    }
    meta site = this.site
    root = [this.site.apply("tag"), json("line").apply("tag"), @site, content().length(), errored(), range(0, this.id % 4 + 1)]`,
  ),
  {
    name: 'blobl command',
    rows: 200_000,
    prepare: (bench) => ({
      args: ['blobl', TEN_ASSIGNMENTS],
      stdin: readingsJson(bench),
      output: (run) => linesIn(run, 'stdout'),
    }),
  },
] satisfies Workload[];
