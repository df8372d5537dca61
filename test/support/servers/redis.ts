import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, HOST, startServer, type Server } from './process.ts';

const withUrl = (server: Server) => ({ ...server, url: `redis://${HOST}:${server.port}` });

/** It keeps its data over a restart. `options` are more command-line options. */
export async function startRedis(options: string[] = []) {
  const durable = ['--appendonly', 'yes', '--save', ''];
  return withUrl(
    await startServer({
      prepare: ({ port }) => ['redis-server', '--bind', HOST, '--port', String(port), ...durable, ...options],
    }),
  );
}

/** One node of a cluster that has yet to be formed. */
export async function startRedisClusterNode() {
  const busPort = await freePort();
  const node = await startRedis([
    '--cluster-enabled',
    'yes',
    '--cluster-port',
    String(busPort),
    '--cluster-announce-ip',
    HOST,
  ]);
  return { ...node, busPort };
}

export async function startSentinel(master: string, masterPort: number) {
  return withUrl(
    await startServer({
      prepare({ folder, port }) {
        writeFileSync(
          join(folder, 'sentinel.conf'),
          `bind ${HOST}\nport ${port}\nsentinel monitor ${master} ${HOST} ${masterPort} 1\n`,
        );
        return ['redis-server', 'sentinel.conf', '--sentinel'];
      },
    }),
  );
}
