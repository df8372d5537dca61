/** Runs the built program as a user would: in a folder of its own, from a config file. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { vi } from 'vitest';
import { stringify } from 'yaml';
import { onTestFinished } from './cleanup.ts';

export { freePort } from './servers/process.ts';

export const BINARY = fileURLToPath(new URL('../../dist/cmd/tiffin.js', import.meta.url));

/** The binary's own, and one that keeps V8 from optimizing SQLite at once, which takes a third of a short run's CPU. */
const NODE_FLAGS = [...readFileSync(BINARY, 'utf8').match(/(?<= )--\S+/g)!, '--wasm-tiering-budget=1000000000'];

export const linesOf = (text: string) => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

/** Waits until `check` stops throwing. */
export const eventually = <T>(check: () => T | Promise<T>, timeout = 30_000) =>
  vi.waitFor(check, { timeout, interval: 25 });

interface Options {
  /** Written to standard input, which is then closed. Without it, standard input stays open. */
  stdin?: string | Uint8Array;
  env?: Record<string, string>;
  args?: string[];
}

/** A temporary folder that goes away with the test, as does every process started in it. */
export function workspace(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'tiffin-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  let configs = 0;

  const path = (name: string) => join(folder, name);
  const read = (name: string) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : '');

  function write(name: string, content: string | Uint8Array) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  }

  function command(args: string[], { stdin, env }: Options = {}) {
    const child = spawn(process.execPath, [...NODE_FLAGS, BINARY, ...args], {
      cwd: folder,
      env: { ...process.env, ...env },
    });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
    // The program may exit before it has read everything.
    child.stdin.on('error', () => {});
    if (stdin !== undefined) child.stdin.end(stdin);
    const exited = once(child, 'close').then(([code]) => ({
      code: code as number | null,
      ...output,
      lines: linesOf(output.stdout),
      /** Both streams, since logs go to whichever one data does not. */
      log: output.stdout + output.stderr,
    }));
    const stop = (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), exited);
    onTestFinished(async () => {
      await stop('SIGKILL');
    });
    return { child, exited, stop, lines: () => linesOf(output.stdout), log: () => output.stdout + output.stderr };
  }

  /** Starts a config, given as YAML or as an object. The HTTP port stays closed unless the config has `http`. */
  function start(config: string | object, options: Options = {}) {
    const text = typeof config === 'string' ? config : stringify(config);
    const name = `config-${++configs}.yaml`;
    write(name, text);
    const noHttp = hasTopLevelHttp(text) ? [] : ['-s', 'http.enabled=false'];
    return command(['run', ...noHttp, ...(options.args ?? []), name], options);
  }

  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    folder,
    path,
    write,
    read,
    lines: (name: string) => linesOf(read(name)),
    command,
    start,
    run: (config: string | object, options?: Options) => start(config, options).exited,
  };
}

function hasTopLevelHttp(yaml: string) {
  const indent = /^( *)[^\s#]/m.exec(yaml)?.[1] ?? '';
  return new RegExp(`^${indent}http:`, 'm').test(yaml);
}

/** The value of the first series in a Prometheus page that has this name and contains `labels`. */
export async function scrape(port: number, name: string, labels = '') {
  const page = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const line = linesOf(page).find((text) => text.split(/[{ ]/, 1)[0] === name && text.includes(labels));
  return line === undefined ? undefined : Number(line.slice(line.lastIndexOf(' ')));
}
