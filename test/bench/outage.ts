/**
 * npx tsx test/bench/outage.ts [--rows N] [--kills N] [--batch-count N] [--folder PATH]
 *
 * The output is down while rows are appended to a CSV file, and Tiffin is killed along the way. Then the output comes
 * back. Checks that every row is delivered once and in order, and prints restart times, memory and the file's size.
 * It needs about 750 bytes of disk for each row.
 */
import assert from 'node:assert/strict';
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, createReadStream, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import { noise, reading } from './data.ts';
import { peakMegabytes } from './measure.ts';

const BINARY = fileURLToPath(new URL('../../dist/cmd/tiffin.js', import.meta.url));
const ROWS_AT_ONCE = 10_000;
/** The writer stays this far ahead, so that a kill finds Tiffin at work. */
const MOST_AHEAD = 200_000;
const STALLED_MS = 120_000;

const { values: options } = parseArgs({
  options: {
    rows: { type: 'string', default: '25000000' },
    kills: { type: 'string', default: '10' },
    'batch-count': { type: 'string', default: '1' },
    folder: { type: 'string', default: tmpdir() },
  },
});
const [rows, kills] = [Number(options.rows), Number(options.kills)];
const folder = mkdtempSync(join(options.folder, 'tiffin-outage-'));
const path = (name: string) => join(folder, name);

const listener = createServer().listen(0, '127.0.0.1');
await once(listener, 'listening');
const address = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
listener.close();

let tiffin: ChildProcess | undefined;
const page = (name: string) => fetch(`http://${address}/${name}`).catch(() => undefined);
const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;
const resident = () => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${tiffin!.pid}/status`, 'utf8'))![1]) * 1024;
const fileSize = () => statSync(path('buffer.db')).size;
const secondsSince = (start: number) => (performance.now() - start) / 1000;

async function backlog() {
  const text = (await (await page('metrics'))?.text()) ?? '';
  return Number(/^buffer_backlog_messages\S* (\S+)/m.exec(text)?.[1]);
}

async function until(what: string, check: () => boolean | Promise<boolean>, everyMs = 50) {
  for (const start = performance.now(); !(await check()); await sleep(everyMs)) {
    assert.equal(tiffin!.exitCode, null, 'Tiffin has exited');
    assert(performance.now() - start < STALLED_MS, `gave up waiting until ${what}`);
  }
}

async function restart() {
  if (tiffin?.kill('SIGKILL')) await once(tiffin, 'exit');
  tiffin = spawn(BINARY, ['run', 'config.yaml'], { cwd: folder, stdio: 'inherit' });
}

async function fill() {
  const start = performance.now();
  const killAt = Array.from({ length: kills }, (_, kill) => (rows * (kill + noise(kill, 0, 100) / 100)) / kills);
  await restart();
  for (let written = 0; written < rows;) {
    let text = '';
    for (const end = Math.min(written + ROWS_AT_ONCE, rows); written < end; written++) {
      text += `${Object.values(reading(written)).join()}\n`;
    }
    appendFileSync(path('in.csv'), text);
    await until('the rows are stored', async () => (await backlog()) >= written - MOST_AHEAD);
    if (!(written >= killAt[0]!)) continue;
    killAt.shift();
    console.log(`Killed at ${await backlog()} rows; peak memory ${megabytes(peakMegabytes(tiffin!.pid!) * 2 ** 20)}`);
    await restart();
  }
  await until('all rows are stored', async () => (await backlog()) === rows);
  console.log(`Stored ${rows} rows in ${secondsSince(start).toFixed(1)} s; the file has ${megabytes(fileSize())}`);
}

async function drain() {
  tiffin!.kill('SIGKILL');
  await once(tiffin!, 'exit');
  rmSync(path('out'));
  const start = performance.now();
  await restart();
  await until('it is ready', async () => (await page('ready'))?.ok === true, 10);
  console.log(`Ready ${secondsSince(start).toFixed(2)} s after a restart on the full backlog`);

  for (let tenth = 9; tenth >= 0; tenth--) {
    await until('a tenth has drained', async () => (await backlog()) <= (rows * tenth) / 10);
    const at = `${secondsSince(start).toFixed(1)} s`;
    console.log(`${tenth * 10}% left at ${at}: memory ${megabytes(resident())}, file ${megabytes(fileSize())}`);
  }
  await until('the file has shrunk', () => fileSize() < 1e6);
  console.log(
    `The file is back to ${megabytes(fileSize())}; peak memory ${megabytes(peakMegabytes(tiffin!.pid!) * 2 ** 20)}`,
  );
}

async function check() {
  let expected = 0;
  for await (const line of createInterface({ input: createReadStream(path('out/rows.jsonl')) })) {
    assert.equal(Number(JSON.parse(line).id), expected++);
  }
  assert.equal(expected, rows);
  console.log('Every row was delivered once, in order');
}

try {
  writeFileSync(path('in.csv'), `${Object.keys(reading(0)).join()}\n`);
  // A file where the output's folder should be.
  writeFileSync(path('out'), '');
  const config = {
    http: { address },
    logger: { level: 'FATAL' },
    input: { csv_tail: { paths: ['in.csv'], poll_interval: '20ms', batch_count: Number(options['batch-count']) } },
    buffer: { sqlite: { path: 'buffer.db' } },
    output: { file: { path: 'out/rows.jsonl' } },
  };
  writeFileSync(path('config.yaml'), stringify(config));
  await fill();
  await drain();
  await check();
} finally {
  if (tiffin?.kill('SIGKILL')) await once(tiffin, 'exit');
  rmSync(folder, { recursive: true });
}
