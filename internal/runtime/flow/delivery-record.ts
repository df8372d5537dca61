/**
 * What one output has delivered, of the pages that its store may still offer again. A page leaves the record once it has
 * left the store, so the record holds only what is in flight, and says nothing of rows that are equal.
 *
 * A message is passed over only if the record names its very seat in its very page, and the processors on its way are
 * those that made what was delivered. In any doubt it is delivered again.
 */
import { hash } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Context, Deliveries } from '../../core/component/context.ts';
import type { Custody } from '../../core/component/contracts.ts';
import type { KeptPage } from '../../core/message/identity.ts';
import type { Message } from '../../core/message/message.ts';
import { contentHash, seatName, type SeatName } from '../../core/message/seats.ts';
import { include, includes, type Ranges } from './ranges.ts';

/** The processors between a store and an output. */
export interface Way {
  readonly digest: string;
  /** Whether they make the same pieces of a message every time. If not, a piece is known by its content too. */
  readonly isSteady: boolean;
}

type Groups = Map<string, Ranges>;

/** As the destination keeps it: this JSON, deflated, in base64. Released versions read it, so it may only gain fields. */
interface Stored {
  readonly way: string;
  readonly oldestId: number;
  readonly pages: readonly (readonly [id: number, stamp: string, groups: readonly [string, Ranges][]])[];
}

export class DeliveryRecord implements Deliveries {
  private pages = new Map<KeptPage, Groups>();
  private hasLearnt = false;

  constructor(
    private readonly custody: () => Custody,
    private readonly way: Way,
    private readonly context: Pick<Context, 'name' | 'health'>,
  ) {}

  get writer(): string {
    return hash('sha256', `${this.custody().fileId} ${this.context.name}`).slice(0, 32);
  }

  async learn(record: string | undefined): Promise<void> {
    const stored = record
      ? (JSON.parse(inflateRawSync(Buffer.from(record, 'base64')).toString()) as Stored)
      : undefined;
    const custody = this.custody();
    const kept = await custody.stillKept(stored?.pages.map(([id, stamp]) => ({ id, stamp })) ?? []);
    if (stored && stored.oldestId > custody.oldestId)
      this.doubt('The buffer is an older copy of the one that was last used.');
    if (stored?.way !== this.way.digest && kept.length > 0)
      this.doubt('The processors have changed since rows were cut off on their way.');
    this.hasLearnt = true;
    if (stored?.way !== this.way.digest) return;
    for (const page of kept) this.pages.set(page, new Map(stored.pages.find(([id]) => id === page.id)![2]));
  }

  isDone(message: Message): boolean {
    const { origin, parents } = message.identity;
    if (origin.page === undefined) return false;
    const groups = this.pages.get(origin.page);
    if (groups !== undefined) {
      const { group, number } = this.nameOf(message);
      if (includes(groups.get(group) ?? [], number)) return true;
    }
    return this.custody().wasSetAside(this.context.name, message, parents.length > 0 && !this.way.isSteady);
  }

  propose(messages: Iterable<Message>): ReturnType<Deliveries['propose']> {
    const pages = new Map([...this.pages].filter(([page]) => !page.isGone));
    let [page, groups]: [KeptPage?, Groups?] = [];
    for (const message of messages) {
      const { origin } = message.identity;
      if (origin.page === undefined) continue;
      if (origin.page !== page) {
        page = origin.page;
        // What is known to be there stays as it is until the write is confirmed.
        if (pages.get(page) === this.pages.get(page)) pages.set(page, copyOf(pages.get(page)));
        groups = pages.get(page);
      }
      const { group, number } = this.nameOf(message);
      const ranges = groups!.get(group);
      if (ranges) include(ranges, number);
      else groups!.set(group, [number, number + 1]);
    }
    const stored: Stored = {
      way: this.way.digest,
      oldestId: this.custody().oldestId,
      pages: [...pages].map(([{ id, stamp }, seats]) => [id, stamp, [...seats]]),
    };
    return {
      record: deflateRawSync(JSON.stringify(stored)).toString('base64'),
      confirm: () => void (this.pages = pages),
    };
  }

  private nameOf(message: Message): SeatName {
    const name = seatName(message.identity);
    if (this.way.isSteady || message.identity.parents.length === 0) return name;
    return { group: `${name.group}${contentHash(message)}:`, number: name.number };
  }

  private doubt(why: string): void {
    if (this.hasLearnt) return;
    const advice = `${why} Some may be delivered a second time.`;
    this.context.health.lost({ kind: 'rows may repeat', advice, detail: advice });
  }
}

function copyOf(groups: Groups | undefined): Groups {
  return new Map([...(groups ?? [])].map(([group, ranges]) => [group, [...ranges]]));
}
