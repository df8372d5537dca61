/**
 * How far back the windows of an item reach.
 *
 * Reading all of `look_back` at every poll would read a busy table hundreds of times. So most polls reach only a little
 * way behind the cursor. A deep one reads all that is still wanted, and only it lets the oldest rows be forgotten.
 */
import type { Zone } from '../../../core/time/zone.ts';
import { HOUR_MS } from '../polling/time-text.ts';
import type { TransactionWatch } from '../polling/transactions.ts';
import type { ItemLedger, Limits } from './item-ledger.ts';
import { beforeClockChange } from './time-field.ts';

export const NEAR_MS = 30_000;
/** With no more rows than this to read again, every poll is deep. */
const FEW_ROWS = 1000;
/** Each row beyond those puts the next deep poll off by this long. */
const REST_PER_ROW_MS = 10;
/** A deep poll that takes longer than this puts the next off too, so that a few large rows do not fill a slow link. */
const SLOW_MS = 3_000;
/** A large catch-up waits for open transactions only over this much of the past, which keeps its memory flat. */
const CATCH_UP_MS = 24 * HOUR_MS;

export class Reach {
  private readonly createdAt = Date.now();
  /** By `performance.now()`. Not stored, so the first poll of a run is deep. */
  private deepDueAt = 0;

  /** Without `transactions`, only `look_back` waits for them. */
  constructor(
    readonly lookBackMs: number,
    private readonly zone: Zone,
    private readonly transactions: TransactionWatch | undefined,
  ) {}

  /** The earliest time that is wanted behind this cursor. */
  sinceFor(cursorMs: number, behindMs = this.lookBackMs): number {
    return beforeClockChange(Math.floor(cursorMs - behindMs), this.zone);
  }

  /** Where a window starts, unless it is the first of a deep poll. */
  near({ since, cursor }: ItemLedger): number {
    return Math.max(since, this.sinceFor(cursor.toMillis(), NEAR_MS));
  }

  get isDeepDue(): boolean {
    return performance.now() >= this.deepDueAt;
  }

  /** How much a deep poll may forget. It must be asked before the poll reads anything. */
  async limits(ledger: ItemLedger, signal: AbortSignal): Promise<Limits | null> {
    if (this.lookBackMs === 0 || this.transactions === undefined) return null;
    const mark = ledger.cursor.toMillis();
    ledger.settlement = await this.transactions.update(
      ledger.settlement ?? { settled: mark, awaited: null },
      mark,
      signal,
    );
    if (ledger.settlement.awaited === null) return null;
    return { usual: this.sinceFor(ledger.settlement.settled), crowded: this.createdAt - CATCH_UP_MS };
  }

  /** Follows a deep poll. However busy the table, the next comes within half of the time that it would reach over. */
  rest(ledger: ItemLedger, startedAt: number): void {
    const reachMs = Math.max(this.lookBackMs, ledger.cursor.toMillis() - ledger.since);
    const restMs = Math.max(
      (ledger.rowCount - FEW_ROWS) * REST_PER_ROW_MS,
      4 * (performance.now() - startedAt - SLOW_MS),
    );
    this.deepDueAt = startedAt + Math.min(restMs, reachMs / 2);
  }

  /** Follows a deep poll that failed. It may be too much for the database, and must not hold up the new rows. */
  putOff(): void {
    this.deepDueAt = performance.now() + NEAR_MS;
  }
}
