import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { readingsCsv, readingsJson } from '../data.ts';
import { OUT, type Workload } from '../workload.ts';

const reading = (path: string, scanner: object) => ({
  config: { input: { file: { paths: [path], scanner } }, output: OUT },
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
] satisfies Workload[];
