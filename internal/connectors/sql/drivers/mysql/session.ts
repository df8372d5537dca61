/**
 * A session is known by a named lock that it holds. Its id would not do: ids start again when the server does, and the
 * process list hides a session while it runs a trigger that another user has defined.
 */
import { randomUUID } from 'node:crypto';
import type { Ask, Session } from '../../driver.ts';

/** The answer of one that has just finished may be on its way. MySQL and MariaDB name the waits for a client differently. */
const IDLE = `(command = 'Sleep' AND time >= 3)
  OR state IN ('Reading from net', 'Writing to net', 'Receiving from client', 'Sending to client')`;

/** Undefined behind a proxy that makes up its own ids, since it may share the server's session among its clients. */
export async function identify(ask: Ask, loginId: number): Promise<Session | undefined> {
  const name = `'tiffin-${randomUUID()}'`;
  const holder = `IS_USED_LOCK(${name})`;
  const [server, isHeld] = await ask(
    `SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id), IF(CONNECTION_ID() = ${loginId}, GET_LOCK(${name}, 0), 0)`,
  );
  if (Number(isHeld) !== 1) return undefined;
  return {
    server: server as string,
    async isAtWork(other) {
      const [id, idle] = await other(
        `SELECT ${holder}, (SELECT COUNT(*) FROM information_schema.processlist WHERE id = ${loginId} AND (${IDLE}))`,
      );
      return id !== null && Number(idle) === 0;
    },
    async end(other) {
      const [id] = await other(`SELECT ${holder}`);
      if (id !== null) await other(`KILL ${loginId}`);
    },
  };
}
