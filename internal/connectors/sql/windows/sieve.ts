import type { Timestamp } from '../../../core/time/timestamp.ts';
import { HashBag } from '../polling/hashes.ts';
import type { ItemLedger, Mark, Window } from './item-ledger.ts';

/** Small enough that the arithmetic on digests stays exact. */
const DIGEST_RANGE = 2 ** 50 - 27;
const MANY_ROWS = 1_000_000;

/** Picks out the rows of one query that were not sent before. They may come in any order. */
export class Sieve {
  /** Whether the query has given the same first rows as the interrupted one that it repeats, if there was one. */
  resumption: 'unknown' | 'same' | 'differs';
  /** The earliest time of the new rows that lie beyond the window, and so leave the cursor where it is. */
  nearestBeyond: number | undefined;
  private readonly resumeAt: Mark;
  private rows = 0;
  private digest = 0;
  private readonly from: number;
  private since: number;
  private readonly known: HashBag;
  private greatest: Timestamp;
  private readonly unreadable: number[];
  /** Whether the query gives every row that is still wanted, so that those it does not give can be forgotten. */
  private readonly isWhole: boolean;
  /** The new rows that the next query may give again: their hashes, and when each one's time ends. */
  private hashes: number[] = [];
  private ends: number[] = [];
  private pruneAt = 4096;
  /** Kept apart, so that a row of 2099 does not keep its neighbours' hashes until then. */
  private readonly future = { until: -Infinity, hashes: [] as number[] };

  constructor(
    private readonly ledger: ItemLedger,
    private readonly window: Window,
    private readonly sinceFor: (cursorMs: number) => number,
  ) {
    this.since = ledger.since;
    this.from = window.from ?? ledger.since;
    this.isWhole = this.from <= ledger.since;
    this.unreadable = this.isWhole ? [] : Array.from(ledger.unreadable);
    this.known = new HashBag([ledger.unreadable, ...ledger.sentFrom(this.from)]);
    this.greatest = ledger.cursor;
    this.resumeAt = ledger.unfinished ?? { rows: 0, digest: 0 };
    this.resumption = this.resumeAt.rows === 0 ? 'same' : 'unknown';
  }

  get mark(): Mark {
    return { rows: this.rows, digest: this.digest };
  }

  /** `end` is when the unit of time that the row's reference stands for ends. */
  passes(hash: number, time: Timestamp | undefined, end: number): boolean {
    if (!this.isNew(hash, time, end)) return false;
    this.rows++;
    this.digest = (this.digest * 3 + (hash % DIGEST_RANGE)) % DIGEST_RANGE;
    if (this.resumption !== 'unknown') return this.resumption === 'same';
    if (this.rows === this.resumeAt.rows) this.resumption = this.digest === this.resumeAt.digest ? 'same' : 'differs';
    return false;
  }

  /** Moves the ledger on, once every row has been seen. False if the query must be run again, with nothing skipped. */
  finish(): boolean {
    const { ledger, window } = this;
    ledger.unfinished = null;
    if (this.resumption !== 'same') return false;
    // A quiet poll is not worth a write.
    const isNews = this.rows > 0 || this.greatest !== ledger.cursor || !window.isLatest;
    ledger.since = this.prune();
    ledger.cursor = this.greatest;
    ledger.scanned = window.end;
    ledger.unreadable = this.unreadable;
    const until = this.ends.reduce((latest, end) => Math.max(latest, end), -Infinity);
    ledger.remember({ until, hashes: this.hashes });
    ledger.remember(this.future);
    if (isNews) ledger.save();
    return true;
  }

  private isNew(hash: number, time: Timestamp | undefined, end: number): boolean {
    if (time === undefined) {
      const isKnown = this.known.take(hash);
      if (this.isWhole || !isKnown) this.unreadable.push(hash);
      return !isKnown;
    }
    const isBeyond = time.toMillis() > this.window.end;
    // A later sub-interval will bring what lies beyond this one.
    if (end <= this.from || (isBeyond && !this.window.isLatest)) return false;
    if (!isBeyond && time.compare(this.greatest) > 0) this.greatest = time;
    if (this.known.take(hash)) return false;
    if (isBeyond) {
      this.nearestBeyond = Math.min(this.nearestBeyond ?? Infinity, time.toMillis());
      this.future.hashes.push(hash);
      this.future.until = Math.max(this.future.until, end);
    } else {
      this.hashes.push(hash);
      if (this.ends.push(end) >= this.pruneAt) this.prune();
    }
    return true;
  }

  private prune(): number {
    const { usual = Infinity, crowded = Infinity } = this.window.limits ?? {};
    const isCrowded = this.ledger.rowCount + this.ends.length > MANY_ROWS;
    const limit = isCrowded ? Math.max(usual, crowded) : usual;
    const since = (this.since = Math.max(this.since, Math.min(limit, this.sinceFor(this.greatest.toMillis()))));
    this.hashes = this.hashes.filter((_, index) => this.ends[index]! > since);
    this.ends = this.ends.filter((end) => end > since);
    this.pruneAt = 2 * this.ends.length + 4096;
    return since;
  }
}
