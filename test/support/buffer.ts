/** What the tests of the SQLite buffer share. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { eventually, workspace } from './tiffin.ts';

export const range = (count: number, first = 1) => Array.from({ length: count }, (_, index) => first + index);

/** Messages `{n: 1}` and on, each with its number as metadata too. */
export const numbered = (count: number, padding = 0, more: object = {}) => ({
  generate: {
    count,
    interval: '',
    mapping: `root.n = counter()\nmeta n = root.n\n${padding > 0 ? `root.padding = "${'x'.repeat(padding)}"` : ''}`,
    ...more,
  },
});

export const NO_INPUT = { generate: { count: 1, mapping: 'root = 1' }, processors: [{ mapping: 'root = deleted()' }] };
/** Keeps Tiffin running for as long as its standard input is open. */
export const OPEN_INPUT = { stdin: {} };
export const TO_FILE = { file: { path: 'out/rows.jsonl' } };

const QUERY = `
  const { DatabaseSync } = require('node:sqlite');
  console.log(JSON.stringify(new DatabaseSync(process.argv[1]).prepare(process.argv[2]).all()));`;

/** Runs SQL on a stopped file with the native driver, in another process, since that keeps its lock until it is collected. */
export const query = (path: string, sql: string): object[] =>
  JSON.parse(execFileSync(process.execPath, ['-e', QUERY, path, sql], { encoding: 'utf8', stdio: 'pipe' }));

export const expectIntact = (path: string) =>
  expect(query(path, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);

export function bufferSpace(files: Record<string, string | Uint8Array> = {}) {
  const space = workspace(files);

  /** Runs `tiffin buffer …`. */
  const tool = (...args: string[]) => space.command(['buffer', ...args], { stdin: '' }).exited;
  async function json(...args: string[]) {
    const { code, lines, stderr } = await tool(...args, '--json');
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return lines.map((line) => JSON.parse(line));
  }
  const status = async (path = 'buffer.db') => (await json('status', path))[0];

  /** Until `restore`, a file is where the output's folder should be. */
  const breakOutput = () => space.write('out', '');
  const restoreOutput = () => rmSync(space.path('out'));

  /** The input ends, and the process stays for its output. */
  async function startBacklog(count: number, config: object = {}) {
    breakOutput();
    const tiffin = space.start({
      input: numbered(count),
      buffer: { sqlite: { path: 'buffer.db' } },
      output: TO_FILE,
      ...config,
    });
    await eventually(() => expect(tiffin.log()).toContain('Cannot write'));
    await eventually(async () => expect((await status()).messages).toBe(count));
    return tiffin;
  }

  return {
    ...space,
    tool,
    json,
    status,
    breakOutput,
    restoreOutput,
    startBacklog,
    /** Leaves a stopped buffer.db with this many messages. */
    async backlog(count: number, config: object = {}) {
      expect((await (await startBacklog(count, config)).stop()).code).toBe(0);
      restoreOutput();
    },
    /** Runs a job that only delivers what is stored. */
    drain: (sqlite: object = {}) =>
      space.run({ input: NO_INPUT, buffer: { sqlite: { path: 'buffer.db', ...sqlite } }, output: TO_FILE }),
    delivered: (name = 'out/rows.jsonl') => space.lines(name).map((line) => JSON.parse(line).n as number),
  };
}

export function seededRandom(seed: number) {
  let drawn = 0;
  return () => createHash('sha1').update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

/** For tests that run the program a dozen times in turn, which takes minutes on a crowded machine. */
export const MANY_RUNS = { timeout: 300_000 };
