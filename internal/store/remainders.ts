/**
 * Takes what has been delivered off the disk. A page is deleted once all its batches are done. One that stays partly
 * done, behind a message that is stuck, is written again without them, so that a restart does not send them again.
 */
import type { StoredPage } from './backlog.ts';
import type { StoreClient } from './client.ts';
import type { IdRange } from './protocol.ts';
import type { WriteBuilder } from './write-builder.ts';

/** Most pages are done well within this. It also limits how often a slow one is written. */
const TRIM_MS = 500;

export class OpenPage {
  readonly isDone: Uint8Array;
  left: number;

  constructor(
    readonly page: StoredPage,
    readonly bytes: number,
  ) {
    this.left = page.batches.length;
    this.isDone = new Uint8Array(this.left);
  }
}

/** A batch of a page. */
export interface Place {
  readonly open: OpenPage;
  readonly index: number;
}

export class Remainders {
  private readonly partlyDone = new Set<OpenPage>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly client: StoreClient,
    private readonly builder: WriteBuilder,
  ) {}

  done(places: readonly Place[]): void {
    const ranges: [number, number][] = [];
    let bytes = 0;
    let last: OpenPage | undefined;
    for (const { open, index } of places) {
      open.isDone[index] = 1;
      if (open !== last) this.partlyDone.add((last = open));
      if (--open.left > 0) continue;
      this.partlyDone.delete(open);
      bytes += open.bytes;
      const { id } = open.page;
      if (ranges.at(-1)?.[1] === id - 1) ranges.at(-1)![1] = id;
      else ranges.push([id, id]);
    }
    if (ranges.length > 0) this.client.call('remove', ranges satisfies IdRange[], bytes).catch(pagesStay);
    if (this.partlyDone.size > 0) this.timer ??= setTimeout(() => this.trim(), TRIM_MS);
  }

  /** Writes what is left of the pages that are partly done. */
  trim(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.partlyDone.size === 0) return;
    for (const { page, isDone } of this.partlyDone)
      this.builder.addPage(
        page.batches.filter((_, index) => !isDone[index]),
        page.id,
      );
    this.partlyDone.clear();
    this.client.call('record', this.builder.finish()).catch(pagesStay);
  }
}

/** A change fails only once the file is closed or unusable. Its pages are then still stored, for the next run. */
export function pagesStay(): void {}
