/**
 * The disk that a file is on. When it is full, SQLite cannot even delete. So new input stops at a floor of free space,
 * and a spare file is kept, to give up when something else takes the rest.
 */
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { KIB, MIB } from '../../core/base/units.ts';

/** The spare covers what a checkpoint adds to the file, and a log for the deletes that follow. */
const SPARE_COMMITS = 5;

export class Disk {
  /** About the most that one commit carries. It sets the size of the log and of the spare, so a small disk has less. */
  readonly commitBytes: number;
  readonly floor: number;
  free = 0;
  private hasSpare = false;

  constructor(
    private readonly path: string,
    minFreeSpace: number | undefined,
    private readonly keepsSpare: boolean,
  ) {
    const { blocks, bsize } = statfsSync(path);
    const size = blocks * bsize || Infinity;
    this.commitBytes = Math.max(128 * KIB, Math.min(Math.floor(size / 128), 2 * MIB));
    this.floor = minFreeSpace ?? Math.min(Math.floor(size / 10), 256 * MIB);
    this.measure();
  }

  get isLow(): boolean {
    return this.free < this.floor;
  }

  /** Whether the store could get out of a full disk. Until it could, it takes no new input. */
  get isPrepared(): boolean {
    return this.hasSpare || !this.keepsSpare;
  }

  measure(): void {
    const { blocks, bavail, bsize } = statfsSync(this.path);
    // Some network file systems report no size at all.
    this.free = blocks === 0 ? Infinity : bavail * bsize;
  }

  /** Writes the spare file, if it is missing and there is room. */
  prepare(): void {
    const spareBytes = SPARE_COMMITS * this.commitBytes;
    if (this.isPrepared || this.free < Math.max(this.floor, spareBytes) + spareBytes) return;
    // Zeros would take no room on a file system that compresses.
    const filler = randomBytes(128 * KIB);
    let descriptor: number | undefined;
    try {
      descriptor = openSync(sparePath(this.path), 'wx', 0o600);
      for (let written = 0; written < spareBytes; written += filler.length) writeFileSync(descriptor, filler);
      this.hasSpare = true;
    } catch {
      // A quota does not show in the free space. It is tried again, and input waits meanwhile.
      this.release();
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
    this.measure();
  }

  release(): void {
    this.hasSpare = false;
    removeSpare(this.path);
    this.measure();
  }
}

export function removeSpare(path: string): void {
  rmSync(sparePath(path), { force: true });
}

function sparePath(path: string): string {
  return `${path}.spare`;
}
