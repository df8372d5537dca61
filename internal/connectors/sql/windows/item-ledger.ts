/**
 * What one item of `sql_poll` has read, and how that is stored. The format only gains optional fields.
 * Times are milliseconds since 1970.
 *
 * | Key              | Value                                                                                   |
 * | ---------------- | --------------------------------------------------------------------------------------- |
 * | `ITEM`           | the cursor, as ISO text: the greatest reference time read that was not in the future    |
 * | `.query/ITEM`    | the fingerprint                                                                         |
 * | `.window/ITEM`   | `{cursor, since, scanned, sample, unreadable, unfinished, settlement}`, as in `ItemLedger` |
 * | `.sent/ID/ITEM`  | `{until, hashes}`: rows that were sent, none of them as late as `until`                 |
 *
 * An operator may set or remove `ITEM`. The other keys then no longer describe it, and are dropped.
 */
import { describeError, FatalError } from '../../../core/base/errors.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import type { Value } from '../../../core/message/value.ts';
import { parseIso } from '../../../core/time/iso.ts';
import type { Timestamp } from '../../../core/time/timestamp.ts';
import { inZone, UTC } from '../../../core/time/zone.ts';
import { joinHashes, packHashes, unpackHashes } from '../polling/hashes.ts';
import type { Fingerprint, PositionWriter } from '../polling/positions.ts';
import { HOUR_MS } from '../polling/time-text.ts';
import type { Settlement } from '../polling/transactions.ts';
import type { Sample } from './time-field.ts';

/** Reading a window moves `since` no further than this, because late rows may still come from there on. */
export type Limits = {
  readonly usual: number;
  /** If this is later, it applies once there are too many rows to remember. */
  readonly crowded: number;
};

export type Window = {
  /** ISO text. It names the window; the query reaches back to `from`. */
  readonly start: string;
  /** By default, the ledger's `since`. */
  readonly from?: number;
  readonly limits?: Limits | null;
  readonly end: number;
  /** Whether it ends at the time of its poll, and is no sub-interval before that. */
  readonly isLatest: boolean;
};

/** How far a query got: so many rows, whose hashes in order come to this digest. */
export type Mark = { readonly rows: number; readonly digest: number };

export interface SentRows {
  readonly until: number;
  readonly hashes: ArrayLike<number>;
}

type StoredWindow = {
  readonly cursor: string;
  readonly since: number;
  readonly scanned: number;
  readonly sample: Sample | null;
  readonly unreadable: Uint8Array;
  readonly unfinished: (Window & Mark) | null;
  readonly settlement?: Settlement | null;
};

/** Fewer hashes than this are stored again with the next ones, so that frequent polls do not make a key each. */
const SMALL_PART = 256;

export class ItemLedger {
  cursor: Timestamp;
  /** Rows from this time on are wanted, and those of them that were sent are remembered. It never goes back. */
  since: number;
  /** Where the last window ended. */
  scanned: number;
  sample: Sample | null = null;
  /** The last query's rows that had no time to tell, and so are dead letters already. */
  unreadable: ArrayLike<number> = [];
  unfinished: (Window & Mark) | null = null;
  settlement: Settlement | null = null;
  private readonly sent = new Map<number, SentRows>();
  private lastId = 0;

  /** `firstSince` gives `since` for a cursor that was chosen, and not reached by reading. */
  constructor(
    private readonly item: string,
    private readonly writer: PositionWriter,
    stored: ReadonlyMap<string, Value>,
    fingerprint: Fingerprint,
    startTime: Timestamp,
    firstSince: (cursorMs: number) => number,
  ) {
    const cursor = stored.get(item);
    const window = stored.get(`.window/${item}`) as StoredWindow | undefined;
    this.cursor = inZone(cursor === undefined ? startTime : storedTime(item, cursor), UTC);
    this.scanned = this.cursor.toMillis();
    this.since = firstSince(this.scanned);
    const isIntact = cursor !== undefined && window?.cursor === this.cursor.toString();
    for (const [key, value] of stored) {
      const [, id, owner] = /^\.sent\/(\d+)\/(.*)$/s.exec(key) ?? [];
      if (owner !== item) continue;
      const { until, hashes } = value as { until: number; hashes: Uint8Array };
      if (isIntact) this.sent.set(Number(id), { until, hashes: unpackHashes(hashes) });
      else writer.remove(key);
      this.lastId = Math.max(this.lastId, Number(id));
    }
    writer.claim(`.query/${item}`, isIntact ? stored.get(`.query/${item}`) : undefined, fingerprint, item);
    if (!isIntact) this.save();
    else {
      ({ since: this.since, scanned: this.scanned, sample: this.sample, unfinished: this.unfinished } = window);
      this.unreadable = unpackHashes(window.unreadable);
      this.settlement = window.settlement ?? null;
    }
  }

  get rowCount(): number {
    return this.sentFrom(this.since).reduce((sum, hashes) => sum + hashes.length, 0);
  }

  /** The hashes of all rows that were sent from this time on, and of some before it. */
  sentFrom(ms: number): ArrayLike<number>[] {
    return [...this.sent.values()].filter(({ until }) => until > ms).map(({ hashes }) => hashes);
  }

  remember({ until, hashes }: SentRows): void {
    if (hashes.length === 0) return;
    const last = this.sent.get(this.lastId);
    // A row of 2099 must not keep its neighbours' hashes until then.
    const joins = last && last.hashes.length < SMALL_PART && Math.max(last.until, until) <= this.scanned + HOUR_MS;
    const part = {
      until: joins ? Math.max(last.until, until) : until,
      hashes: joinHashes(joins ? [last.hashes, hashes] : [hashes]),
    };
    this.sent.set(joins ? this.lastId : ++this.lastId, part);
    this.writer.put(`.sent/${this.lastId}/${this.item}`, { until: part.until, hashes: packHashes(part.hashes) });
  }

  mark(window: Window, mark: Mark): void {
    this.unfinished = { ...window, ...mark };
    this.save();
  }

  save(): void {
    const { item, since, scanned, sample, unfinished, settlement } = this;
    for (const [id, { until }] of this.sent) {
      if (until > since) continue;
      this.sent.delete(id);
      this.writer.remove(`.sent/${id}/${item}`);
    }
    const cursor = this.cursor.toString();
    const window: StoredWindow = {
      cursor,
      since,
      scanned,
      sample,
      unreadable: packHashes(this.unreadable),
      unfinished,
      settlement,
    };
    this.writer.put(item, cursor);
    this.writer.put(`.window/${item}`, window);
  }
}

function storedTime(item: string, cursor: Value): Timestamp {
  try {
    return parseIso(typeof cursor === 'string' ? cursor : jsonText(cursor).replaceAll('"', ''));
  } catch (error) {
    throw new FatalError(`the stored cursor of the item ${item} is wrong: ${describeError(error)}`);
  }
}
