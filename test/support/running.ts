import { expect } from 'vitest';
import { HOST } from './servers/process.ts';
import { eventually, freePort, scrape, workspace } from './tiffin.ts';

/** Starts a config with its HTTP port open, and waits until its inputs and outputs are connected. */
export async function startReady(config: object, space = workspace(), env: Record<string, string> = {}) {
  const port = await freePort();
  const tiffin = space.start({ http: { address: `${HOST}:${port}` }, ...config }, { env });
  const status = async (path: string) => (await fetch(`http://${HOST}:${port}${path}`)).status;
  const hasEnded = () => tiffin.child.exitCode !== null;
  await eventually(async () => hasEnded() || expect(await status('/ready').catch(() => 0), tiffin.log()).toBe(200));
  expect(hasEnded(), tiffin.log()).toBe(false);
  return {
    ...tiffin,
    status,
    metric: async (name: string, labels?: string) => (await scrape(port, name, labels)) ?? 0,
  };
}

export type Running = Awaited<ReturnType<typeof startReady>>;
