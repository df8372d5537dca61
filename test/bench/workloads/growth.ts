/** Jobs whose memory or time could grow with something other than the work. */
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { throughProcessors, writeLines } from '../data.ts';
import { OUT, type Workload } from '../workload.ts';

const EARLIER_FILES = 20_000;

const shortRows = (name: string, buffer: object): Workload => ({
  name: `short rows that fill ${name}`,
  rows: 3_000_000,
  alone: true,
  prepare(bench) {
    const path = writeLines(bench, 'short.csv', (row) => `${row},north`, 'id,site');
    const pipeline = { processors: [{ mapping: 'root = range(0, this.site.length() * 30).sum()' }] };
    return { config: { input: { csv: { paths: [path] } }, buffer, pipeline, output: OUT } };
  },
});

export default [
  {
    name: 'gzip messages of 20 MB',
    rows: 200,
    prepare(bench) {
      const packed = gzipSync(JSON.stringify({ name: 'a name that is not short', padding: 'x'.repeat(20e6) }));
      return throughProcessors(
        writeLines(bench, 'packed.txt', () => packed.toString('base64')),
        [
          { mapping: 'root = content().decode("base64")' },
          { decompress: { algorithm: 'gzip' } },
          { mapping: 'root.name = this.name' },
        ],
      );
    },
  },
  shortRows('a memory buffer of 500 MB', { memory: { limit: '500MB' } }),
  shortRows('a system_window of 500 MB', { system_window: { size: '3s', limit: '500MB' } }),
  {
    name: 'csv_file among 40,000 earlier files',
    rows: 40,
    alone: true,
    prepare: ({ rows }) => ({
      config: {
        input: { generate: { count: rows, interval: '', mapping: 'root.site = counter() % 2' } },
        output: { csv_file: { path: 'files/${! this.site }.csv', rotate: { count: 1 } } },
      },
      before({ folder }) {
        mkdirSync(join(folder, 'files'));
        for (const site of [0, 1])
          for (let n = 0; n < EARLIER_FILES; n++)
            writeFileSync(join(folder, `files/${site}${n ? `_${n}` : ''}.csv`), '');
      },
      output: ({ folder }) => readdirSync(join(folder, 'files')).slice(2 * EARLIER_FILES),
    }),
  },
] satisfies Workload[];
