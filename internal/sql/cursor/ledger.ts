/**
 * What `sql_select` has read, and how that is stored. The format is frozen.
 *
 * | Key               | Value                                                                              |
 * | ----------------- | ---------------------------------------------------------------------------------- |
 * | `cursor`          | the greatest key read, as a list; an empty one is before the first row             |
 * | `.query`          | the fingerprint                                                                    |
 * | `.first`          | `{key, hash}`: the lowest key ever seen, and the hash of its row, or null if gone  |
 * | `.span/ID`        | `{after, through, at}`: a range of keys that is still looked at for late rows      |
 * | `.sent/ID/PART`   | hashes of the rows sent from that span. ID 0 is for rows dated in the future       |
 *
 * An operator may set or remove `cursor`. The other keys then no longer describe it, and are dropped.
 */
import { FatalError } from '../../base/errors.ts';
import { jsonText } from '../../message/json-write.ts';
import { isArray, isObject, type Value } from '../../message/value.ts';
import { packHashes, unpackHashes } from '../polling/hashes.ts';
import type { Fingerprint, PositionWriter } from '../polling/positions.ts';
import type { Bound, Key } from './queries.ts';

export const CURSOR = 'cursor';
const QUERY = '.query';
const FIRST = '.first';

/** The rows that were sent from some part of the table. */
export interface Sent {
  readonly id: number;
  parts: ArrayLike<number>[];
  count: number;
}

export interface Span extends Sent {
  /** Null once only the rows that tie with `through` matter. */
  after: Key | null;
  readonly through: Key;
  /** When the cursor left it or, for the newest, reached it. */
  at: number;
  /** Not stored, so every span is checked after a restart. */
  checkedAt: number;
}

export type FirstRow = { readonly key: Key; readonly hash: number | null };

export function boundsOf({ after, through }: Span): Bound[] {
  return [after === null ? ['>=', through] : ['>', after], ['<=', through]];
}

export class Ledger {
  /** Undefined until reading has started. */
  cursor: Key | undefined;
  first: FirstRow | undefined;
  /** Oldest first. They adjoin, and the last ends at the cursor. */
  readonly spans: Span[] = [];
  readonly future: Sent = { id: 0, parts: [], count: 0 };

  constructor(
    readonly writer: PositionWriter,
    stored: ReadonlyMap<string, Value>,
    fingerprint: Fingerprint,
    keyLength: number,
  ) {
    const cursor = stored.get(CURSOR);
    this.cursor = cursor === undefined ? undefined : ((isArray(cursor) ? cursor : [cursor]) as Key);
    for (const [key, value] of stored) {
      if (!key.startsWith('.span/') || !isObject(value)) continue;
      const { after, through, at } = value as { after: Key | null; through: Key; at: number };
      this.spans.push({ id: Number(key.split('/')[1]), after, through, at, checkedAt: 0, parts: [], count: 0 });
    }
    this.spans.sort((left, right) => left.id - right.id);

    const head = this.spans.at(-1);
    const wasMoved = this.cursor === undefined || (head && jsonText(head.through) !== jsonText(this.cursor));
    if (wasMoved) {
      this.spans.length = 0;
      for (const key of stored.keys()) if (key !== CURSOR) writer.remove(key);
    } else {
      this.first = stored.get(FIRST) as FirstRow | undefined;
      this.loadHashes(stored);
    }
    writer.claim(QUERY, wasMoved ? undefined : stored.get(QUERY), fingerprint, CURSOR);
    if (this.cursor?.length && (this.cursor.length !== keyLength || this.cursor.includes(null))) {
      throw new FatalError(`the stored cursor needs a value for each of its ${keyLength} columns; set it again`);
    }
  }

  get rowCount(): number {
    return this.spans.reduce((sum, { count }) => sum + count, 0);
  }

  setCursor(cursor: Key): void {
    this.cursor = cursor;
    this.writer.put(CURSOR, cursor);
  }

  setFirst(first: FirstRow): void {
    if (this.first === undefined || jsonText(first) !== jsonText(this.first)) this.writer.put(FIRST, first);
    this.first = first;
  }

  /** Moves the cursor before the new span has been read. Until it has, its rows are found as late ones would be. */
  advance(through: Key, after: Key | null = this.cursor!): Span {
    const at = Date.now();
    const head = this.spans.at(-1);
    if (head !== undefined) this.change(head, { at });
    const span: Span = { id: (head?.id ?? 0) + 1, after, through, at, checkedAt: 0, parts: [], count: 0 };
    this.spans.push(span);
    this.change(span, {});
    this.setCursor(through);
    return span;
  }

  change(span: Span, changes: Partial<Pick<Span, 'after' | 'at'>>): void {
    const { id, after, through, at } = Object.assign(span, changes);
    this.writer.put(`.span/${id}`, { after, through, at });
  }

  drop(span: Span): void {
    this.forget(span);
    this.writer.remove(`.span/${span.id}`);
    this.spans.splice(this.spans.indexOf(span), 1);
  }

  remember(sent: Sent, hashes: ArrayLike<number>): void {
    if (hashes.length === 0) return;
    this.writer.put(`.sent/${sent.id}/${sent.parts.length}`, packHashes(hashes));
    sent.parts.push(Float64Array.from(hashes));
    sent.count += hashes.length;
  }

  forget(sent: Sent): void {
    sent.parts.forEach((_, part) => this.writer.remove(`.sent/${sent.id}/${part}`));
    sent.parts = [];
    sent.count = 0;
  }

  private loadHashes(stored: ReadonlyMap<string, Value>): void {
    for (const sent of [this.future, ...this.spans]) {
      for (let packed; (packed = stored.get(`.sent/${sent.id}/${sent.parts.length}`));) {
        const hashes = unpackHashes(packed);
        sent.parts.push(hashes);
        sent.count += hashes.length;
      }
    }
  }
}
