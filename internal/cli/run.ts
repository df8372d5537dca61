/** The commands `run` and `streams`. */
import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, relative } from 'node:path';
import { isatty } from 'node:tty';
import { abortable, LONGEST_TIMER_MS, sleep } from '../core/base/clock.ts';
import { describeError, FatalError } from '../core/base/errors.ts';
import { isRecord } from '../core/component/fields.ts';
import { ConfigFile } from '../runtime/config/config-file.ts';
import { fatalSeverities, loadConfig, type Config } from '../runtime/config/load.ts';
import { VERSION } from '../runtime/engine/service.ts';
import { planOf, Supervisor, type Plan } from '../runtime/engine/supervisor.ts';
import { tuneHeap } from './heap.ts';
import { configPath, expandPaths, readConfig, type Setup } from './options.ts';
import { checkPlatform } from './platform.ts';
import { showProgress } from './progress.ts';

export interface StreamsOptions extends Setup {
  readonly prefixStreamEndpoints?: string;
}

/** Files are polled, since Docker mounts and network shares send no events. */
const WATCH_MS = 250;
const LAST_WORDS_MS = 500;

export function run(path: string | undefined, setup: Setup): Promise<number> {
  const found = configPath(path, setup);
  return supervise(
    async () => planOf(await readConfig(found, setup)),
    async () => (found ? [found] : []),
    setup,
  );
}

export function streams(patterns: readonly string[], options: StreamsOptions): Promise<number> {
  const root = configPath(undefined, options);

  async function load(): Promise<Plan> {
    const named = new Map<string, Config>();
    for (const [name, path] of await findStreams(patterns)) {
      const file = ConfigFile.read(path);
      // One process at a time may use a state file, and so may one stream.
      if (isRecord(file.data) && file.data.state === undefined)
        file.set(['state', 'path'], `./tiffin-state-${name}.db`);
      named.set(name, await loadConfig(file, [], options.vocabulary));
    }
    if (named.size === 0 && !options.watcher) throw new FatalError('no stream configs were named or found');
    return { root: await readConfig(root, options), streams: named };
  }

  return supervise(load, async () => [...(root ? [root] : []), ...(await findStreams(patterns)).values()], options);
}

/** A stream is named after its file, with the folders below the one that was given: `a/b.yaml` is `a_b`. */
async function findStreams(patterns: readonly string[]): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  for (const given of await expandPaths(patterns)) {
    const isFolder = statSync(given, { throwIfNoEntry: false })?.isDirectory();
    for (const path of isFolder ? await expandPaths([`${given}/...`]) : [given]) {
      const name = (isFolder ? relative(given, path) : basename(path)).replace(/\.ya?ml$/, '').replaceAll('/', '_');
      if (found.has(name)) throw new FatalError(`${found.get(name)} and ${path} would both be the stream "${name}"`);
      if (!name.endsWith('_bento_test')) found.set(name, path);
    }
  }
  return found;
}

async function supervise(
  load: () => Promise<Plan>,
  configPaths: () => Promise<string[]>,
  options: StreamsOptions,
): Promise<number> {
  async function snapshot(): Promise<string> {
    const paths = [...(await configPaths()), ...(await expandPaths(options.resources ?? []))];
    return JSON.stringify([paths, await Promise.all(paths.map((path) => readFile(path, 'utf8')))]);
  }
  checkPlatform();
  const loaded = options.watcher ? await snapshot().catch(describeError) : '';
  const plan = await load();
  const supervisor = new Supervisor(plan, fatalSeverities(options));
  const { service } = supervisor;
  service.prefixesRoutes = options.prefixStreamEndpoints !== 'false';

  const stop = abortable();
  const halt = abortable();
  const onSignal = (signal: string): void => {
    service.log.info(stop.signal.aborted ? `${signal} again: stopping now` : `${signal}: stopping`);
    (stop.signal.aborted ? halt : stop).abort();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);

  const starting = supervisor.start();
  let reloaded = starting.catch(() => {});
  const reload = (): Promise<void> => (reloaded = reloaded.then(() => reloadConfig(load, supervisor)));
  const hadTerminal = isatty(2);
  // It is also what a terminal sends as it closes.
  process.on('SIGHUP', () => (hadTerminal && !isatty(2) ? stop.abort() : void reload()));

  // Neither a signal handler nor an `inproc` input keeps Node running.
  const alive = setInterval(() => {}, LONGEST_TIMER_MS);
  await starting;
  tuneHeap();
  service.log.info(
    `Tiffin ${VERSION} is running ${[...plan.streams.values()].map(({ files }) => files[0]!.name).join(', ')}`,
  );
  if (options.watcher) void watch(loaded, () => snapshot().catch(describeError), reload, stop.signal);
  const summarise = showProgress(service);
  await supervisor.finish(stop.signal, halt.signal, options.watcher && !plan.streams.has(''));
  clearInterval(alive);
  summarise();

  const lastWords = supervisor.setAside.join('; ');
  if (lastWords !== '' && service.log.enabled('error')) service.log.error(lastWords);
  else if (lastWords !== '') console.error(lastWords);

  if (supervisor.failure && !service.log.enabled('fatal')) throw supervisor.failure;
  const exitCode = supervisor.failure || supervisor.isIncomplete || lastWords !== '' ? 1 : 0;
  // What is still in a full pipe was never acknowledged, and must not keep the process from ending.
  setTimeout(() => process.exit(exitCode), LAST_WORDS_MS).unref();
  return exitCode;
}

async function reloadConfig(load: () => Promise<Plan>, supervisor: Supervisor): Promise<void> {
  const { log } = supervisor.service;
  try {
    await supervisor.reload(await load());
    log.info('Reloaded the config');
  } catch (error) {
    supervisor.rejected(`The config has changed, but the old one stays in use: ${describeError(error)}`);
  }
}

async function watch(
  loaded: string,
  snapshot: () => Promise<string>,
  reload: () => Promise<void>,
  stop: AbortSignal,
): Promise<void> {
  for (let [current, previous] = [loaded, loaded]; !stop.aborted; await sleep(WATCH_MS, stop)) {
    const now = await snapshot();
    // A file that is still changing may be half written.
    const isSettled = now === previous;
    previous = now;
    if (now === current || !isSettled) continue;
    current = now;
    await reload();
  }
}
