/**
 * Watches the spans that were read, for rows that commit late.
 *
 * A span is swept once more, and forgotten, when it is `look_back` old and the transactions that were open as reading left
 * it have ended. Before that it is only counted, each time it is four times as old, so a busy table is read twice in all.
 * Neighbours merge as they age, and the oldest give up their hashes for a tally, so what is kept has a fixed limit.
 */
import { jsonText } from '../../../core/message/json-write.ts';
import { steadyNow, toWallTime } from '../../../core/time/steady.ts';
import type { TransactionWatch } from '../polling/transactions.ts';
import type { CursorSettings } from './fields.ts';
import { isEmpty, type Ledger, type Span } from './ledger.ts';
import type { Poll, Sweeper } from './sweeper.ts';
import { repeatsAfterMs } from './time-keys.ts';

/** A span is counted again once it is so many times as old. */
const AGE_FACTOR = 4;
/** At eight bytes each. */
const MAX_HASHES = 1_000_000;
/** At a kilobyte each. */
const MAX_TALLIES = 1000;
/** Spans with hashes merge up to this many rows, all of which are read again for one that is late. */
const MERGED_ROWS = 5000;
/** Reading a span this small costs no more than counting it. */
const SMALL_SPAN = 256;
const SLOW_READ_MS = 3_000;
/** So many of the newest spans are looked at in every poll, if they are small. */
const RECENT_SPANS = 4;

export class LookBack {
  /** Small spans whose rows take so long over this link that they are counted all the same. */
  private readonly slow = new WeakSet<Span>();

  constructor(
    private readonly sweeper: Sweeper,
    private readonly transactions: TransactionWatch,
    private readonly settings: CursorSettings,
  ) {}

  async run(poll: Poll): Promise<void> {
    const { ledger } = poll;
    const now = steadyNow();
    const old = ledger.spans.filter((span) => this.isOld(ledger, span, now));
    await this.settle(poll, old);
    for (const span of old) if (span.step <= ledger.settlement.settled) await this.retire(poll, span);

    // One more span has its turn at each poll, so that a late row seldom waits until its span is due.
    const [stalest] = ledger.spans
      .filter(({ tally }) => !tally)
      .sort((left, right) => left.checkedAt - right.checkedAt);
    const recent = ledger.spans.slice(-RECENT_SPANS).filter(({ count }) => count <= SMALL_SPAN);
    for (const span of ledger.spans) {
      const isDue = now - span.at > AGE_FACTOR * (span.checkedAt - span.at);
      if (isDue || span === stalest || ledger.isFront(span) || recent.includes(span)) await this.check(poll, span);
    }
    this.mergeSmall(ledger, now);
    this.trim(ledger);
  }

  /** Keeps the hashes and the tallies within their limits. */
  trim(ledger: Ledger): void {
    const hashed = ledger.spans.filter((span) => span.tally === undefined && !ledger.isFront(span));
    let hashes = rowsOf(hashed);
    for (const span of hashed) {
      if (this.settings.look_back === 0) ledger.drop(span);
      else if (hashes > MAX_HASHES) {
        hashes -= span.count;
        ledger.setTally(span);
      }
    }
    if (ledger.spans.filter(({ tally }) => tally).length > MAX_TALLIES) this.mergeTallies(ledger);
  }

  private isOld(ledger: Ledger, span: Span, now: number): boolean {
    const { look_back, timezone } = this.settings;
    const age = now - span.at;
    if (age < look_back || age < look_back + repeatsAfterMs(span.through[0], toWallTime(span.at), timezone))
      return false;
    // A front stays, and these have nothing left to give up.
    return !ledger.isFront(span) || (span.after !== null && !isEmpty(span));
  }

  private async settle({ ledger, signal }: Poll, old: readonly Span[]): Promise<void> {
    const { settlement, step } = ledger;
    if (old.every((span) => span.step <= settlement.settled)) return;
    const isOff = this.settings.look_back === 0;
    ledger.setSettlement(
      isOff ? { settled: step, awaited: null } : await this.transactions.update(settlement, step, signal),
    );
  }

  /** Rows may tie with the end of a front at any later time, so it only shrinks to those that do. */
  private async retire(poll: Poll, span: Span): Promise<void> {
    if (span.tally !== undefined) await this.check(poll, span);
    else await this.sweeper.sweepSpan(poll, span);
    if (!poll.ledger.isFront(span)) return poll.ledger.drop(span);
    poll.ledger.change(span, { after: null });
    await this.sweeper.sweepSpan(poll, span);
  }

  /** A row that left can hide one that came from a count. The last sweep of a span with hashes finds that one. */
  private async check(poll: Poll, span: Span): Promise<void> {
    if (span.tally === undefined && span.count <= SMALL_SPAN && !this.slow.has(span)) {
      const began = performance.now();
      await this.sweeper.sweepSpan(poll, span);
      if (performance.now() - began > SLOW_READ_MS) this.slow.add(span);
      return;
    }
    const count = await this.sweeper.count(span, poll.signal);
    // To a tally, the rows near those that have gone look new, so mere pruning must not lead to a sweep.
    if (span.tally !== undefined && count < span.count) poll.ledger.setTally(span, span.tally, count);
    if (count === span.count) span.checkedAt = steadyNow();
    else await this.sweeper.sweepSpan(poll, span);
  }

  /** Spans of one slot of time merge, and slots grow with age, so an hour of polls leaves a few dozen spans. */
  private mergeSmall(ledger: Ledger, now: number): void {
    for (const [lower, upper] of neighbours(ledger)) {
      const slotMs = 2 ** Math.floor(Math.log2(Math.max(1, (now - upper.at) / 4)));
      const isSameSlot = Math.floor(lower.at / slotMs) === Math.floor(upper.at / slotMs);
      if (isSameSlot && !lower.tally && !upper.tally && rowsOf([lower, upper]) <= MERGED_ROWS)
        ledger.merge(lower, upper);
    }
  }

  /** Merges the smaller ones two by two, so that all stay of much the same size. */
  private mergeTallies(ledger: Ledger): void {
    const pairs = neighbours(ledger).filter(([lower, upper]) => lower.tally && upper.tally);
    const merged = new Set<Span>();
    for (const pair of pairs.sort((left, right) => rowsOf(left) - rowsOf(right)).slice(0, MAX_TALLIES / 4)) {
      if (pair.some((span) => merged.has(span))) continue;
      ledger.merge(...pair);
      for (const span of pair) merged.add(span);
    }
  }
}

/** The pairs of spans that could merge, oldest first. */
function neighbours(ledger: Ledger): [lower: Span, upper: Span][] {
  const spans = ledger.spans.filter((span) => span.after !== null && !ledger.isFront(span));
  const byEnd = new Map<string, Span>();
  return spans.flatMap((upper): [Span, Span][] => {
    const lower = byEnd.get(jsonText(upper.after));
    byEnd.set(jsonText(upper.through), upper);
    return lower ? [[lower, upper]] : [];
  });
}

function rowsOf(spans: readonly Span[]): number {
  return spans.reduce((sum, { count }) => sum + count, 0);
}
