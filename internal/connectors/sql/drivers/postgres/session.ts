/** Finds a session in `pg_stat_activity`. A process id is reused, but never with the same time of starting. */
import type { Ask, Session } from '../../driver.ts';

const micros = (time: string): string => `to_char(${time} AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS')`;

const IDENTITY = `SELECT ${micros('pg_postmaster_start_time()')}, pid, ${micros('backend_start')},
    current_setting('server_version_num')::int >= 120000 AND current_setting('extra_float_digits')::int > 0
  FROM pg_stat_activity WHERE pid = pg_backend_pid()`;

/** One that waits for its client is idle, also within a COPY. The answer of one that has just finished may be on its way. */
const AT_WORK = `(state_change > now() - interval '3 seconds'
  OR (coalesce(state, '') NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client'))`;

export interface Identity {
  readonly session: Session | undefined;
  /** Whether the process id that the login gave is the server's own. A pooler makes one up. */
  readonly isDirect: boolean;
  /** Whether the server writes floats in full without being asked. */
  readonly hasExactFloats: boolean;
}

export async function identify(ask: Ask, loginProcessId: number): Promise<Identity> {
  const [server, processId, started, hasExactFloats] = await ask(IDENTITY);
  const isDirect = processId === loginProcessId;
  const facts = { isDirect, hasExactFloats: hasExactFloats === true };
  if (typeof server !== 'string' || typeof started !== 'string') return { ...facts, session: undefined };
  // A pooler may give the statement to any session of this user, and that session to another client afterwards.
  const candidates = isDirect
    ? `pid = ${loginProcessId} AND ${micros('backend_start')} = '${BigInt(started)}'`
    : 'usename = session_user AND datname = current_database() AND pid <> pg_backend_pid()';
  const from = `FROM pg_stat_activity WHERE ${candidates}`;
  const session: Session = {
    server,
    isAtWork: async (other) => (await other(`SELECT 1 ${from} AND ${AT_WORK} LIMIT 1`)).length > 0,
    end: isDirect ? (other) => other(`SELECT pg_terminate_backend(pid) ${from}`) : undefined,
  };
  return { ...facts, session };
}
