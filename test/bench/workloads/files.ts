import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { reading as readingOf, readingsCsv, readingsJson } from '../data.ts';
import { OUT, type Bench, type Workload } from '../workload.ts';

const reading = (path: string, scanner: object) => ({
  config: { input: { file: { paths: [path], scanner } }, output: OUT },
});

/** Spreads the rows over files of `each`, and returns the pattern that matches them. */
function manyFiles({ folder, rows }: Bench, each: number, text: (readings: object[]) => string) {
  mkdirSync(join(folder, 'in'));
  for (let first = 0; first < rows; first += each) {
    const readings = Array.from({ length: Math.min(each, rows - first) }, (_, at) => readingOf(first + at));
    writeFileSync(join(folder, 'in', `part${first}.txt`), text(readings));
  }
  return join(folder, 'in', '*');
}

const asCsv = (readings: object[]) =>
  [Object.keys(readings[0]!), ...readings.map(Object.values)].map((cells) => `${cells.join()}\n`).join('');

const following = (name: string, files: number): Workload => ({
  name,
  rows: files * 20,
  alone: true,
  prepare: (bench) => ({
    config: {
      input: { csv_tail: { paths: [manyFiles(bench, 20, asCsv)], follow: false } },
      buffer: { sqlite: { path: 'buffer.db' } },
      output: OUT,
    },
  }),
});

const fileForEach = (codec: string): Workload => ({
  name: `a file for each message, ${codec}`,
  rows: 10_000,
  bare: 'files',
  prepare: (bench) => ({
    config: {
      input: { file: { paths: [readingsJson(bench)] } },
      output: { file: { path: 'kept/${! this.id }', codec } },
    },
    before: ({ folder }) => mkdirSync(join(folder, 'kept')),
    output: ({ folder }) =>
      readdirSync(join(folder, 'kept')).map((name) => readFileSync(join(folder, 'kept', name), 'latin1').trimEnd()),
  }),
});

export default [
  { name: 'lines', rows: 500_000, prepare: (bench) => reading(readingsJson(bench), { lines: {} }) },
  {
    name: 'stdin',
    rows: 500_000,
    prepare: (bench) => ({ stdin: readingsJson(bench), config: { input: { stdin: {} }, output: OUT } }),
  },
  { name: 'csv scanner', rows: 300_000, prepare: (bench) => reading(readingsCsv(bench), { csv: {} }) },
  { name: 'json_documents', rows: 300_000, prepare: (bench) => reading(readingsJson(bench), { json_documents: {} }) },
  {
    name: 're_match',
    rows: 300_000,
    prepare: (bench) => reading(readingsJson(bench), { re_match: { pattern: '(?m)^\\{"id"' } }),
  },
  {
    name: 'gzip lines',
    rows: 500_000,
    prepare(bench) {
      const path = readingsJson(bench);
      writeFileSync(path, gzipSync(readFileSync(path)));
      return reading(path, { decompress: { algorithm: 'gzip', into: { lines: {} } } });
    },
  },
  {
    name: 'one document in each file',
    rows: 30_000,
    prepare: (bench) =>
      reading(
        manyFiles(bench, 1, ([only]) => JSON.stringify(only)),
        { to_the_end: {} },
      ),
  },
  {
    name: '10,000 CSV files',
    rows: 200_000,
    prepare: (bench) => ({ config: { input: { csv: { paths: [manyFiles(bench, 20, asCsv)] } }, output: OUT } }),
  },
  fileForEach('lines'),
  fileForEach('all-bytes'),
  following('csv_tail on 1,000 files', 1000),
  following('csv_tail on 10,000 files', 10_000),
] satisfies Workload[];
