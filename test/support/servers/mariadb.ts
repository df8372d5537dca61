import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import mysql from 'mysql2/promise';
import { HOST, startServer, type Place } from './process.ts';

async function run({ port }: Place, sql: string, database?: string) {
  const client = await mysql.createConnection({ host: HOST, port, user: 'root', database });
  try {
    return (await client.query(sql))[0];
  } finally {
    await client.end();
  }
}

/** A MariaDB with a database `test`, and a user `root` with no password. `flags` may write files into its folder. */
export async function startMariadb(flags: (place: Place) => string[] = () => [], hostZone = 'UTC') {
  const server = await startServer({
    user: 'mysql',
    env: () => ({ TZ: hostZone }),
    async prepare(place) {
      const { folder, port, account } = place;
      const common = ['--no-defaults', `--datadir=${join(folder, 'data')}`, '--innodb-log-file-size=16M'];
      const install = [...common, '--auth-root-authentication-method=normal', '--skip-test-db'];
      await promisify(execFile)('mariadb-install-db', install, { cwd: folder, ...account });
      return [
        'mariadbd',
        ...common,
        `--bind-address=${HOST}`,
        `--port=${port}`,
        `--socket=${join(folder, 'mysql.sock')}`,
        `--tmpdir=${folder}`,
        '--character-set-server=utf8mb4',
        '--default-time-zone=+00:00',
        ...flags(place),
      ];
    },
    probe: (place) => run(place, 'CREATE DATABASE IF NOT EXISTS test'),
  });
  return {
    ...server,
    dsn: `root@tcp(${HOST}:${server.port})/test`,
    run: (sql: string, database?: string) => run(server, sql, database),
  };
}
