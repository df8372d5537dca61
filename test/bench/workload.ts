/** What a benchmark workload is. Each file in workloads/ exports a list of them as its default. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export type Program = 'tiffin' | 'bento' | 'telegraf' | 'bare';

export interface Workload {
  name: string;
  /** How many messages go in. `--scale` multiplies it. */
  rows: number;
  /** The least ratio to the peer that we aim for; 2 if not given. */
  target?: number;
  /** Bento cannot do this job. */
  alone?: boolean;
  /** A script in bare/ that does the least that the job needs, to show what the disk, a server or Node allows. */
  bare?: string;
  /** Makes the input and starts any server, once for all runs. */
  prepare(bench: Bench): Job | Promise<Job>;
}

export interface Bench {
  rows: number;
  /** For input files, which all runs share. */
  folder: string;
  /** Called when the workload is done. */
  defer(cleanUp: () => unknown): void;
}

export interface Run {
  program: Program;
  /** Its working folder, new for each run. */
  folder: string;
  /** Starts the program on another config, outside the timing: to leave a backlog, say. Or the one named. */
  start(config: object, program?: Program): { exited: Promise<unknown>; stop(): Promise<unknown> };
}

export interface Job {
  /** HTTP and logs are off unless it says otherwise. */
  config?: object | ((run: Run) => object);
  /** Telegraf's config for the same job, if it is the peer. */
  telegraf?: string;
  /** A command line to time, in place of `config`. Its standard output goes to the file `stdout`. */
  args?: string[];
  /** A file for standard input. */
  stdin?: string;
  /** Runs before each run, outside the timing. */
  before?(run: Run): unknown;
  /** For a config that does not end by itself: the run is timed until this resolves, and is then stopped. */
  drive?(run: Run): Promise<unknown>;
  /** What was delivered, a line a message; by default the file `out`. Both programs must give the same, in any order. */
  output?(run: Run): string[] | Promise<string[]>;
  /** How many lines that must be; by default `rows`. */
  expected?: number;
}

export const OUT = { file: { path: 'out' } };

export function linesIn({ folder }: Run, name = 'out') {
  const path = join(folder, name);
  return existsSync(path) ? readFileSync(path, 'latin1').split('\n').slice(0, -1) : [];
}
