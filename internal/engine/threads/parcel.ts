/**
 * Batches on their way between threads. Payloads travel as one run of bytes, and the rest as a table of numbers, so a
 * page of plain messages costs two transfers and no cloning. What comes out behaves exactly as what went in.
 */
import { isAscii } from 'node:buffer';
import { asBuffer, ByteWriter } from '../../base/bytes.ts';
import { KIB } from '../../base/units.ts';
import { sourceOf } from '../../flow/trace.ts';
import { survivesJson } from '../../message/json-read.ts';
import { Message, type Batch, type ErrorSource, type Metadata } from '../../message/message.ts';
import type { Value } from '../../message/value.ts';
import type { Records } from '../../store/record.ts';

export interface Parcel {
  /** The payloads, and from `valuesAt` on a record of the values that the table points to. */
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly valuesAt: number;
  readonly table: Int32Array<ArrayBuffer>;
}

/** In the table: no such thing, or the same as the message's origin has. */
const NONE = -1;
/** Above this, a view of bytes is cheaper than a slice of text. */
const LONG_PAYLOAD = 4 * KIB;

/** What few messages have: an error, the processor that raised it, and the pieces that lead to it from its origin. */
type Rarities = readonly [error: string | null, source: ErrorSource | null, pieces: readonly number[]];

export class Packer {
  private readonly out: ByteWriter;
  private readonly table: number[] = [];
  private readonly values: Value[] = [];
  private lastMetadata: { metadata: Metadata; at: number } | undefined;

  /** With `prefersJson`, a value travels as JSON wherever that loses nothing, to spare the other thread the writing. */
  constructor(
    private readonly records: Records,
    private readonly prefersJson: boolean,
    expectedBytes: number,
  ) {
    // Larger than Node's pool, so that the memory is this buffer's own to give away.
    this.out = new ByteWriter(Math.max(expectedBytes, Buffer.poolSize));
  }

  /** `sources` is the batch that these were made of, if the other thread has it. */
  add(batches: readonly Batch[], sources: Batch = []): void {
    const places = sources.length > 1 ? new Map(sources.map((source, place) => [source, place])) : undefined;
    const known = places ?? { has: (message: Message): boolean => message === sources[0] };
    this.table.push(batches.length);
    for (const batch of batches) {
      this.table.push(batch.length);
      for (const message of batch) {
        const origin = sources.length === 0 ? undefined : sourceOf(message, known);
        const place = origin === undefined ? NONE : (places?.get(origin) ?? 0);
        this.table.push(
          place,
          this.payload(message, origin),
          this.metadata(message, origin),
          this.rarities(message, origin),
        );
      }
    }
  }

  finish(): Parcel {
    const valuesAt = this.out.length;
    this.records.writeValue(this.out, this.values);
    return { bytes: this.out.view() as Uint8Array<ArrayBuffer>, valuesAt, table: Int32Array.from(this.table) };
  }

  /** Where its bytes end, or below `NONE`, its value's place. */
  private payload(message: Message, origin: Message | undefined): number {
    if (message.raw !== undefined && message.raw === origin?.raw) return NONE;
    if (message.isStructured && !(this.prefersJson && survivesJson(message.value)))
      return NONE - 1 - this.keep(message.value);
    message.writeTo(this.out);
    return this.out.length;
  }

  private metadata({ metadata }: Message, origin: Message | undefined): number {
    if (metadata === origin?.metadata) return NONE;
    if (metadata !== this.lastMetadata?.metadata) this.lastMetadata = { metadata, at: this.keep(metadata) };
    return this.lastMetadata.at;
  }

  private rarities(message: Message, origin: Message | undefined): number {
    let pieces: number[] | undefined;
    for (let step = message; origin !== undefined && step !== origin; step = step.origin as Message) {
      if (step.piece !== undefined) (pieces ??= []).unshift(step.piece);
    }
    if (pieces === undefined && message.error === undefined) return NONE;
    return this.keep([message.error ?? null, message.errorSource ? { ...message.errorSource } : null, pieces ?? []]);
  }

  private keep(value: Value): number {
    return this.values.push(value) - 1;
  }
}

export class Unpacker {
  private readonly bytes: Buffer;
  /** All payloads, if they are short and ASCII. A slice of text is cheaper than a view of bytes. */
  private readonly text: string | undefined;
  private readonly table: Int32Array;
  private readonly values: readonly Value[];
  private at = 0;
  private payloadAt = 0;

  constructor(records: Records, { bytes, valuesAt, table }: Parcel) {
    this.bytes = asBuffer(bytes);
    const areShort = valuesAt < (LONG_PAYLOAD * table.length) / 4;
    this.text =
      areShort && isAscii(bytes.subarray(0, valuesAt)) ? this.bytes.toString('latin1', 0, valuesAt) : undefined;
    this.table = table;
    this.values = records.readValue(this.bytes.subarray(valuesAt)) as readonly Value[];
  }

  /** What one call of `Packer.add` put in. */
  take(sources: Batch = []): Batch[] {
    return times(this.next(), () => times(this.next(), () => this.message(sources)));
  }

  private next(): number {
    return this.table[this.at++]!;
  }

  private payloadUpTo(end: number): string | Buffer {
    const start = this.payloadAt;
    this.payloadAt = end;
    return this.text?.slice(start, end) ?? this.bytes.subarray(start, end);
  }

  private message(sources: Batch): Message {
    const place = this.next();
    const payload = this.next();
    const metadataAt = this.next();
    const raritiesAt = this.next();
    const origin = place === NONE ? undefined : sources[place];
    const metadata = metadataAt === NONE ? origin!.metadata : (this.values[metadataAt] as Metadata);
    const raw = payload === NONE ? origin!.raw : payload < 0 ? undefined : this.payloadUpTo(payload);
    const value = payload < NONE ? this.values[NONE - 1 - payload] : undefined;
    let message = Message.restored(raw, value, metadata, undefined, origin, undefined);
    if (raritiesAt === NONE) return message;

    const [error, source, pieces] = this.values[raritiesAt] as unknown as Rarities;
    for (const piece of pieces) {
      if (message.piece !== undefined) message = message.derivedFrom(message);
      message.piece = piece;
    }
    return error === null ? message : message.withError(error, source ?? undefined);
  }
}

/** One item is usual, and an array that grew to hold it would have room for sixteen more. */
function times<T>(count: number, make: () => T): T[] {
  if (count === 1) return [make()];
  const items: T[] = [];
  while (items.length < count) items.push(make());
  return items;
}
