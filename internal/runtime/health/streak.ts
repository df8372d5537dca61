import type { Health } from '../../core/component/health.ts';

const FEWEST_ROWS = 10;
/** Where rows have passed before, a shorter streak is more likely a bad stretch of the data. */
const SHORTEST_MS = 60_000;
/** The good rows of the same page get this long to end it. */
const CONFIRM_MS = 1000;
/** The parts that every row goes through. */
const MAIN_LINE = /^root\.(?:input|pipeline|output)(?:\.processors\.\d+)?$/;

/** Notices a component that fails on every row, which no single dead letter shows. */
export class Streak {
  /** Whether `passed` has anything to end, so that a busy component need not look. */
  isInDoubt = true;
  private hasPassed = false;
  private rows = 0;
  private startedAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly health: Health,
    private readonly path: string,
    /** Such as "every row is refused". */
    private readonly kind: string,
  ) {}

  failed(rows: number): void {
    if (this.rows === 0) this.startedAt = performance.now();
    this.rows += rows;
    this.isInDoubt = true;
    if (this.rows < FEWEST_ROWS || (this.hasPassed && performance.now() - this.startedAt < SHORTEST_MS)) return;
    this.timer ??= setTimeout(() => this.raise(), CONFIRM_MS).unref();
  }

  passed(): void {
    if (!this.isInDoubt) return;
    clearTimeout(this.timer);
    [this.isInDoubt, this.hasPassed, this.rows, this.timer] = [false, true, 0, undefined];
    this.health.clear(this, 'Rows pass again');
  }

  private raise(): void {
    this.health.raise(this, {
      health: MAIN_LINE.test(this.path) ? 'failing' : 'degraded',
      kind: this.kind,
      advice: 'Mend the cause, then replay any dead letters.',
      detail: `No row has passed for a while: ${this.kind}`,
      since: Date.now() - (performance.now() - this.startedAt),
    });
  }
}
