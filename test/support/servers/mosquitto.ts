import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { HOST, startServer } from './process.ts';

interface Options {
  /** More lines of mosquitto.conf. Listener settings apply to the main port. */
  settings?: string[];
  /** The only login that it accepts. */
  login?: { user: string; password: string };
  acl?: string;
}

/** It keeps sessions over a clean restart, and queues a million messages for a client that is away. */
export async function startMosquitto({ settings = [], login, acl }: Options = {}) {
  const server = await startServer({
    prepare({ folder, port }) {
      const lines = [
        `user ${userInfo().username}`,
        'persistence true',
        `persistence_location ${folder}/`,
        'max_queued_messages 1000000',
        `allow_anonymous ${login === undefined}`,
      ];
      if (login !== undefined) {
        execFileSync('mosquitto_passwd', ['-c', '-b', join(folder, 'passwords'), login.user, login.password]);
        lines.push('password_file passwords');
      }
      if (acl !== undefined) {
        writeFileSync(join(folder, 'acl'), acl);
        lines.push('acl_file acl');
      }
      writeFileSync(join(folder, 'mosquitto.conf'), [...lines, `listener ${port} ${HOST}`, ...settings, ''].join('\n'));
      return ['mosquitto', '-c', 'mosquitto.conf'];
    },
  });
  return { ...server, url: `tcp://${HOST}:${server.port}` };
}
