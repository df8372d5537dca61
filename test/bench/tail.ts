/**
 * npm run bench:tail -- [single] [batched] [idle] [latency] [large]
 *
 * The figures for `csv_tail`, which has no peer. CPU time comes from Linux's /proc. `large` writes a file of 2 GB.
 */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { readingsCsv } from './data.ts';
import { childrenCpuSeconds, peakMegabytes } from './measure.ts';

const BINARY = fileURLToPath(new URL('../../dist/cmd/tiffin.js', import.meta.url));
const LOOP = fileURLToPath(new URL('tail-loop.mjs', import.meta.url));
const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]!;

function command(folder: string, csv_tail: object, rest: object = { output: { stdout: {} } }) {
  const quiet = { http: { enabled: false }, logger: { level: 'ERROR' } };
  const config = { ...quiet, input: { csv_tail }, buffer: { sqlite: { path: 'buffer.db' } }, ...rest };
  writeFileSync(join(folder, 'config.yaml'), stringify(config));
  return [BINARY, 'run', 'config.yaml'];
}

function follow(folder: string, csv_tail: object) {
  const child = spawn(process.execPath, command(folder, csv_tail), {
    cwd: folder,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const proc = (name: string) => readFileSync(`/proc/${child.pid}/${name}`, 'utf8');
  return {
    nextRow: () => lines.next(),
    cpuMs: () =>
      proc('stat')
        .split(') ')[1]!
        .split(' ')
        .slice(11, 13)
        .reduce((sum, ticks) => sum + 10 * Number(ticks), 0),
    bytesRead: () => Number(/rchar: (\d+)/.exec(proc('io'))![1]),
    megabytes: () => peakMegabytes(child.pid!).toFixed(0),
    stop: () => (child.kill(), once(child, 'exit')),
  };
}

async function appendOneByOne(folder: string, rows: number) {
  const tiffin = follow(folder, { paths: ['a.csv'], start_position: 'end' });
  const append = () => appendFileSync(join(folder, 'a.csv'), '1,a row that was appended\n');
  const knocking = setInterval(append, 1000);
  await tiffin.nextRow();
  clearInterval(knocking);
  const [cpuBefore, readBefore] = [tiffin.cpuMs(), tiffin.bytesRead()];
  const delays: number[] = [];
  for (let row = 0; row < rows; row++) {
    await sleep(10);
    const appended = performance.now();
    append();
    await tiffin.nextRow();
    delays.push(performance.now() - appended);
  }
  const cost = `${((tiffin.cpuMs() - cpuBefore) / rows).toFixed(1)} ms of CPU and ${((tiffin.bytesRead() - readBefore) / rows / 1024).toFixed(1)} KiB read`;
  await tiffin.stop();
  return `median ${quantile(delays, 0.5).toFixed(1)} ms, 99th percentile ${quantile(delays, 0.99).toFixed(1)} ms; ${cost} for each row`;
}

function rate(folder: string, batch_count: number) {
  const rows = 300_000;
  const path = readingsCsv({ folder, rows, defer() {} });
  const mapping = 'root = this\nroot.value = this.value.number() * 1.8 + 32';
  const rest = { pipeline: { processors: [{ mapping }] }, output: { file: { path: 'out' } } };
  function time(args: (cwd: string) => string[]) {
    const cwd = mkdtempSync(join(folder, 'run-'));
    const [started, cpuBefore] = [performance.now(), childrenCpuSeconds()];
    spawnSync(process.execPath, args(cwd), { cwd, stdio: 'inherit' });
    const taken = { seconds: (performance.now() - started) / 1000, cpu: childrenCpuSeconds() - cpuBefore };
    if (readFileSync(join(cwd, 'out'), 'latin1').split('\n').length !== rows + 1) throw new Error('rows are missing');
    rmSync(cwd, { recursive: true });
    return taken;
  }
  const runs = [1, 2, 3].map(() => [
    time((cwd) => command(cwd, { paths: [path], follow: false, batch_count }, rest)),
    time(() => [LOOP, path, String(batch_count)]),
  ]);
  const median = (which: number, key: 'seconds' | 'cpu') =>
    quantile(
      runs.map((run) => run[which]![key]),
      0.5,
    );
  const figures = (which: number) =>
    `${Math.round(rows / median(which, 'seconds'))} rows/s, ${median(which, 'cpu').toFixed(2)} s of CPU`;
  return `${figures(0)}; the loop ${figures(1)}; ${(median(1, 'seconds') / median(0, 'seconds')).toFixed(2)} of its rate`;
}

const MEGABYTE_OF_ROWS = '0,a row that was there.\n'.repeat(41_667);

const measurements: Record<string, (folder: string) => string | Promise<string>> = {
  single: (folder) => rate(folder, 1),
  batched: (folder) => rate(folder, 1000),

  async idle(folder) {
    mkdirSync(join(folder, 'logs'));
    for (let file = 0; file < 1000; file++) writeFileSync(join(folder, `logs/${file}.csv`), 'id,v\n1,10\n');
    const tiffin = follow(folder, { paths: ['logs/*.csv'] });
    for (let file = 0; file < 1000; file++) await tiffin.nextRow();
    await sleep(10_000);
    const before = tiffin.cpuMs();
    await sleep(20_000);
    const figures = `${((tiffin.cpuMs() - before) / 200).toFixed(1)}% of a core and ${tiffin.megabytes()} MB, following 1,000 files`;
    await tiffin.stop();
    return figures;
  },

  latency(folder) {
    writeFileSync(join(folder, 'a.csv'), `id,note\n${MEGABYTE_OF_ROWS}`);
    return appendOneByOne(folder, 500);
  },

  large(folder) {
    writeFileSync(join(folder, 'a.csv'), 'id,note\n');
    for (let megabyte = 0; megabyte < 2000; megabyte++) appendFileSync(join(folder, 'a.csv'), MEGABYTE_OF_ROWS);
    // Otherwise the buffer's first sync would wait for all of this to reach the disk.
    spawnSync('sync', [join(folder, 'a.csv')]);
    return appendOneByOne(folder, 500);
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(measurements)) {
  const folder = mkdtempSync(join(tmpdir(), 'tiffin-bench-'));
  try {
    console.log(`${name.padEnd(8)} ${await measurements[name]!(folder)}`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
