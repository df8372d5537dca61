/**
 * Takes what has been delivered off the disk. A page is deleted once all its batches are done. One that stays partly
 * done, behind a message that is stuck, is written again without them, so that a restart does not send them again.
 */
import type { KeptPage } from '../core/message/identity.ts';
import type { StoredPage } from './backlog.ts';
import type { StoreClient } from './client.ts';
import type { Seats } from './custody.ts';
import type { IdRange } from './protocol.ts';
import type { WriteBuilder } from './write-builder.ts';

/** Most pages are done well within this. It also limits how often a slow one is written. */
const TRIM_MS = 500;
/** Pages that are done within this long of each other are deleted by one call. */
const REMOVAL_MS = 10;

export class OpenPage {
  readonly isDone: Uint8Array;
  left: number;

  constructor(
    readonly page: StoredPage,
    readonly bytes: number,
    readonly kept?: KeptPage,
  ) {
    this.left = page.batches.length;
    this.isDone = new Uint8Array(this.left);
  }
}

/** Neighbouring batches of a page. */
export interface Run {
  readonly open: OpenPage;
  readonly start: number;
  readonly end: number;
}

export class Remainders {
  private readonly partlyDone = new Set<OpenPage>();
  private trimming: NodeJS.Timeout | undefined;
  private removal: { ranges: [number, number][]; kept: KeptPage[]; bytes: number; timer: NodeJS.Timeout } | undefined;

  constructor(
    private readonly client: StoreClient,
    private readonly builder: WriteBuilder,
    private readonly seats: Seats | undefined,
  ) {}

  done(runs: readonly Run[]): void {
    for (const { open, start, end } of runs) {
      open.isDone.fill(1, start, end);
      open.left -= end - start;
      if (open.left > 0) this.partlyDone.add(open);
      else this.willRemove(open);
    }
    if (this.partlyDone.size > 0) this.trimming ??= setTimeout(() => this.trim(), TRIM_MS);
  }

  flush(): void {
    this.remove();
    this.trim();
  }

  private willRemove(open: OpenPage): void {
    const { id } = open.page;
    this.partlyDone.delete(open);
    this.removal ??= { ranges: [], kept: [], bytes: 0, timer: setTimeout(() => this.remove(), REMOVAL_MS) };
    this.removal.bytes += open.bytes;
    if (open.kept) this.removal.kept.push(open.kept);
    const last = this.removal.ranges.at(-1);
    if (last?.[1] === id - 1) last[1] = id;
    else this.removal.ranges.push([id, id]);
  }

  private remove(): void {
    if (this.removal === undefined) return;
    const { ranges, kept, bytes, timer } = this.removal;
    clearTimeout(timer);
    this.removal = undefined;
    const release = (): void => kept.forEach((page) => this.seats!.release(page));
    this.client.call('remove', ranges satisfies IdRange[], bytes).then(release, pagesStay);
  }

  /** Writes what is left of the pages that are partly done. */
  private trim(): void {
    clearTimeout(this.trimming);
    this.trimming = undefined;
    if (this.partlyDone.size === 0) return;
    for (const { page, isDone } of this.partlyDone)
      this.builder.addPage(
        page.batches.filter((_, index) => !isDone[index]),
        page.id,
      );
    this.partlyDone.clear();
    this.client.call('trim', this.builder.finish()).catch(pagesStay);
  }
}

/** A change fails only once the file is closed or unusable. Its pages are then still stored, for the next run. */
export function pagesStay(): void {}
