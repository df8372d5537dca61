import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { HOST, startServer, type Place } from './process.ts';

/** Debian keeps each version's programs off the PATH. */
function program(name: string) {
  const [newest] = readdirSync('/usr/lib/postgresql').sort((left, right) => Number(right) - Number(left));
  return `/usr/lib/postgresql/${newest}/bin/${name}`;
}

async function run({ port }: Place, sql: string, database = 'postgres') {
  const client = new pg.Client({ host: HOST, port, user: 'postgres', database, ssl: false });
  await client.connect();
  try {
    return [await client.query(sql)].flat().at(-1)!.rows;
  } finally {
    await client.end();
  }
}

/** A PostgreSQL that trusts the user `postgres`. `settings` may write files, such as a certificate, into its folder. */
export async function startPostgres(settings: (place: Place) => Record<string, string> = () => ({})) {
  const server = await startServer({
    user: 'postgres',
    stopSignal: 'SIGINT',
    async prepare(place) {
      const data = join(place.folder, 'data');
      const options = ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync'];
      await promisify(execFile)(program('initdb'), options, { cwd: place.folder, ...place.account });
      const all = {
        listen_addresses: HOST,
        unix_socket_directories: place.folder,
        timezone: 'UTC',
        ...settings(place),
      };
      const flags = Object.entries(all).map(([name, value]) => `--${name}=${value}`);
      return [program('postgres'), '-D', data, '-p', String(place.port), ...flags];
    },
    probe: (place) => run(place, 'SELECT 1'),
  });
  return {
    ...server,
    dsn: `postgres://postgres@${HOST}:${server.port}/postgres?sslmode=disable`,
    /** Runs a script on a connection of its own, and gives the rows of its last statement. */
    run: (sql: string, database?: string) => run(server, sql, database),
  };
}

/** A hot standby that streams from `primary`. */
export async function startReplica(primary: Place) {
  const server = await startServer({
    user: 'postgres',
    stopSignal: 'SIGINT',
    async prepare({ folder, port, account }) {
      const data = join(folder, 'data');
      const options = ['-D', data, '-h', HOST, '-p', String(primary.port), '-U', 'postgres', '-R', '-c', 'fast', '-N'];
      await promisify(execFile)(program('pg_basebackup'), options, { cwd: folder, ...account });
      return [program('postgres'), '-D', data, '-p', String(port), '-h', HOST, '-k', folder];
    },
    probe: (place) => run(place, 'SELECT 1'),
  });
  async function caughtUp() {
    const [{ lsn }] = await run(primary, 'SELECT pg_current_wal_flush_lsn() AS lsn');
    while (!(await run(server, `SELECT pg_last_wal_replay_lsn() >= '${lsn}' AS done`))[0].done) await sleep(10);
  }
  return { ...server, dsn: `postgres://postgres@${HOST}:${server.port}/postgres?sslmode=disable`, caughtUp };
}
