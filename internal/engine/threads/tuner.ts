/**
 * Finds how many helping threads a pipeline should have, by trial. What one adds cannot be worked out: it depends on the
 * cost of handing messages over, and on whether the other cores are real, free and within the container's quota. So under
 * sustained load it takes turns with and without more threads, and keeps them only if more messages get through.
 */

/** A rate is measured over at least this long, and this many pages for each thread. */
const SPAN = { ms: 250, pages: 30 };
/** More threads are tried only while processing takes this share of the main thread's time. */
const BUSY_SHARE = 0.3;
/** The wait for a trial. Starting and warming a thread costs about half a second, which a shorter job does not earn back. */
const PATIENCE_MS = { first: 5000, most: 120_000 };
/** A new thread runs code that is not yet optimized, so its first spans say nothing of the later ones. */
const WARM_UP_SPANS = 4;
/** Each is a span with more threads, then one with fewer. The median pair decides, since a pause may fall into any. */
const PAIRS = 3;
/** A thread holds some 60 MB, so it has to earn its place. */
const LEAST_GAIN = 1.1;

interface Trial {
  readonly fewer: number;
  readonly more: number;
  readonly rates: number[];
}

interface Span {
  readonly began: number;
  pages: number;
  messages: number;
  busyMs: number;
}

export class Tuner {
  private settled = 0;
  private trial: Trial | undefined;
  private span: Span | undefined;
  private waitedMs = 0;
  private patienceMs = PATIENCE_MS.first;
  /** Once more threads have been tried in vain, fewer are tried next. */
  private roseInVain = false;

  constructor(private readonly most: number) {}

  /** How many threads should be running. */
  get wanted(): number {
    return this.trial?.more ?? this.settled;
  }

  /** How many of those should be given pages now. */
  get inUse(): number {
    if (this.trial === undefined) return this.settled;
    const measured = this.trial.rates.length - WARM_UP_SPANS;
    return measured > 0 && measured % 2 === 1 ? this.trial.fewer : this.trial.more;
  }

  /** The main thread has spent this long processing. */
  worked(ms: number): void {
    if (this.span) this.span.busyMs += ms;
  }

  /** A page is about to be processed, on whichever thread. */
  page(messages: number, now: number): void {
    const { span } = this;
    const length = now - (span?.began ?? now);
    const isOver = span !== undefined && length >= SPAN.ms && span.pages >= SPAN.pages * this.wanted;
    if (isOver && this.trial) this.measured(this.trial, span.messages / length);
    else if (isOver) this.waited(length, span.busyMs > BUSY_SHARE * length);
    if (span === undefined || isOver) this.span = { began: now, pages: 0, messages: 0, busyMs: 0 };
    this.span!.pages++;
    this.span!.messages += messages;
  }

  private waited(ms: number, isBusy: boolean): void {
    const { settled, most } = this;
    this.waitedMs = isBusy || settled > 0 ? this.waitedMs + ms : 0;
    if (this.waitedMs < this.patienceMs) return;
    this.waitedMs = 0;
    const rises = settled === 0 || (isBusy && settled < most && !this.roseInVain);
    this.trial = rises
      ? { fewer: settled, more: Math.min(settled * 2 || 1, most), rates: [] }
      : { fewer: settled >> 1, more: settled, rates: [] };
  }

  private measured({ fewer, more, rates }: Trial, rate: number): void {
    if (rates.push(rate) < WARM_UP_SPANS + 2 * PAIRS) return;
    const pairs = rates.slice(WARM_UP_SPANS);
    const gains = Array.from({ length: PAIRS }, (_, pair) => pairs[2 * pair]! / pairs[2 * pair + 1]!);
    const best = gains.sort((left, right) => left - right)[PAIRS >> 1]! >= LEAST_GAIN ? more : fewer;
    const isSame = best === this.settled;
    this.patienceMs = isSame ? Math.min(this.patienceMs * 4, PATIENCE_MS.most) : PATIENCE_MS.first;
    this.roseInVain = isSame && best === fewer;
    this.settled = best;
    this.trial = undefined;
  }
}
