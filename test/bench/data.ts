/** Seeded inputs that workloads share. */
import { closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { OUT, type Bench, type Job } from './workload.ts';

/** Writes `bench.rows` lines, and returns the file's path. */
export function writeLines({ folder, rows }: Bench, name: string, line: (row: number) => string, header?: string) {
  const path = join(folder, name);
  const file = openSync(path, 'w');
  let text = header === undefined ? '' : `${header}\n`;
  for (let row = 0; row < rows; row++) {
    text += `${line(row)}\n`;
    if (text.length < 1 << 20) continue;
    writeSync(file, text);
    text = '';
  }
  writeSync(file, text);
  closeSync(file);
  return path;
}

/** A number below `limit` that looks random, and is always the same for a row and a salt. */
export function noise(row: number, salt: number, limit: number) {
  const mixed = Math.imul((row + 1) ^ Math.imul(salt + 1, 0x9e3779b1), 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> 8) % limit;
}

/** A sensor reading of 10 fields. */
export function reading(row: number) {
  return {
    id: row,
    ts: new Date(1_767_225_600_000 + row * 250).toISOString(),
    site: ['north', 'south', 'east', 'west'][noise(row, 0, 4)]!,
    line: `line-${noise(row, 1, 12)}`,
    sensor: `sensor-${noise(row, 2, 500)}`,
    value: noise(row, 3, 100_000) / 100,
    unit: 'celsius',
    quality: noise(row, 4, 100),
    status: noise(row, 5, 20) === 0 ? 'alarm' : 'ok',
    note: `batch ${noise(row, 6, 10_000)} of the day shift`,
  };
}

export const readingsCsv = (bench: Bench) =>
  writeLines(bench, 'readings.csv', (row) => Object.values(reading(row)).join(), Object.keys(reading(0)).join());

const WIDE_NAMES = Array.from({ length: 300 }, (_, column) => (column === 0 ? 'value' : `column_${column}`));

export const wideCsv = (bench: Bench) =>
  writeLines(
    bench,
    'wide.csv',
    (row) => WIDE_NAMES.map((_, column) => noise(row, column, 100_000) / 10).join(),
    WIDE_NAMES.join(),
  );

export const readingsJson = (bench: Bench) =>
  writeLines(bench, 'readings.jsonl', (row) => JSON.stringify(reading(row)));

/** Lines from a file, through these processors, into a file. */
export function throughProcessors(path: string, processors: object[], more: object = {}): Job {
  const input = { file: { paths: [path], scanner: { lines: { max_buffer_size: 1 << 24 } } } };
  return { config: { input, pipeline: { processors }, output: OUT, ...more } };
}
