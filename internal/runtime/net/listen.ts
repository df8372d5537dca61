import { once } from 'node:events';
import { lstat, rm } from 'node:fs/promises';
import { connect, type Server } from 'node:net';
import { errorCode } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import type { Endpoint } from './address.ts';

/** Node's 511 is too few for clients that all reconnect at once. The kernel applies its own limit on top. */
const BACKLOG = 4096;

export async function listen(server: Server, endpoint: Endpoint, maxConnections: number, log: Logger): Promise<void> {
  if (maxConnections > 0) server.maxConnections = maxConnections;
  server.on('drop', () => log.limited.warn(`Turned a client away: max_connections (${maxConnections}) are open`));
  if ('path' in endpoint) await removeStaleSocket(endpoint.path);
  await once(server.listen({ ...endpoint, backlog: BACKLOG }), 'listening');
  server.on('error', (error) => log.limited.error(`Cannot accept a connection: ${error.message}`));
}

/** A killed server leaves its socket file behind, which would keep the next one from starting. */
async function removeStaleSocket(path: string): Promise<void> {
  const found = await lstat(path).catch(() => undefined);
  if (!found?.isSocket()) return;
  const probe = connect(path);
  try {
    await once(probe, 'connect');
  } catch (error) {
    if (errorCode(error) === 'ECONNREFUSED') await rm(path);
  } finally {
    probe.destroy();
  }
}
