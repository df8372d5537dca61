/** The main job: a CSV file that is followed, through the buffer, into JSON lines. Bento cannot follow a file. */
import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { noise, reading, readingsCsv, writeLines } from '../data.ts';
import { telegrafTail, type Types } from '../telegraf.ts';
import { linesIn, OUT, type Bench, type Job, type Run, type Workload } from '../workload.ts';

const DISK_BUFFER = 'buffer_strategy = "disk"\nbuffer_directory = "."';

/** The first column must be `id`, which counts the rows from 0. */
function follow(bench: Bench, path: string, names: string[], columns: Types, buffer?: string): Job {
  return {
    config: { input: { csv_tail: { paths: [path], columns } }, buffer: { sqlite: { path: 'buffer.db' } }, output: OUT },
    telegraf: `${telegrafTail(path, names, columns, buffer)}
      [[outputs.file]]
      files = ["out"]
      data_format = "json"
      use_batch_format = false`,
    async drive(run) {
      while (!endOfOutput(run).includes(`"id":${bench.rows - 1},`)) await sleep(5);
    },
    // Telegraf has the row under `fields`.
    output: (run) => linesIn(run).map((line) => /^{"fields":({.*}),"name"/.exec(line)?.[1] ?? line),
  };
}

function endOfOutput({ folder }: Run) {
  if (!existsSync(join(folder, 'out'))) return '';
  const [file, end] = [openSync(join(folder, 'out'), 'r'), Buffer.alloc(8192)];
  readSync(file, end, 0, end.length, Math.max(0, fstatSync(file).size - end.length));
  closeSync(file);
  return end.toString();
}

const readings = (buffer?: string) => (bench: Bench) =>
  follow(
    bench,
    readingsCsv(bench),
    Object.keys(reading(0)),
    { id: 'integer', value: 'number', quality: 'integer' },
    buffer,
  );

function numbers(bench: Bench) {
  const names = Array.from({ length: 40 }, (_, column) => (column === 0 ? 'id' : `v${column}`));
  const line = (row: number) => names.map((_, column) => (column === 0 ? row : noise(row, column, 1e6) / 1000)).join();
  const types: Types = Object.fromEntries(names.map((name) => [name, name === 'id' ? 'integer' : 'number']));
  return follow(bench, writeLines(bench, 'numbers.csv', line, names.join()), names, types);
}

function quoted(bench: Bench) {
  const line = (row: number) => `${row},"Größe ""${noise(row, 0, 99)}"", 温度",${noise(row, 1, 9999) / 10}\r`;
  const path = writeLines(bench, 'quoted.csv', line, 'id,note,value\r');
  return follow(bench, path, ['id', 'note', 'value'], { id: 'integer', value: 'number' });
}

export default [
  { name: 'The main job', rows: 1_000_000, prepare: readings() },
  { name: "The main job, with Telegraf's disk buffer", rows: 20_000, prepare: readings(DISK_BUFFER) },
  { name: 'A file of 10,000 rows', rows: 10_000, target: 2, prepare: readings() },
  { name: '40 columns of numbers', rows: 200_000, target: 2, prepare: numbers },
  { name: '3 columns, quoted and not ASCII', rows: 1_000_000, target: 2, prepare: quoted },
].map((workload) => ({ target: 4, alone: true, ...workload })) satisfies Workload[];
