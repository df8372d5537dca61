/**
 * What `sql_select` has read, and how that is stored. The format only gains keys and optional fields.
 *
 * | Key               | Value                                                                              |
 * | ----------------- | ---------------------------------------------------------------------------------- |
 * | `cursor`          | the greatest key read, as a list; an empty one is before the first row             |
 * | `.query`          | the fingerprint                                                                    |
 * | `.first`          | `{key, hash}`: the lowest key ever seen, and the hash of its row, or null if gone  |
 * | `.span/ID`        | `{after, through, at, step, before}`: a range of keys that is watched for late rows |
 * | `.head`           | the ID of the span that ends at the cursor; by default the greatest                |
 * | `.sent/ID/PART`   | hashes of the rows sent from that span. ID 0: rows in the future; -1: with no key  |
 * | `.tally/ID`       | `{count, sums}`, in place of that span's hashes                                    |
 * | `.settlement`     | the transactions that are waited for; its marks are steps                          |
 *
 * An operator may set or remove `cursor`. The other keys then no longer describe it, and are dropped.
 */
import { FatalError } from '../../../core/base/errors.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import { isArray, isObject, type Value } from '../../../core/message/value.ts';
import { steadyNow, toSteadyTime, toWallTime } from '../../../core/time/steady.ts';
import { joinHashes, packHashes, unpackHashes } from '../polling/hashes.ts';
import type { Fingerprint, PositionWriter } from '../polling/positions.ts';
import type { Settlement } from '../polling/transactions.ts';
import { isSameKey, type Bound, type Key } from './queries.ts';
import { joinTallies, tallyOf, type Tally } from './tally.ts';

export const CURSOR = 'cursor';
const QUERY = '.query';
const FIRST = '.first';
const HEAD = '.head';
const SETTLEMENT = '.settlement';

/** The rows that were sent from some part of the table. */
export interface Sent {
  readonly id: number;
  parts: ArrayLike<number>[];
  count: number;
  /** Set once the hashes have been given up, to save room. */
  tally?: Tally | undefined;
}

type StoredSpan = {
  /** Null if only the rows that tie with `through` matter. */
  after: Key | null;
  readonly through: Key;
  /** When reading left it or, for a front, reached it. It is held as a steady time, and stored as a wall time. */
  at: number;
  /** The ledger's step at that moment. */
  step: number;
  /** Set if a gap follows it, which ends at this key. */
  before: Key | null;
};

export interface Span extends Sent, StoredSpan {
  /** Not stored, so every span is checked after a restart. */
  checkedAt: number;
}

export type FirstRow = { readonly key: Key; readonly hash: number | null };

export function boundsOf({ after, through }: Span): Bound[] {
  return [after === null ? ['>=', through] : ['>', after], ['<=', through]];
}

/** Such a span only marks where reading starts. Before the first row, its bounds would bound nothing. */
export function isEmpty({ after, through }: Span): boolean {
  return isSameKey(after, through);
}

export class Ledger {
  /** Undefined until reading has started. */
  cursor: Key | undefined;
  first: FirstRow | undefined;
  /** Oldest first. No two overlap. */
  readonly spans: Span[] = [];
  /** The span that ends at the cursor. */
  head: Span | undefined;
  /** Whether it was stored by a version that kept no gaps. */
  readonly predatesGaps: boolean = false;
  readonly future: Sent = { id: 0, parts: [], count: 0 };
  readonly keyless: Sent = { id: -1, parts: [], count: 0 };
  settlement: Settlement = { settled: 0, awaited: null };
  /** Counts up, to name spans and to order events whatever the clock does. */
  step = 0;

  constructor(
    readonly writer: PositionWriter,
    stored: ReadonlyMap<string, Value>,
    fingerprint: Fingerprint,
    keyLength: number,
  ) {
    const cursor = stored.get(CURSOR);
    this.cursor = cursor === undefined ? undefined : ((isArray(cursor) ? cursor : [cursor]) as Key);
    const spans = storedSpans(stored);
    const head = spans.find(({ id }) => id === stored.get(HEAD)) ?? spans.at(-1);
    const wasMoved = this.cursor === undefined || (head && !isSameKey(head.through, this.cursor));
    if (wasMoved) {
      for (const key of stored.keys()) if (key !== CURSOR) writer.remove(key);
    } else {
      this.spans = spans;
      this.head = head;
      this.predatesGaps = !stored.has(HEAD);
      this.first = stored.get(FIRST) as FirstRow | undefined;
      this.settlement = (stored.get(SETTLEMENT) as Settlement | undefined) ?? this.settlement;
      const { settled, awaited } = this.settlement;
      this.step = spans.reduce((greatest, { step }) => Math.max(greatest, step), awaited?.mark ?? settled);
      for (const sent of [this.future, this.keyless, ...spans]) loadSent(sent, stored);
    }
    writer.claim(QUERY, wasMoved ? undefined : stored.get(QUERY), fingerprint, CURSOR);
    if (this.cursor?.length && (this.cursor.length !== keyLength || this.cursor.includes(null))) {
      throw new FatalError(`the stored cursor needs a value for each of its ${keyLength} columns; set it again`);
    }
  }

  /** The spans that a gap follows. */
  get gapFronts(): Span[] {
    return this.spans.filter(({ before }) => before !== null);
  }

  /** A front is a span that reading goes on from: the head, or one that a gap follows. */
  isFront(span: Span): boolean {
    return span === this.head || span.before !== null;
  }

  setCursor(cursor: Key): void {
    this.cursor = cursor;
    this.writer.put(CURSOR, cursor);
  }

  setFirst(first: FirstRow): void {
    if (this.first === undefined || jsonText(first) !== jsonText(this.first)) this.writer.put(FIRST, first);
    this.first = first;
  }

  setSettlement(settlement: Settlement): void {
    if (jsonText(settlement) !== jsonText(this.settlement)) this.writer.put(SETTLEMENT, settlement);
    this.settlement = settlement;
  }

  add(after: Key | null, through: Key, before: Key | null = null): Span {
    const id = ++this.step;
    const span: Span = { id, after, through, before, at: steadyNow(), step: id, checkedAt: 0, parts: [], count: 0 };
    this.spans.push(span);
    this.change(span, {});
    return span;
  }

  /**
   * Adds the span that takes over from a front, or the first head. Reading moves on before the span has been read. Until it
   * has, its rows are found as late ones would be.
   */
  advance(front: Span | undefined, after: Key | null, through: Key): Span {
    const span = this.add(after, through, front?.before);
    if (front !== undefined) this.renew(front, { before: null });
    if (span.before === null) this.setHead(span);
    return span;
  }

  setHead(span: Span): void {
    this.head = span;
    this.writer.put(HEAD, span.id);
    this.setCursor(span.through);
  }

  change(span: Span, changes: Partial<StoredSpan>): void {
    const { id, after, through, at, step, before } = Object.assign(span, changes);
    this.writer.put(`.span/${id}`, { after, through, at: toWallTime(at), step, before });
  }

  /** Changes the span, and starts its watch again. */
  renew(span: Span, changes: Partial<StoredSpan>): void {
    this.change(span, { ...changes, at: steadyNow(), step: ++this.step });
  }

  drop(span: Span): void {
    this.forget(span);
    this.writer.remove(`.span/${span.id}`);
    this.spans.splice(this.spans.indexOf(span), 1);
  }

  /** `upper` starts where `lower` ends, and takes over its keys. Either both have a tally, or neither. */
  merge(lower: Span, upper: Span): void {
    if (lower.tally && upper.tally) {
      this.setTally(upper, joinTallies(lower.tally, upper.tally), lower.count + upper.count);
    } else {
      const hashes = joinHashes([...lower.parts, ...upper.parts]);
      this.forget(upper);
      this.remember(upper, hashes);
    }
    upper.checkedAt = Math.min(lower.checkedAt, upper.checkedAt);
    this.change(upper, {
      after: lower.after,
      at: Math.max(lower.at, upper.at),
      step: Math.max(lower.step, upper.step),
    });
    this.drop(lower);
  }

  remember(sent: Sent, hashes: ArrayLike<number>): void {
    if (hashes.length === 0) return;
    this.writer.put(`.sent/${sent.id}/${sent.parts.length}`, packHashes(hashes));
    sent.parts.push(Float64Array.from(hashes));
    sent.count += hashes.length;
  }

  /** By default, of the span's own hashes. */
  setTally(span: Span, tally: Tally = tallyOf(span.parts), count = span.count): void {
    this.forget(span);
    Object.assign(span, { tally, count });
    this.writer.put(`.tally/${span.id}`, { count, sums: new Uint8Array(tally.buffer) });
  }

  forget(sent: Sent): void {
    sent.parts.forEach((_, part) => this.writer.remove(`.sent/${sent.id}/${part}`));
    if (sent.tally !== undefined) this.writer.remove(`.tally/${sent.id}`);
    Object.assign(sent, { parts: [], count: 0, tally: undefined });
  }
}

function storedSpans(stored: ReadonlyMap<string, Value>): Span[] {
  const spans: Span[] = [];
  for (const [key, value] of stored) {
    if (!key.startsWith('.span/') || !isObject(value)) continue;
    const id = Number(key.split('/')[1]);
    const {
      after,
      through,
      at,
      step = id,
      before = null,
    } = value as Partial<StoredSpan> & Omit<StoredSpan, 'step' | 'before'>;
    spans.push({ id, after, through, at: toSteadyTime(at), step, before, checkedAt: 0, parts: [], count: 0 });
  }
  return spans.sort((left, right) => left.id - right.id);
}

function loadSent(sent: Sent, stored: ReadonlyMap<string, Value>): void {
  const tally = stored.get(`.tally/${sent.id}`) as { count: number; sums: Uint8Array } | undefined;
  if (tally !== undefined) {
    sent.tally = new Int32Array(Uint8Array.from(tally.sums).buffer);
    sent.count = tally.count;
  }
  for (let packed; (packed = stored.get(`.sent/${sent.id}/${sent.parts.length}`));) {
    const hashes = unpackHashes(packed);
    sent.parts.push(hashes);
    sent.count += hashes.length;
  }
}
