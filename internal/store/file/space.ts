/** How much room a file takes and may take, and giving back what it no longer needs. */
import type { FullReason, StoreSettings } from '../protocol.ts';
import type { Disk } from './disk.ts';
import { EMPTY_PAGES, PAGE_BYTES } from './schema.ts';
import type { Tables } from './tables.ts';

/** While the store is busy, this many commits' worth of free pages stay in the file for the next rows. */
const SLACK_COMMITS = 8;
/** Even the smallest commit rewrites about so many of SQLite's pages. */
const UPKEEP_PAGES = 4;

export class Space {
  fileBytes = 0;
  usedBytes = 0;
  /** While a backup copies the file, only the log may change. */
  private frozen = false;

  constructor(
    private readonly tables: Tables,
    readonly disk: Disk,
    private readonly settings: StoreSettings,
  ) {
    this.takeOver();
  }

  /** Call it whenever the file has been opened. */
  takeOver(): void {
    this.disk.release();
    this.limitLog();
    this.measure();
    this.disk.prepare();
  }

  /** Call it before a commit that carries `bytes`. */
  expect(bytes: number): void {
    if (this.disk.expect(bytes + UPKEEP_PAGES * PAGE_BYTES)) this.limitLog();
  }

  measure(): void {
    const pages = this.tables.connection.pragma('page_count');
    this.fileBytes = pages * PAGE_BYTES;
    this.usedBytes = Math.max(0, pages - this.freePages() - EMPTY_PAGES) * PAGE_BYTES;
    this.disk.measure();
  }

  /** Why new input must wait, once `taken` more bytes are in. */
  fullness(taken: number = 0): FullReason | undefined {
    const { maxSize, whenFull } = this.settings;
    const { bytes, deadBytes } = this.tables.totals;
    const drops = whenFull === 'drop_oldest' && bytes > 0;
    if (!this.disk.isPrepared || (this.disk.free - taken < this.disk.floor && !drops)) return 'disk';
    if (maxSize === 0 || this.usedBytes + taken < maxSize) return undefined;
    // Positions alone never stop the input, since nothing would start it again.
    if (bytes + deadBytes + taken === 0) return undefined;
    if (drops && deadBytes < maxSize && taken < maxSize) return undefined;
    return deadBytes > bytes + taken ? 'dead_letters' : 'max_size';
  }

  /** How much of the backlog must go for `incoming` bytes to fit. On a low disk, no more goes than comes. */
  excess(incoming: number): number {
    const { maxSize, whenFull } = this.settings;
    if (whenFull === 'block' || incoming === 0) return 0;
    const overLimit = maxSize === 0 ? 0 : this.usedBytes + incoming - maxSize;
    return Math.min(Math.max(overLimit, this.disk.isLow ? incoming : 0), incoming + this.disk.commitBytes);
  }

  get canShrink(): boolean {
    return !this.frozen && this.freePages() > 0;
  }

  /** Gives back one commit's worth of free pages at most, so that it never makes a long pause. */
  shrink(idle: boolean): void {
    const slack = idle || this.disk.isLow || !this.disk.isPrepared ? 0 : SLACK_COMMITS * this.commitPages;
    const pages = Math.min(this.freePages() - slack, this.commitPages);
    if (pages > 0 && !this.frozen) this.tables.connection.exec(`PRAGMA incremental_vacuum(${pages})`);
  }

  /** Moves the log into the file, which is when the file shrinks. Returns whether all of it moved. */
  checkpoint(): boolean {
    if (this.frozen) return false;
    try {
      return this.tables.connection.pragma('wal_checkpoint(RESTART)') === 0;
    } catch {
      // The log keeps everything, and the next commit meets and reports whatever is wrong.
      return false;
    }
  }

  freeze(frozen: boolean): void {
    this.frozen = frozen;
    this.limitLog();
  }

  private get commitPages(): number {
    return Math.ceil(this.disk.commitBytes / PAGE_BYTES);
  }

  private limitLog(): void {
    this.tables.connection.exec(`PRAGMA journal_size_limit = ${8 * this.disk.commitBytes}`);
    this.tables.connection.exec(`PRAGMA wal_autocheckpoint = ${this.frozen ? 0 : 2 * this.commitPages}`);
  }

  private freePages(): number {
    return this.tables.connection.pragma('freelist_count');
  }
}
