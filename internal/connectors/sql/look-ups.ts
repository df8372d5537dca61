/** Runs one SELECT for many messages. Those that wait while every connection is busy share the next round trip. */
import { asError } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import { weigh, type ValueObject } from '../../core/message/value.ts';
import { RowShape } from './cells.ts';
import type { Database } from './database.ts';
import type { Cell, RowPage } from './driver.ts';

interface LookUp {
  readonly args: readonly Cell[];
  readonly resolve: (rows: ValueObject[]) => void;
  readonly reject: (error: Error) => void;
}

/** About the most that the answers of one round trip may come to. */
const MOST_ANSWERED_BYTES = 8 * MIB;

export class LookUps {
  private readonly waiting: LookUp[] = [];
  private readonly shape = new RowShape();
  private busy = 0;
  /** What an answer may weigh, going by the latest. */
  private expected = 0;

  constructor(
    private readonly database: Database,
    private readonly sql: string,
    private readonly lanes: number,
  ) {}

  rows(args: readonly Cell[], signal: AbortSignal): Promise<ValueObject[]> {
    return new Promise((resolve, reject) => {
      const answer = (rows: ValueObject[]): void => {
        this.expected = Math.max(weigh(rows), this.expected >>> 1);
        resolve(rows);
      };
      this.waiting.push({ args, resolve: answer, reject });
      if (this.busy < this.lanes) void this.serve(signal);
    });
  }

  private async serve(signal: AbortSignal): Promise<void> {
    this.busy++;
    while (this.waiting.length > 0) {
      // Each connection gets its share, since the time may be going to the query and not to the trip.
      const share = this.database.dialect.sharesRoundTrips ? Math.ceil(this.waiting.length / this.lanes) || 1 : 1;
      await this.run(this.waiting.splice(0, Math.min(share, Math.ceil(MOST_ANSWERED_BYTES / this.expected))), signal);
    }
    this.busy--;
  }

  private async run(group: readonly LookUp[], signal: AbortSignal): Promise<void> {
    const { database, sql } = this;
    try {
      const results = group.length > 1 ? await this.together(group, signal) : undefined;
      if (results)
        return group.forEach(({ resolve }, at) => resolve(results[at]!.flatMap((page) => this.shape.rows(page))));
    } catch (error) {
      return group.forEach(({ reject }) => reject(asError(error)));
    }
    for (const { args, resolve, reject } of group) await database.rows({ sql, args }, signal).then(resolve, reject);
  }

  /** Undefined if the server turned one of them down. Each must then be run alone, so that it fails no other. */
  private together(group: readonly LookUp[], signal: AbortSignal): Promise<RowPage[][] | undefined> {
    const argumentLists = group.map(({ args }) => args);
    return this.database.use(
      (connection) =>
        connection.queryEach!(this.sql, argumentLists).catch((error: unknown) => {
          if (connection.isBroken) throw error;
          return undefined;
        }),
      signal,
    );
  }
}
