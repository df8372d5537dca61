/**
 * npm run bench -- [PATTERN] [--runs N] [--budget SECONDS] [--scale X] [--json FILE]
 *
 * Runs each workload whose group or name matches, in turn with the peers that BENTO_BIN and TELEGRAF_BIN name, and checks
 * that all give the same output. Without them it times Tiffin alone. `--json` adds the results to a file.
 * A workload whose first run takes longer than `--budget` gets no more.
 */
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { measure, type Measurement } from './measure.ts';
import type { Program, Workload } from './workload.ts';

export interface Result extends Partial<Record<Program, Omit<Measurement, 'digest'>>> {
  group: string;
  name: string;
  rows: number;
  runs: number;
  target: number;
}

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '3' },
    budget: { type: 'string', default: 'Infinity' },
    scale: { type: 'string', default: '1' },
    json: { type: 'string' },
  },
});
const wanted = new RegExp(positionals[0] ?? '', 'i');

async function compare(group: string, workload: Workload): Promise<Result> {
  const { name, target = 2 } = workload;
  const programs: Program[] = process.env.BENTO_BIN && !workload.alone ? ['tiffin', 'bento'] : ['tiffin'];
  if (workload.bare) programs.push('bare');
  const rows = Math.ceil(workload.rows * Number(options.scale));
  const folder = mkdtempSync(join(tmpdir(), 'tiffin-bench-'));
  const cleanUps: (() => unknown)[] = [() => rmSync(folder, { recursive: true, force: true })];
  const bench = { rows, folder, defer: (cleanUp: () => unknown) => cleanUps.unshift(cleanUp) };
  try {
    const job = await workload.prepare(bench);
    if (job.telegraf && process.env.TELEGRAF_BIN) programs.push('telegraf');
    const taken = programs.map((): Measurement[] => []);
    for (let run = 0; run < Number(options.runs); run++) {
      if (run > 0 && taken.reduce((sum, [first]) => sum + first!.seconds, 0) > Number(options.budget)) break;
      for (const [at, program] of programs.entries())
        taken[at]!.push(await measure(program, job, bench, workload.bare));
    }
    if (new Set(taken.flat().map(({ digest }) => digest)).size > 1) throw new Error('the outputs differ');
    const summaries = Object.fromEntries(programs.map((program, at) => [program, medians(taken[at]!)]));
    return { group, name, rows, runs: taken[0]!.length, target, ...summaries };
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

function medians(taken: Measurement[]) {
  const median = (key: 'seconds' | 'cpuSeconds' | 'peakMegabytes') =>
    Number(
      taken
        .map((each) => each[key])
        .sort((a, b) => a - b)
        [taken.length >> 1]!.toFixed(3),
    );
  return { seconds: median('seconds'), cpuSeconds: median('cpuSeconds'), peakMegabytes: median('peakMegabytes') };
}

function describe({ rows, target, tiffin, bento, telegraf, bare }: Result) {
  const figures = ({ seconds, cpuSeconds, peakMegabytes }: NonNullable<Result['tiffin']>) =>
    `${Math.round(rows / seconds)
      .toLocaleString('en')
      .padStart(
        9,
      )}/s ${seconds.toFixed(2).padStart(6)} s ${cpuSeconds.toFixed(2).padStart(6)} cpu ${peakMegabytes.toFixed(0).padStart(4)} MB`;
  const limit = bare ? ` | bare ${bare.seconds.toFixed(2)} s` : '';
  const peer = bento ?? telegraf;
  if (peer === undefined) return figures(tiffin!) + limit;
  const ratio = peer.seconds / tiffin!.seconds;
  return `${figures(tiffin!)} | ${bento ? 'Bento' : 'Telegraf'} ${figures(peer)} | ${ratio.toFixed(1)}×${ratio < target ? `, short of ${target}×` : ''}${limit}`;
}

function save(path: string, result: Result) {
  const results: Result[] = existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : [];
  const at = results.findIndex(({ group, name }) => group === result.group && name === result.name);
  results[at < 0 ? results.length : at] = result;
  writeFileSync(path, `[\n${results.map((each) => JSON.stringify(each)).join(',\n')}\n]\n`);
}

for (const file of readdirSync(new URL('workloads', import.meta.url)).sort()) {
  const group = basename(file, '.ts');
  const workloads: Workload[] = (await import(`./workloads/${file}`)).default;
  for (const workload of workloads.filter(({ name }) => wanted.test(`${group}: ${name}`))) {
    const title = `${group}: ${workload.name}`.padEnd(48);
    try {
      const result = await compare(group, workload);
      console.log(`${title} ${describe(result)}`);
      if (options.json) save(options.json, result);
    } catch (error) {
      console.log(`${title} FAILED: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
}
