import { expect } from 'vitest';
import { partsOf, type Report } from '../../internal/runtime/observe/status/report.ts';
import { HOST } from './servers/process.ts';
import { eventually, freePort, scrape, workspace } from './tiffin.ts';

type Started = ReturnType<ReturnType<typeof workspace>['start']>;

/** Waits until a Tiffin answers on its HTTP port, or has ended. */
export async function watching(tiffin: Started, port: number) {
  const origin = `http://${HOST}:${port}`;
  const status = async (path: string) => (await fetch(origin + path)).status;
  const text = async (path: string) => (await fetch(origin + path)).text();
  const report = async (): Promise<Report> => JSON.parse(await text('/status'));
  await eventually(async () => tiffin.child.exitCode !== null || (await status('/ping')));
  return {
    ...tiffin,
    origin,
    status,
    text,
    report,
    parts: async () => (await report()).streams.flatMap(partsOf),
    /** The verdict, and then the kind of each trouble. */
    async health() {
      const { health, troubles } = await report();
      return [health, ...troubles.map(({ kind }) => kind)];
    },
    metric: async (name: string, labels?: string) => (await scrape(port, name, labels)) ?? 0,
  };
}

/** Starts a config with its HTTP port open. */
export async function startWatched(config: object, space = workspace(), env: Record<string, string> = {}) {
  const port = await freePort();
  return watching(space.start({ http: { address: `${HOST}:${port}` }, ...config }, { env }), port);
}

/** The same, once its inputs and outputs are connected. */
export async function startReady(config: object, space = workspace(), env: Record<string, string> = {}) {
  const tiffin = await startWatched(config, space, env);
  const hasEnded = () => tiffin.child.exitCode !== null;
  await eventually(async () => hasEnded() || expect(await tiffin.status('/ready'), tiffin.log()).toBe(200));
  expect(hasEnded(), tiffin.log()).toBe(false);
  return tiffin;
}

export type Running = Awaited<ReturnType<typeof startReady>>;
