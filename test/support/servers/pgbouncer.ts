import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOST, startServer, type Place } from './process.ts';

/** A PgBouncer in front of every database of `postgres`, on its default settings but for these. */
export async function startPgBouncer(postgres: Place, settings: Record<string, string | number>) {
  return startServer({
    user: 'postgres',
    prepare({ folder, port }) {
      const own = { listen_addr: HOST, listen_port: port, unix_socket_dir: folder, auth_type: 'any', ...settings };
      const lines = Object.entries(own).map(([name, value]) => `${name} = ${value}`);
      const databases = `* = host=${HOST} port=${postgres.port} user=postgres`;
      writeFileSync(join(folder, 'pgbouncer.ini'), ['[databases]', databases, '[pgbouncer]', ...lines, ''].join('\n'));
      return ['pgbouncer', 'pgbouncer.ini'];
    },
  });
}
