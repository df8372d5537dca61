/** Runs a real server from Debian's packages, on a free loopback port and in a temporary folder. */
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const HOST = '127.0.0.1';

/** Where a server lives. Both stay the same over a restart. */
export interface Place {
  readonly folder: string;
  readonly port: number;
  /** For `spawn` and `execFile`: the account that owns the folder. */
  readonly account: { uid?: number; gid?: number };
}

export interface Recipe {
  /** Called once. Prepares the folder, and gives the command line, which must stay in the foreground and bind `HOST`. */
  prepare(place: Place): string[] | Promise<string[]>;
  env?(place: Place): Record<string, string>;
  /** Throws until the server answers. By default, the port must accept a connection. */
  probe?(place: Place): Promise<unknown>;
  /** The account to run as when the tests run as root, which some servers refuse. */
  user?: string;
  /** Asks for a clean stop. SIGTERM by default. */
  stopSignal?: NodeJS.Signals;
  /** For a port that others had to know beforehand. */
  port?: number;
}

export interface Server extends Place {
  /** Starts it again after `stop` or `kill`, on the same port and data, and waits until it answers. */
  start(): Promise<void>;
  stop(): Promise<void>;
  /** SIGKILL to the server and its children. */
  kill(): Promise<void>;
  restart(): Promise<void>;
  /** Kills it and removes its folder. Pass this to `afterAll` or `onTestFinished`. */
  remove(this: void): Promise<void>;
  log(): string;
}

/** Below the ports that the system gives to outgoing connections, and apart for each of the test runner's workers. */
const PORTS = { first: 11_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 4) * 5000, count: 5000 };
let portsTaken = Math.floor(Math.random() * PORTS.count);

export async function freePort(): Promise<number> {
  const port = PORTS.first + (portsTaken++ % PORTS.count);
  const server = createServer().listen(port, HOST);
  const isFree = await once(server, 'listening').then(
    () => true,
    () => false,
  );
  await new Promise((resolve) => server.close(resolve));
  return isFree ? port : freePort();
}

export async function accepts(port: number) {
  const socket = connect(port, HOST);
  await once(socket, 'connect');
  socket.destroy();
}

const START_TIMEOUT_MS = 120_000;

export async function startServer(recipe: Recipe): Promise<Server> {
  const place = { ...newFolder(recipe.user), port: recipe.port ?? (await freePort()) };
  let commandLine: string[] = [];
  let child: ChildProcess | undefined;
  let ended: Promise<unknown> = Promise.resolve();
  let log = '';

  // The server leads a process group of its own, so that one signal reaches its children and nothing else.
  function killGroup() {
    if (child?.pid === undefined) return;
    try {
      process.kill(-child.pid, 'SIGKILL');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }

  async function start() {
    const path = `${process.env.PATH}:/usr/sbin`;
    const env = { ...process.env, PATH: path, ...recipe.env?.(place) };
    // setpriv has the kernel end the server if the test runner dies first.
    const args = ['--pdeathsig', 'KILL', ...commandLine];
    const started = spawn('setpriv', args, { cwd: place.folder, env, detached: true, ...place.account });
    child = started;
    for (const stream of [started.stdout, started.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (log = (log + text).slice(-100_000)));
    }
    ended = once(started, 'close').then(() => (child = undefined));
    for (const deadline = Date.now() + START_TIMEOUT_MS; ; await sleep(25)) {
      try {
        await (recipe.probe?.(place) ?? accepts(place.port));
        return;
      } catch (cause) {
        if (child !== started || Date.now() > deadline) {
          throw new Error(`${commandLine[0]} did not start:\n${log}`, { cause });
        }
      }
    }
  }

  async function stop() {
    child?.kill(recipe.stopSignal);
    await ended;
  }

  async function kill() {
    killGroup();
    await ended;
  }

  async function remove() {
    await kill();
    rmSync(place.folder, { recursive: true, force: true });
  }

  try {
    commandLine = await recipe.prepare(place);
    await start();
  } catch (error) {
    await remove();
    throw error;
  }
  return { ...place, start, stop, kill, remove, restart: () => stop().then(start), log: () => log };
}

function newFolder(user: string | undefined) {
  const folder = mkdtempSync(join(tmpdir(), 'tiffin-server-'));
  if (user === undefined || process.getuid?.() !== 0) return { folder, account: {} };
  const id = (flag: string) => Number(execFileSync('id', [flag, user], { encoding: 'utf8' }));
  const account = { uid: id('-u'), gid: id('-g') };
  chownSync(folder, account.uid, account.gid);
  return { folder, account };
}
