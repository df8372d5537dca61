/**
 * A long statement and a dead link are equally quiet, so the server is asked which it is. A session that was cut off may
 * hold its locks for hours, since the server does not know, so it is ended there.
 */
import { Silence, type Wait } from '../../runtime/net/patience.ts';
import { allPages, type Ask, type Connection, type Session, type Target } from './driver.ts';
import { SideLine } from './side-line.ts';

const QUIET_MS = 12_000;
/** Those that cannot be ended, such as the sessions of a server that has been replaced, must not pile up. */
const MOST_ABANDONED = 64;

const REASONS = {
  idle: 'the link is silent, and the server is not at work on the statement',
  unanswered: 'the link is silent, and a new connection gets no answer',
  elsewhere: 'the link is silent, and a new connection leads to another server',
};

export class Sessions {
  private readonly sideLine: SideLine;
  private readonly abandoned = new Set<Session>();
  /** By statement. A proxy can make every answer wrong, so one that was given up on gets twice as long the next time. */
  private readonly quietMs = new Map<string, number>();

  /** If `waitsForEver`, only the word of the session's own server ends a wait. */
  constructor(
    target: Target,
    private readonly waitsForEver: boolean,
  ) {
    this.sideLine = new SideLine(target);
  }

  check({ socket, session }: Connection, sql: string): Wait['check'] {
    if (socket === undefined) return undefined;
    const everyMs = this.quietMs.get(sql) ?? QUIET_MS;
    const ask = async (): Promise<Error | undefined> => {
      const state = await this.sideLine.ask((line) => stateOf(session, line));
      if (state === 'working' || state === 'failed' || (this.waitsForEver && state !== 'idle')) return undefined;
      this.quietMs.set(sql, 2 * everyMs);
      return new Silence(REASONS[state]);
    };
    return { everyMs, ask };
  }

  /** Takes back one doubling, so that a link which often fails is still noticed quickly. */
  finished(sql: string): void {
    const quietMs = this.quietMs.get(sql) ?? 0;
    if (quietMs > 2 * QUIET_MS) this.quietMs.set(sql, quietMs / 2);
    else this.quietMs.delete(sql);
  }

  abandon({ session }: Connection, when: 'now' | 'later'): void {
    if (session?.end === undefined) return;
    this.abandoned.add(session);
    if (this.abandoned.size > MOST_ABANDONED) this.abandoned.delete(this.abandoned.values().next().value!);
    if (when === 'now') void this.sideLine.ask((line) => this.endAbandoned(line));
  }

  /** Those that this connection cannot end are left for the next. */
  async endAbandoned(connection: Connection): Promise<void> {
    for (const session of this.abandoned) {
      if (session.server !== connection.session?.server) continue;
      try {
        await session.end!(askOn(connection));
        this.abandoned.delete(session);
      } catch (error) {
        if (connection.isBroken) throw error;
      }
    }
  }
}

async function stateOf(
  session: Session | undefined,
  line: Connection,
): Promise<'working' | 'idle' | 'elsewhere' | 'failed'> {
  if (session === undefined || line.session === undefined) return 'failed';
  if (session.server !== line.session.server) return 'elsewhere';
  return (await session.isAtWork(askOn(line))) ? 'working' : 'idle';
}

/** Some servers speak a protocol without having its catalogs. There, a question gives no cells. */
export function askIfAble(connection: Connection): Ask {
  return (sql) => askOn(connection)(sql).catch((error: unknown) => (connection.isBroken ? Promise.reject(error) : []));
}

function askOn(connection: Connection): Ask {
  return async (sql) => (await allPages(connection.query({ sql, args: [] }))).flatMap(({ cells }) => cells);
}
