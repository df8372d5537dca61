/**
 * Keeps a key far ahead from hiding the rows that follow it.
 *
 * Nothing tells a stray key from a sequence that has jumped for good, so the cursor moves on, and the empty range that it
 * leapt is kept as a gap. A gap is read from its lower edge, as the table is from the cursor, and has no time limit.
 */
import { integer, WholeFloat } from '../../../core/message/value.ts';
import { UTC, type Zone } from '../../../core/time/zone.ts';
import type { Cell } from '../driver.ts';
import { spell, spellingOf } from '../polling/time-text.ts';
import type { Span } from './ledger.ts';
import { isSameKey, type Bound, type Key } from './queries.ts';
import type { Poll, Sweeper } from './sweeper.ts';
import { mayBeAhead, timeOf } from './time-keys.ts';

/** Each costs two small queries in every poll: one for the gap, and one for ties with its lower edge. */
const MAX_GAPS = 8;
/** In the key's own units, or seconds. Rollbacks and cached sequences leave narrower ones all the time. */
const NARROWEST_GAP = 100;

/** No row lies between the two keys. */
interface Gap {
  readonly after: Key;
  readonly before: Key;
}

export class Gaps {
  constructor(
    private readonly sweeper: Sweeper,
    private readonly zone: Zone | undefined,
  ) {}

  /** Adds the next span: the page from `after` to `pageEnd`, or its part before a gap, or else the first key beyond that. */
  async advance(poll: Poll, front: Span | undefined, after: Key, pageEnd: Key, isLastPage: boolean): Promise<Span> {
    const { ledger } = poll;
    let through = pageEnd;
    for (let gap; (gap = await this.find(poll, after, through, isLastPage)); through = gap.after) {
      if (gap.after !== after) continue;
      const lower = front ?? ledger.add(after, after);
      const beyond = ledger.advance(front, null, gap.before);
      ledger.change(lower, { before: gap.before });
      await this.closeExcess(poll, beyond);
      return beyond;
    }
    return ledger.advance(front, after, through);
  }

  /** Notes the gaps below a head that was not reached by reading. */
  async survey(poll: Poll, head: Span): Promise<void> {
    const { ledger } = poll;
    const end = head.through;
    const lowest = ledger.first?.key ?? end;
    for (let through = end, gap; (gap = await this.find(poll, lowest, through, true)); through = gap.after) {
      await this.sweeper.sweepSpan(poll, ledger.add(null, gap.after, gap.before));
      await this.closeExcess(poll);
    }
    // It is still where reading last moved, though its ID is no longer the greatest.
    ledger.renew(head, {});
    ledger.setHead(head);
  }

  /** A gap that is most of the range lies across its middle. A lone stray, however near, is the last key of all. */
  private async find({ ledger, signal }: Poll, after: Key, through: Key, isLast: boolean): Promise<Gap | undefined> {
    const fronts = ledger.gapFronts;
    const least = fronts.length < MAX_GAPS ? 0 : Math.min(...fronts.map((front) => this.weightOf(front)));
    if (this.weigh({ after, before: through }) <= least) return undefined;
    const range: Bound[] = [
      ['>', after],
      ['<=', through],
    ];
    for (const pivot of [middleOf(after[0], through[0]!), isLast ? through[0] : undefined]) {
      if (pivot === undefined) continue;
      const before = await this.sweeper.nthKey([...range, ['>=', [pivot]]], 1, signal);
      if (before === undefined) continue;
      const gap = { after: (await this.sweeper.lastKey([range[0]!, ['<', before]], signal)) ?? after, before };
      if (this.weigh(gap) > least) return gap;
    }
    return undefined;
  }

  /** The least gap, unless it is being read, becomes part of the span above it and is watched like any other range. */
  private async closeExcess(poll: Poll, reading?: Span): Promise<void> {
    const { ledger } = poll;
    const fronts = ledger.gapFronts;
    if (fronts.length <= MAX_GAPS) return;
    const least = fronts
      .filter((front) => front !== reading)
      .reduce((one, other) => (this.weightOf(other) < this.weightOf(one) ? other : one));
    let above = ledger.spans.find(({ after, through }) => after === null && isSameKey(least.before, through));
    if (above === undefined) {
      // Its rows were sent so long ago that they have been forgotten.
      above = ledger.add(null, least.before!);
      await this.sweeper.sweepSpan({ ...poll, emit: undefined }, above);
    }
    ledger.renew(above, { after: least.through });
    ledger.renew(least, { before: null });
    above.checkedAt = 0;
  }

  private weightOf({ through, before }: Span): number {
    return this.weigh({ after: through, before: before! });
  }

  /** How far ahead the upper key is, in proportion to the lower one. Zero for a gap that is not worth keeping. */
  private weigh({ after: [lower], before: [upper] }: Gap): number {
    if (spellingOf(upper) !== undefined && !mayBeAhead(upper, this.zone)) return 0;
    const width = sizeOf(upper) - sizeOf(lower);
    return width > NARROWEST_GAP ? width / Math.max(1, Math.abs(sizeOf(lower))) : 0;
  }
}

/** Roughly: it only guides the search. Times are in seconds, a table starts at zero, and other text is NaN. */
function sizeOf(cell: Cell | undefined = 0): number {
  if (cell instanceof WholeFloat) return cell.value;
  if (typeof cell === 'string')
    return /^-?\d+(?:\.\d+)?$/.test(cell) ? Number(cell) : (timeOf(cell, UTC) ?? NaN) / 1000;
  return typeof cell === 'object' ? NaN : Number(cell);
}

/** A value between the two, in a form that the column takes. */
function middleOf(lower: Cell | undefined, upper: Cell): Cell | undefined {
  const middle = Math.floor((sizeOf(lower) + sizeOf(upper)) / 2);
  if (!(middle > sizeOf(lower) && middle < sizeOf(upper) && Math.abs(middle) < 2 ** 63)) return undefined;
  const spelling = spellingOf(upper);
  if (spelling !== undefined) return spell(middle * 1000, spelling, UTC);
  return typeof upper === 'string' ? String(BigInt(middle)) : integer(BigInt(middle));
}
