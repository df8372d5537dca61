/**
 * Gives each stored message a seat, so that an output can tell a message that is offered again from an equal one.
 *
 * A dead letter commits before its row leaves its page. So a mark commits with the letter, under the source `.set-aside`,
 * and lasts as long as the page. After a crash it keeps the row from being set aside twice, or delivered as well.
 */
import type { Custody } from '../core/component/contracts.ts';
import type { DeadLetter, Position, Progress } from '../core/component/transaction.ts';
import { Identity, type KeptPage, type Origin } from '../core/message/identity.ts';
import type { Batch, Message } from '../core/message/message.ts';
import { contentHash, seatText } from '../core/message/seats.ts';
import type { Value } from '../core/message/value.ts';
import type { StoreClient } from './client.ts';
import type { Page } from './record.ts';

export const MARKS = '.set-aside';

class Kept implements KeptPage {
  isReleased = false;
  /** The keys of its marks. */
  readonly marks: string[] = [];

  constructor(
    readonly id: number,
    readonly stamp: string,
    private readonly client: StoreClient,
  ) {}

  /** A page that is purged or dropped before it is read is never released. */
  get isGone(): boolean {
    return this.isReleased || (this.id > 0 && this.id < this.client.state.oldestId);
  }
}

export class Seats implements Custody {
  private readonly pages = new Map<string, Kept>();
  /** The marks of earlier runs, each with the hash of its letter's content. */
  private readonly earlier = new Map<string, Value>();

  constructor(
    private readonly client: StoreClient,
    private readonly store: (positions: Position[]) => void,
  ) {}

  get fileId(): string {
    return this.client.state.fileId;
  }

  get oldestId(): number {
    return this.client.state.oldestId;
  }

  async load(marks: ReadonlyMap<string, Value>): Promise<void> {
    const pageOf = (key: string): { id: number; stamp: string } => {
      const [id, stamp] = key.split(' ', 2);
      return { id: Number(id), stamp: stamp! };
    };
    await this.stillKept([...marks.keys()].map(pageOf));
    const stale: string[] = [];
    for (const [key, content] of marks) {
      const page = this.pages.get(keyOf(pageOf(key)));
      (page?.marks ?? stale).push(key);
      if (page) this.earlier.set(key, content);
    }
    this.unmark(stale);
  }

  async stillKept(pages: readonly Omit<KeptPage, 'isGone'>[]): Promise<KeptPage[]> {
    const ids = new Set(await this.client.call('stillStored', [...new Set(pages.map(({ id }) => id))]));
    return pages.filter(({ id }) => ids.has(id)).map((page) => this.kept(page));
  }

  /** The page's batches, with each message in its seat. */
  seat(id: number, { stamp, seats, batches }: Page): { page: KeptPage; batches: Batch[] } {
    const page = this.kept({ id, stamp });
    let [from, origin]: [Origin?, Origin?] = [];
    let next = 0;
    const seated = (message: Message): Message => {
      const { identity } = message;
      if (identity.origin !== from) [from, origin] = [identity.origin, { ...identity.origin, page }];
      return message.withIdentity(Identity.at(origin, identity.place, next++));
    };
    const seatedBatch = (batch: Batch, at: number): Batch => {
      next = seats?.[at] ?? next;
      return batch.length === 1 ? [seated(batch[0]!)] : batch.map(seated);
    };
    return { page, batches: batches.map(seatedBatch) };
  }

  /** Call it once the page's removal has committed. */
  release(page: KeptPage): void {
    (page as Kept).isReleased = true;
    this.pages.delete(keyOf(page));
    this.unmark((page as Kept).marks);
  }

  wasSetAside(component: string, message: Message, byContent: boolean): boolean {
    const content = this.earlier.size === 0 ? undefined : this.earlier.get(markOf(component, [message]));
    return content !== undefined && (!byContent || content === contentHash(message));
  }

  /** Leaves out the letters that an earlier run has stored, and marks the others. */
  marked({ positions, badRows }: Progress): Progress {
    const marks: Position[] = [];
    const isNew = ({ batch, component }: DeadLetter): boolean => {
      const page = batch[0]!.identity.origin.page as Kept | undefined;
      if (page === undefined) return true;
      const [key, value] = [markOf(component, batch), batch.map(contentHash).join()];
      if (this.earlier.get(key) === value) return !this.earlier.delete(key);
      page.marks.push(key);
      return marks.push({ source: MARKS, key, value }) > 0;
    };
    const fresh = badRows.filter(isNew);
    return { positions: [...positions, ...marks], badRows: fresh };
  }

  private kept(page: Omit<KeptPage, 'isGone'>): Kept {
    const key = keyOf(page);
    if (!this.pages.has(key)) this.pages.set(key, new Kept(page.id, page.stamp, this.client));
    return this.pages.get(key)!;
  }

  private unmark(keys: readonly string[]): void {
    for (const key of keys) this.earlier.delete(key);
    if (keys.length > 0) this.store(keys.map((key) => ({ source: MARKS, key, value: undefined })));
  }
}

function keyOf({ id, stamp }: Omit<KeptPage, 'isGone'>): string {
  return `${id} ${stamp}`;
}

function markOf(component: string, batch: Batch): string {
  return `${keyOf(batch[0]!.identity.origin.page!)} ${seatText(batch[0]!.identity)} ${batch.length} ${component}`;
}
