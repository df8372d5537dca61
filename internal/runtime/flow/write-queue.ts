/** What waits for one output, in order. Transactions are cut and joined here, and each is acknowledged once all of it is. */
import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import type { Ack, Failures } from '../../core/component/transaction.ts';
import {
  batchesWhere,
  countMessages,
  weighBatch,
  weighBatches,
  type Batch,
  type Message,
} from '../../core/message/message.ts';
import { ackEach, AckJoin } from './ack-join.ts';

/** Senders wait once this much is queued, not counting what is being written. */
const USUAL_LIMIT = 4 * MIB;
/** The limit while a row is sought that the destination will take. */
const LOOK_AHEAD_LIMIT = 32 * MIB;
/** Added to each message's weight. Many small ones in flight cost the garbage collector far more than a few large ones. */
const MESSAGE_OVERHEAD = KIB;

/** Some batches of one transaction. */
export class Part {
  readonly ack: Ack;
  readonly bytes: number;
  readonly weight: number;

  constructor(
    readonly batches: readonly Batch[],
    private readonly join: AckJoin,
    /** Only parts of one lot share a write. */
    readonly lot?: object,
  ) {
    this.ack = join.part();
    this.bytes = weighBatches(batches);
    this.weight = this.bytes + MESSAGE_OVERHEAD * countMessages(batches);
  }

  /** Another part of the same transaction, if there are any batches. Make it before this one is acknowledged. */
  piece(batches: readonly Batch[], lot: object | undefined = this.lot): Part[] {
    return batches.length === 0 ? [] : [new Part(batches, this.join, lot)];
  }
}

export class WriteQueue {
  /** What was put back, with the first last. */
  private readonly front: Part[] = [];
  private readonly rest = new Fifo<Part>();
  private weight = 0;
  private limit = USUAL_LIMIT;
  private readonly room = new Notifier();

  get isEmpty(): boolean {
    return this.first === undefined;
  }

  /** Whether senders have had to wait, so that more is to come. */
  get isBacklogged(): boolean {
    return this.weight >= USUAL_LIMIT;
  }

  get isLookAheadFull(): boolean {
    return this.weight >= LOOK_AHEAD_LIMIT;
  }

  pressure(): Promise<void> | undefined {
    return this.weight >= this.limit ? this.room.next() : undefined;
  }

  lookAhead(isOn: boolean): void {
    this.limit = isOn ? LOOK_AHEAD_LIMIT : USUAL_LIMIT;
    this.offerRoom();
  }

  push(batches: readonly Batch[], ack: Ack, mostBatches: number): void {
    const join = new AckJoin(ack);
    for (let start = 0; start < batches.length; start += mostBatches) {
      const part = new Part(batches.length <= mostBatches ? batches : batches.slice(start, start + mostBatches), join);
      this.rest.push(part);
      this.weight += part.weight;
    }
    join.seal();
  }

  /** Whole batches, and at least one. */
  take(mostBytes: number, mostBatches: number): Part[] {
    const group: Part[] = [];
    let [bytes, batches, weight] = [0, 0, 0];
    for (let next = this.first; next && next.lot === (group[0] ?? next).lot; next = this.first) {
      if (batches + next.batches.length > mostBatches || weight >= 2 * USUAL_LIMIT) break;
      const count = bytes + next.bytes <= mostBytes ? Infinity : batchesWithin(next, mostBytes - bytes);
      if (count === 0 && group.length > 0) break;
      const part = this.shift(count || 1);
      group.push(part);
      bytes += part.bytes;
      batches += part.batches.length;
      weight += part.weight;
    }
    this.offerRoom();
    return group;
  }

  takeAll(): Part[] {
    const all = this.front.splice(0).reverse();
    while (this.rest.length > 0) all.push(this.rest.shift()!);
    this.weight = 0;
    this.offerRoom();
    return all;
  }

  /** Puts back these messages of a group that was taken, and acknowledges the others. */
  putBack(group: readonly Part[], again: Failures, failures?: Failures): void {
    if (again.size > 0)
      this.unshift(group.flatMap((part) => part.piece(batchesWhere(part.batches, (message) => again.has(message)))));
    ackEach(group, failures);
  }

  /** Puts back a group of several messages as two lots, so that the next write has only half of it. */
  putBackInHalves(group: readonly Part[]): void {
    const [early, late] = [{}, {}];
    const only = group.length === 1 && group[0]!.batches.length === 1 ? group[0]!.batches[0] : undefined;
    let left = group.reduce((count, { batches }) => count + batches.length, 0) >> 1;
    const halves = group.flatMap((part) => {
      const middle = only ? only.length >> 1 : Math.max(0, left);
      left -= part.batches.length;
      const [first, second] = only
        ? [[only.slice(0, middle)], [only.slice(middle)]]
        : [part.batches.slice(0, middle), part.batches.slice(middle)];
      return [...part.piece(first, early), ...part.piece(second, late)];
    });
    this.unshift(halves);
    ackEach(group, undefined);
  }

  *messages(): Generator<Message, undefined> {
    for (let index = 0; index < this.front.length + this.rest.length; index++) {
      const part = this.front.at(-1 - index) ?? this.rest.peek(index - this.front.length)!;
      for (const batch of part.batches) yield* batch;
    }
  }

  /** Takes these messages out, wherever they wait. */
  extract(messages: readonly Message[]): Part[] {
    const counts = new Map<Message, number>();
    for (const message of messages) counts.set(message, (counts.get(message) ?? 0) + 1);
    const [taken, kept]: [Part[], Part[]] = [[], []];
    for (let left = messages.length; left > 0;) {
      const part = this.shift(Infinity);
      const mine: Message[] = [];
      const others = batchesWhere(part.batches, (message) => {
        // One message may wait twice, and then each time counts for itself.
        const count = counts.get(message) ?? 0;
        if (count > 0) counts.set(message, count - 1);
        return count === 0 || !mine.push(message);
      });
      left -= mine.length;
      taken.push(...part.piece(mine.map((message) => [message])));
      kept.push(...part.piece(others));
      part.ack();
    }
    this.unshift(kept);
    this.offerRoom();
    return taken;
  }

  private get first(): Part | undefined {
    return this.front.at(-1) ?? this.rest.peek();
  }

  /** The first part, cut down to `count` batches. */
  private shift(count: number): Part {
    const part = this.front.pop() ?? this.rest.shift()!;
    this.weight -= part.weight;
    if (count >= part.batches.length) return part;
    const [start] = part.piece(part.batches.slice(0, count));
    this.unshift(part.piece(part.batches.slice(count)));
    part.ack();
    return start!;
  }

  private unshift(parts: readonly Part[]): void {
    for (const part of parts.toReversed()) {
      this.front.push(part);
      this.weight += part.weight;
    }
  }

  private offerRoom(): void {
    if (this.weight < this.limit) this.room.notify();
  }
}

function batchesWithin({ batches }: Part, bytes: number): number {
  let left = bytes;
  return batches.findIndex((batch) => (left -= weighBatch(batch)) < 0);
}
