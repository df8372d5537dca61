/** Lets one parser of a binary format read both a whole buffer, synchronously, and a stream, in bounded memory. */
import { asBuffer } from '../core/base/bytes.ts';
import { Refusal } from '../core/base/errors.ts';

/** Yields each thing that it has read, or undefined to wait for more input. */
export type Parser<T> = (input: ByteReader) => Generator<T | undefined, void>;

export type Reading<T> = Generator<undefined, T>;

export function truncated(): Refusal {
  return new Refusal('unexpected EOF');
}

export class ByteReader {
  private buffer: Buffer = Buffer.alloc(0);
  private at = 0;
  private arrived: Buffer[] = [];
  private unread = 0;
  private ended = false;

  push(chunk: Uint8Array): void {
    this.arrived.push(asBuffer(chunk));
    this.unread += chunk.length;
  }

  end(): void {
    this.ended = true;
  }

  /** Waits for `count` bytes. False if the input ends with fewer. */
  *has(count: number): Reading<boolean> {
    while (this.unread < count && !this.ended) yield;
    return this.unread >= count;
  }

  *take(count: number): Reading<Buffer> {
    if (this.unread < count && !(yield* this.has(count))) throw truncated();
    if (this.buffer.length - this.at < count) this.join();
    this.unread -= count;
    return this.buffer.subarray(this.at, (this.at += count));
  }

  *skip(count: number): Reading<void> {
    for (let left = count; left > 0;) left -= (yield* this.take(Math.min(left, this.unread || 1))).length;
  }

  /** For a reader that cannot wait, after `has`. */
  nextByte(): number {
    if (this.unread === 0) throw truncated();
    if (this.at === this.buffer.length) this.join();
    this.unread--;
    return this.buffer[this.at++]!;
  }

  private join(): void {
    const pieces = this.at < this.buffer.length ? [this.buffer.subarray(this.at), ...this.arrived] : this.arrived;
    this.buffer = pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
    this.at = 0;
    this.arrived = [];
  }
}

export function parseBuffer<T>(parser: Parser<T>, bytes: Uint8Array): Iterable<T> {
  const input = new ByteReader();
  input.push(bytes);
  input.end();
  // A parser never waits for an input that has ended.
  return parser(input) as Iterable<T>;
}

export async function* parseStream<T>(parser: Parser<T>, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<T> {
  const input = new ByteReader();
  const source = chunks[Symbol.asyncIterator]();
  try {
    for (const item of parser(input)) {
      if (item !== undefined) {
        yield item;
        continue;
      }
      const next = await source.next();
      if (next.done) input.end();
      else input.push(next.value);
    }
  } finally {
    await source.return?.();
  }
}
