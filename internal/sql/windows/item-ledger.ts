/**
 * What one item of `sql_poll` has read, and how that is stored. The format is frozen. Times are milliseconds since 1970.
 *
 * | Key              | Value                                                                                   |
 * | ---------------- | --------------------------------------------------------------------------------------- |
 * | `ITEM`           | the cursor, as ISO text: the greatest reference time read that was not in the future    |
 * | `.query/ITEM`    | the fingerprint                                                                         |
 * | `.window/ITEM`   | `{cursor, since, scanned, sample, unreadable, unfinished}`, as the fields of `ItemLedger` |
 * | `.sent/ID/ITEM`  | `{until, hashes}`: rows that were sent, none of them as late as `until`                 |
 *
 * An operator may set or remove `ITEM`. The other keys then no longer describe it, and are dropped.
 */
import { describeError, FatalError } from '../../base/errors.ts';
import { jsonText } from '../../message/json-write.ts';
import type { Value } from '../../message/value.ts';
import { parseIso } from '../../time/iso.ts';
import type { Timestamp } from '../../time/timestamp.ts';
import { inZone, UTC } from '../../time/zone.ts';
import { packHashes, unpackHashes } from '../polling/hashes.ts';
import type { Fingerprint, PositionWriter } from '../polling/positions.ts';
import type { Sample } from './time-field.ts';

export type Window = {
  /** ISO text. It names the window; the query reaches back to `since`. */
  readonly start: string;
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
};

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
  readonly sent = new Map<number, SentRows>();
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
    }
  }

  remember({ until, hashes }: SentRows): void {
    if (hashes.length === 0) return;
    this.sent.set(++this.lastId, { until, hashes: Float64Array.from(hashes) });
    this.writer.put(`.sent/${this.lastId}/${this.item}`, { until, hashes: packHashes(hashes) });
  }

  mark(window: Window, mark: Mark): void {
    this.unfinished = { ...window, ...mark };
    this.save();
  }

  save(): void {
    const { item, since, scanned, sample, unfinished } = this;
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
