/** Finds a session in `pg_stat_activity`. A process id is reused, but never with the same time of starting. */
import type { Ask, Session } from '../../driver.ts';

const micros = (time: string): string => `to_char(${time} AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS')`;

/** One that waits for its client is idle, also within a COPY. The answer of one that has just finished may be on its way. */
const AT_WORK = `(state_change > now() - interval '3 seconds'
  OR (coalesce(state, '') NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client'))`;

export interface Identity {
  readonly session: Session | undefined;
  /** `pooled` if the process id that the login gave is not the server's own. Undefined if the server does not tell. */
  readonly route: 'direct' | 'pooled' | undefined;
}

/** `whenDirect` is an expression to evaluate unless the session is shared with other clients. */
export async function identify(ask: Ask, loginProcessId: number, whenDirect: string): Promise<Identity> {
  const isOurs = `pid = ${Number(loginProcessId)}`;
  const [server, isDirect, started] = await ask(
    `SELECT ${micros('pg_postmaster_start_time()')}, ${isOurs}, ${micros('backend_start')},
       CASE WHEN ${isOurs} THEN ${whenDirect} END
     FROM pg_stat_activity WHERE pid = pg_backend_pid()`,
  );
  const route = isDirect === undefined ? undefined : isDirect ? 'direct' : 'pooled';
  if (typeof server !== 'string' || typeof started !== 'string') return { route, session: undefined };
  // A pooler may give the statement to any session of this user, and that session to another client afterwards.
  const candidates = isDirect
    ? `${isOurs} AND ${micros('backend_start')} = '${BigInt(started)}'`
    : 'usename = session_user AND datname = current_database() AND pid <> pg_backend_pid()';
  const from = `FROM pg_stat_activity WHERE ${candidates}`;
  const session: Session = {
    server,
    isAtWork: async (other) => (await other(`SELECT 1 ${from} AND ${AT_WORK} LIMIT 1`)).length > 0,
    end: isDirect ? (other) => other(`SELECT pg_terminate_backend(pid) ${from}`) : undefined,
  };
  return { route, session };
}
