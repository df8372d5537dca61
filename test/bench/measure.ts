/** Times one run of one program: the whole process, start-up included. CPU time and memory come from Linux's /proc. */
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { linesIn, type Bench, type Job, type Program, type Run } from './workload.ts';

const COMMANDS: Record<Program, string[]> = {
  tiffin: [fileURLToPath(new URL('../../dist/cmd/tiffin.js', import.meta.url))],
  bento: [process.env.BENTO_BIN ?? 'bento'],
  telegraf: [process.env.TELEGRAF_BIN ?? 'telegraf'],
  bare: [process.execPath],
};
const TICKS_PER_SECOND = 100;
const LONGEST_RUN_MS = 300_000;

export interface Measurement {
  seconds: number;
  cpuSeconds: number;
  peakMegabytes: number;
  /** Of the output's lines, sorted. */
  digest: string;
}

export async function measure(program: Program, job: Job, bench: Bench, bare?: string): Promise<Measurement> {
  const folder = mkdtempSync(join(bench.folder, `${program}-`));
  const run: Run = {
    program,
    folder,
    start: (config, other = program === 'bare' ? 'tiffin' : program) =>
      launch({ ...run, program: other }, runArguments(folder, config)),
  };
  await job.before?.(run);
  const args = argumentsFor(run, job, bare);

  const cpuBefore = childrenCpuSeconds();
  const started = performance.now();
  const running = launch(run, args, job.stdin);
  let seconds: number;
  try {
    await Promise.race([job.drive?.(run) ?? running.exited, running.exited]);
    seconds = (performance.now() - started) / 1000;
  } finally {
    await running.stop();
  }
  const code = await running.exited;
  const cpuSeconds = childrenCpuSeconds() - cpuBefore;
  if (code !== 0 && !job.drive)
    throw new Error(`${program} exited with ${code}: ${linesIn(run, 'stderr').slice(-3).join(' ')}`);

  const lines = await (job.output ?? linesIn)(run);
  const expected = job.expected ?? bench.rows;
  if (lines.length !== expected) throw new Error(`${program} delivered ${lines.length} of ${expected}`);
  const hash = createHash('sha256');
  for (const line of lines.sort()) hash.update(`${line}\n`);
  rmSync(folder, { recursive: true });
  return { seconds, cpuSeconds, peakMegabytes: running.peakMegabytes(), digest: hash.digest('hex') };
}

function argumentsFor(run: Run, job: Job, bare?: string) {
  if (run.program === 'telegraf') {
    writeFileSync(join(run.folder, 'telegraf.conf'), job.telegraf!);
    return ['--config', 'telegraf.conf'];
  }
  const config = typeof job.config === 'function' ? job.config(run) : job.config!;
  if (run.program !== 'bare') return job.args ?? runArguments(run.folder, config);
  return [fileURLToPath(new URL(`bare/${bare}.cjs`, import.meta.url)), JSON.stringify(config)];
}

function runArguments(folder: string, config: object) {
  const whole = { http: { enabled: false }, logger: { level: 'ERROR' }, ...config };
  writeFileSync(join(folder, 'config.yaml'), stringify(whole, { aliasDuplicateObjects: false }));
  return ['-c', 'config.yaml'];
}

function launch({ program, folder }: Run, args: string[], stdin = '/dev/null') {
  const [command, ...first] = COMMANDS[program];
  const stdio = [openSync(stdin, 'r'), openSync(join(folder, 'stdout'), 'w'), openSync(join(folder, 'stderr'), 'w')];
  const child = spawn(command!, [...first, ...args], {
    cwd: folder,
    stdio,
    timeout: LONGEST_RUN_MS,
    killSignal: 'SIGKILL',
  });
  for (const descriptor of stdio) closeSync(descriptor);
  let peak = 0;
  const watch = setInterval(() => (peak = Math.max(peak, peakMegabytes(child.pid!))), 20);
  const exited = once(child, 'exit').then(([code]) => (clearInterval(watch), code));
  return { exited, stop: () => (child.kill(), exited), peakMegabytes: () => peak };
}

export function peakMegabytes(pid: number) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024;
}

export function childrenCpuSeconds() {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ')[1]!.split(' ');
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND;
}
