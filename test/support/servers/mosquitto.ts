import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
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
        'pid_file pid',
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
  /** For a server that was started with an `acl`. Its clients stay connected. */
  async function replaceAcl(text: string) {
    const reloads = () => server.log().split('Reloading config').length;
    const before = reloads();
    writeFileSync(join(server.folder, 'acl'), text);
    process.kill(Number(readFileSync(join(server.folder, 'pid'), 'utf8')), 'SIGHUP');
    while (reloads() === before) await sleep(25);
  }
  return { ...server, url: `tcp://${HOST}:${server.port}`, replaceAcl };
}
