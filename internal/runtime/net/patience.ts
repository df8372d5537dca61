/**
 * Slow is not down: every wait for a server is timed here, and by its lack of progress. Progress is a byte that arrives,
 * or one that TCP delivers. A proxy or a satellite modem takes an upload long before the server has it, so what has left
 * this machine is also given the time that it needs at the link's rate.
 */
import type { Socket } from 'node:net';
import { ExpectedError } from '../../core/base/errors.ts';
import { Roster } from '../../core/base/roster.ts';
import type { Health, Trouble } from '../../core/component/health.ts';
import { sendQueueOf } from './send-queue.ts';

/** How long a link may be silent, or a server over what it should answer at once. */
export const SILENCE_MS = 20_000;
/** How long a connection may be idle before it is checked. */
export const IDLE_MS = 5_000;

/** A wait that may go on for longer, as for a lock, shows in health from then on. */
const STALL_MS = 30_000;
const LOOK_EVERY_MS = 1_000;
/** For the server's answer, once an upload can have arrived. */
const ANSWER_MS = 5_000;
/** In bytes a millisecond: what a link is taken to manage at least, at first and after failing to. */
const SLOW_RATE = 8;
const SLOWEST_RATE = 1;
/** A link may let a small burst through at once, so a rate holds only for uploads of up to so many times the size. */
const PROOF_REACH = 10;

const STALLED: Trouble = {
  health: 'failing',
  kind: 'no progress',
  advice: 'The destination is busy, locked or not reading. Rows wait for it.',
  detail: `Nothing has moved for ${STALL_MS / 1000}s, and Tiffin goes on waiting`,
};

/** For a disk or a pipe, which is never given up on. */
export const LOCAL: Wait = { sockets: () => [], limitMs: Infinity };

export class Silence extends ExpectedError {}

export interface Wait {
  /** Those that the request and its answer travel on. */
  sockets(): readonly Socket[];
  /** Counts answers, where not every byte that arrives is one. */
  answers?(): number;
  /** The longest time with no progress. However long it is, a link that answers no packet fails after `SILENCE_MS`. */
  readonly limitMs: number;
  /** Asked each time that nothing has moved for `everyMs`. The wait ends with the error that it gives, if any. */
  readonly check?: { readonly everyMs: number; ask(): Promise<Error | undefined> } | undefined;
}

/** What the waits for one destination have shown of the link to it. */
export class Patience {
  private measured = 0;
  /** The largest upload that `measured` can speak for. */
  private provenBytes = 0;
  private least = SLOW_RATE;
  readonly open = new Roster<Watch>();

  /** With `health`, a wait that makes no progress is a trouble while it lasts. */
  constructor(readonly health?: Health) {}

  /** Call it before the request is written. */
  watch(wait: Wait, giveUp: (error: Error) => void): Watch {
    return new Watch(wait, this, giveUp);
  }

  /** The result of `work`, or a `Silence`. The work itself goes on. */
  within<T>(wait: Wait, work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const watch = this.watch(wait, reject);
      // An async function, so that work which throws at once also ends the watch.
      (async () => work())().then(
        (result) => (watch.answered(), resolve(result)),
        (error: unknown) => (watch.cancel(), reject(error)),
      );
    });
  }

  cancelAll(): void {
    for (const watch of this.open) watch.cancel();
  }

  /** What all open waits have written. They share the link, so any of them may take as long as all do. */
  get uploading(): number {
    const bySocket = new Map<Socket | undefined, number>();
    for (const { wait, written } of this.open) {
      const [socket] = wait.sockets();
      bySocket.set(socket, Math.max(written, bySocket.get(socket) ?? 0));
    }
    return [...bySocket.values()].reduce((sum, bytes) => sum + bytes, 0);
  }

  timeFor(bytes: number): number {
    const proven = Math.min(bytes, this.provenBytes);
    return proven / Math.max(this.least, this.measured / 2) + (bytes - proven) / this.least;
  }

  carried(bytes: number, ms: number): void {
    const rate = bytes / Math.max(ms, 1);
    // A short wait is mostly the round trip, so it shows only that the link is no slower than this.
    if (rate > this.measured || ms > LOOK_EVERY_MS) this.measured = rate;
    this.provenBytes = Math.max(this.provenBytes, PROOF_REACH * bytes);
    if (rate > 2 * SLOW_RATE && bytes > SLOW_RATE * LOOK_EVERY_MS) this.least = SLOW_RATE;
  }

  /** The link may have slowed down, and the next try must not end in the same way. */
  lost(bytes: number): void {
    // Only where the rate that it was given was about the least, and made a difference.
    if (this.timeFor(bytes) > Math.max(LOOK_EVERY_MS, bytes / this.least / 2))
      this.least = Math.max(this.least / 2, SLOWEST_RATE);
    this.measured = this.provenBytes = 0;
  }
}

export class Watch {
  private began = 0;
  private movedAt = 0;
  private checkedAt = 0;
  private writtenBefore = 0;
  /** What other waits had on the link as this one began. */
  private beside: number | undefined;
  private read = 0;
  private queued = 0;
  private isStalled = false;
  private timer: NodeJS.Timeout | undefined;
  private readonly leave: () => void;

  constructor(
    readonly wait: Wait,
    private readonly patience: Patience,
    private readonly giveUp: (error: Error) => void,
  ) {
    this.leave = patience.open.add(this);
    this.restart();
    this.lookLater();
  }

  /** For a request that gets its socket only after the wait has begun. */
  restart(): void {
    this.began = this.movedAt = performance.now();
    this.writtenBefore = this.total('bytesWritten');
    this.read = this.received;
  }

  answered(): void {
    if (this.timer) this.patience.carried(this.written, performance.now() - this.began);
    this.cancel();
  }

  cancel(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.leave();
    this.noteStall(false);
  }

  get written(): number {
    return Math.max(0, this.total('bytesWritten') - this.writtenBefore);
  }

  private get received(): number {
    return this.wait.answers?.() ?? this.total('bytesRead');
  }

  private total(count: 'bytesRead' | 'bytesWritten'): number {
    let sum = 0;
    for (const socket of this.wait.sockets()) sum += socket[count] || 0;
    return sum;
  }

  /** All the waits for one destination make one trouble. */
  private noteStall(isStalled: boolean): void {
    if (isStalled === this.isStalled) return;
    this.isStalled = isStalled;
    const { health, open } = this.patience;
    if (isStalled) health?.raise(this.patience, { ...STALLED, since: Date.now() - STALL_MS });
    else if (![...open].some((other) => other.isStalled)) health?.clear(this.patience, 'The wait is over');
  }

  private lookLater(): void {
    this.timer = setTimeout(() => void this.look(), Math.min(this.wait.limitMs / 4, LOOK_EVERY_MS));
  }

  private async look(): Promise<void> {
    const failure = await this.failure();
    if (this.timer === undefined) return;
    if (failure === undefined) return this.lookLater();
    this.cancel();
    this.patience.lost(this.written);
    this.giveUp(failure);
  }

  private async failure(): Promise<Error | undefined> {
    const { limitMs, check } = this.wait;
    const queue = await sendQueueOf(this.wait.sockets());
    const [now, read] = [performance.now(), this.received];
    if (read !== this.read || queue.bytes < this.queued) this.movedAt = now;
    [this.read, this.queued] = [read, queue.bytes];

    const quietMs = now - this.movedAt;
    if (quietMs < STALL_MS) this.noteStall(false);
    if (queue.isUnanswered && quietMs >= SILENCE_MS)
      return new Silence(`the link has been silent for ${SILENCE_MS / 1000}s`);
    this.beside ??= this.patience.uploading - this.written;
    const uploadMs = this.patience.timeFor(this.written - queue.bytes + this.beside);
    if (now - this.began < uploadMs + Math.min(limitMs, ANSWER_MS)) return undefined;
    // On a link that loses packets, TCP itself stands still for seconds.
    const allowedMs = queue.bytes > 0 ? Math.max(limitMs, SILENCE_MS) : limitMs;
    if (quietMs >= allowedMs) return new Silence(`timeout: no answer, and no progress for ${allowedMs / 1000}s`);
    if (quietMs >= STALL_MS && this.timer !== undefined) this.noteStall(true);
    if (check === undefined || Math.min(quietMs, now - this.checkedAt) < check.everyMs) return undefined;
    const failure = await check.ask();
    this.checkedAt = performance.now();
    return this.received === read ? failure : undefined;
  }
}
