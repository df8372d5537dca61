/**
 * The disk that a file is on. When it is full, SQLite cannot even delete. So new input stops at a floor of free space,
 * and a spare file is kept, to give up when something else takes the rest.
 */
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { KIB, MIB } from '../../core/base/units.ts';

/** The spare covers what a checkpoint adds to the file, and a log for the deletes that follow. */
const SPARE_COMMITS = 5;

const SMALLEST_COMMIT = 128 * KIB;
/** Commits grow once the log takes this many of them in a second. */
const BUSY_COMMITS = 8;

export class Disk {
  /** About the most that one commit carries. It sets the size of the log and of the spare, so a quiet store has less. */
  commitBytes: number;
  /** What `commitBytes` may grow to, which is less on a small disk. */
  readonly largestCommit: number;
  readonly floor: number;
  free = 0;
  private spareBytes = 0;
  private second = { start: 0, logged: 0 };

  constructor(
    private readonly path: string,
    minFreeSpace: number | undefined,
    private readonly keepsSpare: boolean,
  ) {
    const { blocks, bsize } = statfsSync(path);
    const size = blocks * bsize || Infinity;
    this.largestCommit = Math.max(SMALLEST_COMMIT, Math.min(Math.floor(size / 128), 2 * MIB));
    this.commitBytes = keepsSpare ? SMALLEST_COMMIT : this.largestCommit;
    this.floor = minFreeSpace ?? Math.min(Math.floor(size / 10), 256 * MIB);
    this.measure();
  }

  get isLow(): boolean {
    return this.free < this.floor;
  }

  /** Whether the store could get out of a full disk. Until it could, it takes no new input. */
  get isPrepared(): boolean {
    return this.spareBytes > 0 || !this.keepsSpare;
  }

  measure(): void {
    const { blocks, bavail, bsize } = statfsSync(this.path);
    // Some network file systems report no size at all.
    this.free = blocks === 0 ? Infinity : bavail * bsize;
  }

  /** Writes the spare file, if it is missing and there is room. */
  prepare(): void {
    if (!this.isPrepared) this.keepSpareFor(this.commitBytes);
  }

  /** Call it before a commit that adds `bytes` to the log. Returns whether `commitBytes` has grown. */
  expect(bytes: number): boolean {
    if (performance.now() - this.second.start > 1000) this.second = { start: performance.now(), logged: 0 };
    this.second.logged += bytes;
    const isBusy = this.second.logged > BUSY_COMMITS * this.commitBytes || bytes > 2 * this.commitBytes;
    const larger = Math.min(Math.max(2 * this.commitBytes, bytes), this.largestCommit);
    if (!isBusy || larger === this.commitBytes || !this.isPrepared || !this.keepSpareFor(larger)) return false;
    this.commitBytes = larger;
    return true;
  }

  release(): void {
    this.spareBytes = 0;
    removeSpare(this.path);
    this.measure();
  }

  private keepSpareFor(commitBytes: number): boolean {
    const wanted = SPARE_COMMITS * commitBytes;
    if (this.free < Math.max(this.floor, wanted) + wanted) return false;
    // Zeros would take no room on a file system that compresses.
    const filler = randomBytes(SMALLEST_COMMIT);
    let descriptor: number | undefined;
    try {
      descriptor = openSync(sparePath(this.path), this.spareBytes === 0 ? 'wx' : 'a', 0o600);
      for (; this.spareBytes < wanted; this.spareBytes += filler.length) writeFileSync(descriptor, filler);
    } catch {
      // A quota does not show in the free space. It is tried again, and input waits meanwhile.
      this.release();
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
    this.measure();
    return this.isPrepared;
  }
}

export function removeSpare(path: string): void {
  rmSync(sparePath(path), { force: true });
}

function sparePath(path: string): string {
  return `${path}.spare`;
}
