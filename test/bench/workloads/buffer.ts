import { setTimeout as sleep } from 'node:timers/promises';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { noise, readingsCsv, wideCsv, writeLines } from '../data.ts';
import { linesIn, OUT, type Bench, type Job, type Workload } from '../workload.ts';

const convert = { processors: [{ mapping: 'root = this\nroot.value = this.value.number() * 1.8 + 32' }] };
const plain = { sqlite: { path: 'buffer.db' } };
const packed = {
  sqlite: {
    path: 'buffer.db',
    pre_processors: [{ archive: { format: 'binary' } }, { compress: { algorithm: 'snappy' } }],
    post_processors: [{ decompress: { algorithm: 'snappy' } }, { unarchive: { format: 'binary' } }],
  },
};

const csvJob = (path: string, batch_count: number, buffer: object) => ({
  config: { input: { csv: { paths: [path], batch_count } }, buffer, pipeline: convert, output: OUT },
});

function drain(bench: Bench): Job {
  const fill = { csv: { paths: [readingsCsv(bench)] } };
  // A message is made only once the one before it is in the buffer, or on its way there.
  const signal = {
    generate: { count: 1, mapping: 'root = ""' },
    processors: [{ command: { name: 'touch', args_mapping: 'root = ["filled"]' } }, { mapping: 'root = deleted()' }],
  };
  return {
    async before(run) {
      const input = { sequence: { inputs: [fill, signal] } };
      const filling = run.start({ input, buffer: plain, output: { file: { path: '.' } }, shutdown_timeout: '1s' });
      while (!existsSync(join(run.folder, 'filled'))) await sleep(100);
      await sleep(2000);
      await filling.stop();
    },
    config: { input: { stdin: {} }, buffer: plain, output: OUT },
    // Bento may have stored a row twice when it was stopped.
    output: (run) => [...new Set(linesIn(run))],
  };
}

export default [
  {
    name: 'CSV, tuned for Bento',
    rows: 500_000,
    target: 6,
    prepare: (bench) => csvJob(readingsCsv(bench), 1000, packed),
  },
  { name: 'No batching', rows: 100_000, target: 80, prepare: (bench) => csvJob(readingsCsv(bench), 1, plain) },
  { name: 'Drain after an outage', rows: 10_000, target: 40, prepare: drain },
  { name: 'Drain of 100,000', rows: 100_000, alone: true, prepare: drain },
  { name: 'Drain of 1,000,000', rows: 1_000_000, alone: true, prepare: drain },
  {
    name: 'CSV of 300 columns, tuned',
    rows: 20_000,
    target: 6,
    prepare: (bench) => csvJob(wideCsv(bench), 100, packed),
  },
  {
    name: 'CSV of 3 columns, quoted and not ASCII, tuned',
    rows: 1_000_000,
    target: 6,
    prepare: (bench) =>
      csvJob(
        writeLines(
          bench,
          'narrow.csv',
          (row) => `${row},"Größe ""${noise(row, 0, 99)}"", 温度",${noise(row, 1, 9999) / 10}`,
          'id,note,value',
        ),
        1000,
        packed,
      ),
  },
  {
    name: 'Messages of 1 MB',
    rows: 300,
    prepare(bench) {
      const path = writeLines(bench, 'large.txt', (row) =>
        `${row} ${noise(row, 0, 1e6)} `.padEnd(1e6, 'large message '),
      );
      return {
        config: {
          input: { file: { paths: [path], scanner: { lines: { max_buffer_size: 2e6 } } } },
          buffer: plain,
          output: OUT,
        },
      };
    },
  },
  {
    name: 'Memory buffer',
    rows: 500_000,
    prepare: (bench) => csvJob(readingsCsv(bench), 1, { memory: { limit: 16_000_000 } }),
  },
] satisfies Workload[];
