/**
 * Group commit: whatever arrived during one commit shares the next, and no caller waits for company.
 *
 * Changes queue in two lanes, each first in, first out. New input waits while the store is full. Upkeep (deletes, dead
 * letters from an output, an operator's changes) never does. A commit that fails is tried again from where it stood.
 */
import { Backoff } from '../../core/base/backoff.ts';
import { describeError } from '../../core/base/errors.ts';
import { Fifo } from '../../core/base/fifo.ts';
import type { StoreState } from '../protocol.ts';
import { isCorruption } from './connection.ts';
import type { Space } from './space.ts';
import type { SealedWrite, Tables } from './tables.ts';

/** How often a quiet store looks at the disk, and how long it waits before it tidies up. */
const QUIET_MS = 500;
/** How long the deletion of delivered rows waits for another commit. A sync of its own would hold up new input. */
const DELETION_MS = 5;

interface Change {
  /** Roughly what it adds to the log. */
  readonly bytes: number;
  readonly needsRoom: boolean;
  make(): unknown;
  resolve(result: unknown): void;
}

export interface CommitterEvents {
  changed(state: StoreState): void;
  /** The file is damaged, or cannot even be read. Nothing more is committed until `resume`. */
  broken(error: unknown): void;
}

export class Committer {
  private readonly input = new Fifo<Change>();
  private readonly upkeep = new Fifo<Change>();
  private readonly backoff = new Backoff(20, 1000);
  private readonly counts = { commits: 0, failedCommits: 0, dropped: 0 };
  private readonly quiet = setTimeout(() => {
    this.idle = true;
    this.schedule();
  }, QUIET_MS);
  /** Whether nothing has been asked for since the last quiet spell. */
  private idle = false;
  private cancelRound: (() => void) | undefined;
  private deletion: NodeJS.Timeout | undefined;
  private writeError: string | undefined;
  private logIsEmpty = false;
  private stopped = false;

  constructor(
    private readonly tables: Tables,
    private readonly space: Space,
    private readonly events: CommitterEvents,
  ) {}

  /** Resolves with the id of its first row, once it is committed. */
  admit(write: SealedWrite): Promise<number> {
    const needsRoom = write.pages.length + write.letters.length > 0;
    return this.enqueue(this.input, write.bytes, needsRoom, () => this.tables.apply(write));
  }

  /** `make` runs again if its commit fails, so it must change nothing but the tables. */
  change<T>(bytes: number, make: () => T): Promise<T> {
    return this.enqueue(this.upkeep, bytes, false, make);
  }

  /** As `change`, for rows that were delivered: nothing but space depends on it. */
  deleteDelivered(bytes: number, make: () => void): Promise<void> {
    this.idle = false;
    this.deletion ??= setTimeout(() => this.schedule(), DELETION_MS);
    return new Promise((resolve) => this.upkeep.push({ bytes, needsRoom: false, make, resolve: () => resolve() }));
  }

  /** Commits what can be committed now, and nothing later. */
  finish(): void {
    while (!this.stopped && this.commit(true));
    this.stop();
  }

  stop(): void {
    this.pause();
    clearTimeout(this.quiet);
  }

  /** The changes that are waiting stay in line. */
  pause(): void {
    this.stopped = true;
    this.cancelRound?.();
    clearTimeout(this.deletion);
    this.cancelRound = this.deletion = undefined;
  }

  resume(): void {
    this.stopped = false;
    this.events.changed(this.state());
    this.schedule();
  }

  state(): StoreState {
    const { space, tables } = this;
    const oldest = tables.queue.oldest();
    return {
      ...tables.totals,
      ...this.counts,
      oldestId: oldest?.id ?? tables.totals.nextId,
      oldestAt: oldest?.stored_at,
      letters: tables.letters.summary(),
      fileBytes: space.fileBytes,
      usedBytes: space.usedBytes,
      freeBytes: space.disk.free,
      floorBytes: space.disk.floor,
      commitBytes: space.disk.commitBytes,
      full: space.fullness(),
      writeError: this.writeError,
    };
  }

  private enqueue<T>(lane: Fifo<Change>, bytes: number, needsRoom: boolean, make: () => T): Promise<T> {
    this.idle = false;
    this.schedule();
    return new Promise((resolve) => lane.push({ bytes, needsRoom, make, resolve }));
  }

  private schedule(): void {
    if (this.cancelRound !== undefined || this.stopped) return;
    if (this.writeError === undefined) {
      const immediate = setImmediate(() => this.tryRound(this.idle));
      this.cancelRound = () => clearImmediate(immediate);
    } else {
      const timer = setTimeout(() => this.tryRound(true), this.backoff.nextDelay());
      this.cancelRound = () => clearTimeout(timer);
    }
  }

  private tryRound(idle: boolean): void {
    try {
      this.round(idle);
    } catch (error) {
      this.giveUp(error);
    }
  }

  private giveUp(error: unknown): void {
    this.pause();
    this.events.broken(error);
  }

  private round(idle: boolean): void {
    clearTimeout(this.deletion);
    this.cancelRound = this.deletion = undefined;
    this.quiet.refresh();
    if (idle) {
      this.space.disk.measure();
      this.space.disk.prepare();
    }
    const committed = this.commit(idle);
    if (this.stopped) return;
    const hasMore = idle || this.input.length + this.upkeep.length > 0;
    if ((committed && hasMore) || this.writeError !== undefined) return this.schedule();
    if (!idle) return;
    if (!this.logIsEmpty) this.logIsEmpty = this.space.checkpoint();
    this.events.changed(this.state());
  }

  /** Returns whether anything was committed. */
  private commit(idle: boolean): boolean {
    const { space } = this;
    // The log may have room for a page that the file no longer has, and that room is needed for deleting.
    if (this.input.length > 0) space.disk.measure();
    const upkeep = this.take(this.upkeep);
    const input = this.take(this.input);
    const changes = [...upkeep, ...input];

    let results: unknown[];
    try {
      if (changes.length === 0 && !(idle && space.canShrink)) {
        this.writeError = undefined;
        return false;
      }
      const incoming = input.reduce((sum, change) => sum + change.bytes, 0);
      if (input.length > 0) space.expect(incoming);
      results = this.apply(changes, space.excess(incoming), idle);
    } catch (error) {
      this.fail(error);
      return false;
    }

    // At once, or damage that is met below would have them made again.
    changes.forEach((_, at) => (at < upkeep.length ? this.upkeep : this.input).shift()!.resolve(results[at]));
    this.counts.commits++;
    this.writeError = undefined;
    this.backoff.reset();
    // On a tight disk the log starts again after each commit, so that it needs no space beyond what it has.
    this.logIsEmpty = (space.disk.isLow || !space.disk.isPrepared) && space.checkpoint();
    space.measure();
    space.disk.prepare();
    this.events.changed(this.state());
    return true;
  }

  private apply(changes: readonly Change[], excess: number, idle: boolean): unknown[] {
    const { tables } = this;
    const before = tables.totals.nextId;
    const bytesBefore = tables.totals.bytes;
    let dropped = 0;
    const results = tables.transaction(() => {
      const made = changes.map((change) => change.make());
      // Deliveries in this same commit have made some of the room.
      const added = changes.reduce((sum, change) => sum + (change.needsRoom ? change.bytes : 0), 0);
      const lacking = excess > 0 ? excess - (bytesBefore + added - tables.totals.bytes) : 0;
      if (lacking > 0) dropped = tables.queue.removeOldest(lacking, before);
      this.space.shrink(idle);
      return made;
    });
    this.counts.dropped += dropped;
    return results;
  }

  /** The changes at the front of a lane that the next commit can carry. They stay there until it has succeeded. */
  private take(lane: Fifo<Change>): Change[] {
    const taken: Change[] = [];
    for (let bytes = 0; taken.length < lane.length && bytes < this.space.disk.commitBytes;) {
      const change = lane.peek(taken.length)!;
      if (change.needsRoom && this.space.fullness(bytes) !== undefined) break;
      taken.push(change);
      bytes += change.bytes;
    }
    return taken;
  }

  private fail(error: unknown): void {
    if (isCorruption(error)) return this.giveUp(error);
    this.counts.failedCommits++;
    this.writeError = describeError(error);
    // The library gives a full disk no error of its own, so every failure is treated as one.
    this.space.disk.release();
    this.space.checkpoint();
    this.events.changed(this.state());
  }
}
