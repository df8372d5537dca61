import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { PAGE_BYTES, PAGE_ROWS, type Cell, type Column, type RowPage, type Result } from './driver.ts';

const PAGES_AHEAD = 2;

export interface Valve {
  pause(): unknown;
  resume(): unknown;
}

/** Gathers the rows that a server sends into pages, and stops reading from it while enough of them wait. */
export class PageQueue implements Result {
  columns: readonly Column[] = [];
  /** The page being filled. Push a row's cells, then call `endRow`. */
  cells: Cell[] = [];
  private bytes = 0;
  private readonly full = new Fifo<RowPage>();
  private readonly changed = new Notifier();
  private isPaused = false;
  private ending: { readonly error: Error | undefined } | undefined;

  constructor(private readonly valve: Valve) {}

  endRow(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes >= PAGE_BYTES || this.cells.length >= PAGE_ROWS * this.columns.length) {
      this.full.push(this.cut());
      this.setPaused(this.full.length >= PAGES_AHEAD);
    }
    this.changed.notify();
  }

  /** Rows that came before an error are still given out. */
  end(error?: Error): void {
    this.ending ??= { error };
    this.setPaused(false);
    this.changed.notify();
  }

  async next(): Promise<RowPage | undefined> {
    await this.changed.until(() => this.full.length > 0 || this.cells.length > 0 || this.ending !== undefined);
    const page = this.full.shift() ?? (this.cells.length > 0 ? this.cut() : undefined);
    if (this.full.length < PAGES_AHEAD) this.setPaused(false);
    if (page === undefined && this.ending?.error) throw this.ending.error;
    return page;
  }

  private cut(): RowPage {
    const page = { columns: this.columns, cells: this.cells };
    this.cells = [];
    this.bytes = 0;
    return page;
  }

  private setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    if (isPaused) this.valve.pause();
    else this.valve.resume();
  }
}
