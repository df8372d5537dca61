/**
 * npm run bench:tail -- [idle] [latency] [large] [streams]
 *
 * The figures for `csv_tail` that have no peer. CPU time comes from Linux's /proc. `large` writes a file of 2 GB.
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
import { peakMegabytes } from './measure.ts';

const BINARY = fileURLToPath(new URL('../../dist/cmd/tiffin.js', import.meta.url));
const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]!;

function command(folder: string, csv_tail: object) {
  const quiet = { http: { enabled: false }, logger: { level: 'ERROR' } };
  const config = { ...quiet, input: { csv_tail }, buffer: { sqlite: { path: 'buffer.db' } }, output: { stdout: {} } };
  writeFileSync(join(folder, 'config.yaml'), stringify(config));
  return ['run', 'config.yaml'];
}

function follow(folder: string, csv_tail: object, args = command(folder, csv_tail)) {
  const child = spawn(BINARY, args, {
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

const MEGABYTE_OF_ROWS = '0,a row that was there.\n'.repeat(41_667);

const measurements: Record<string, (folder: string) => string | Promise<string>> = {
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

  async streams(folder) {
    const names = Array.from({ length: 100 }, (_, stream) => `s${stream}`);
    for (const name of ['streams', 'buffers']) mkdirSync(join(folder, name));
    for (const name of names) {
      const config = {
        input: { csv_tail: { paths: [`${name}.csv`] } },
        buffer: { sqlite: { path: `buffers/${name}.db` } },
        output: { stdout: {} },
      };
      writeFileSync(join(folder, `streams/${name}.yaml`), stringify(config));
      writeFileSync(join(folder, `${name}.csv`), 'id,note\n');
    }
    const quiet = ['--set', 'http.enabled=false', '--log.level', 'error'];
    const tiffin = follow(folder, {}, [...quiet, 'streams', 'streams']);
    for (let second = 0; second < 20; second++) {
      for (const name of names) appendFileSync(join(folder, `${name}.csv`), '1,a row that was appended\n'.repeat(100));
      await Promise.all([sleep(1000), ...Array.from({ length: 100 * names.length }, tiffin.nextRow)]);
    }
    const disk = parseInt(spawnSync('du', ['-sm', join(folder, 'buffers')], { encoding: 'utf8' }).stdout, 10);
    const figures = `${tiffin.megabytes()} MB, and ${disk} MB of disk, for 100 streams of 100 rows a second`;
    await tiffin.stop();
    return figures;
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
