/**
 * A message is immutable. Its payload has three forms (bytes, text and a value), each derived on first use, so a payload
 * that nothing changed leaves byte for byte, and one that stays structured never becomes JSON on the way.
 */
import { isUtf8 } from 'node:buffer';
import { asBuffer, type ByteWriter } from '../base/bytes.ts';
import { Refusal } from '../base/errors.ts';
import { Fault, type ErrorSource, type Flag } from './fault.ts';
import { Identity } from './identity.ts';
import { parseJsonLazily } from './json-lazy.ts';
import { jsonBytes, jsonText, writeJson } from './json-write.ts';
import { ownCopy } from './own-copy.ts';
import { ofPiece } from './row-id.ts';
import { weigh, type Value, type ValueObject } from './value.ts';

export type Batch = readonly Message[];

/** Shared between messages wherever it is equal, so never change one. */
export type Metadata = ValueObject;

export const NO_METADATA: Metadata = Object.freeze({});

/** The messages that `archive` made one message from. It stays with that message through later processors. */
export interface Archive {
  readonly members: Batch;
  /** Whether it has been through a SQLite buffer. From then on, `unarchive` gives each member its own metadata back. */
  readonly stored: boolean;
  /**
   * Present while the payload is exactly the members in the `binary` format, compressed or not. The bytes are then made
   * only if something asks for them: the buffer stores the members themselves, and `unarchive` hands them back.
   */
  readonly deferred?: DeferredArchive;
}

export interface DeferredArchive {
  readonly compression?: { readonly algorithm: string; readonly level: number };
  encode(): Uint8Array;
}

/**
 * The text that some rows were read from. A store keeps that text in place of the rows, which is both smaller and
 * quicker, for as long as nothing has changed them.
 */
export interface SourceText {
  /** How the format that read it makes the same rows of it again. */
  readonly recipe: ValueObject;
  readonly text: string;
  /** Where each row starts in the text, and where it ends. */
  readonly starts: number[];
  readonly ends: number[];
  /** Roughly the memory that a row takes beyond its text. */
  readonly rowBytes: number;
  /** For rows whose metadata differs, such as by their lines. It is made only for those where something asks. */
  places?: { metadataOf(row: number): Metadata };
}

const MESSAGE_BYTES = 96;
/** A payload that has been parsed takes about so many times its length. Weighing the value would build its lazy fields. */
const PARSED_TIMES = 3;

export class Message {
  private constructor(
    /** The payload as it was given, or undefined if it was given as a value or deferred. */
    readonly raw: Uint8Array | string | undefined,
    private parsed: Value | undefined,
    private described: Metadata | undefined,
    readonly flag: Flag | undefined,
    readonly identity: Identity,
    readonly archive: Archive | undefined,
    /** Set while it is just as it was read, with its place among the rows there. */
    readonly source?: SourceText,
    readonly row: number = 0,
  ) {}

  private encoded: Buffer | undefined;
  private weighed: number | undefined;

  /** A message with this payload. */
  static of(payload: Uint8Array | string, metadata: Metadata = NO_METADATA, identity = Identity.at()): Message {
    return new Message(payload, undefined, metadata, undefined, identity, undefined);
  }

  /** A message whose payload is `value` as JSON. */
  static ofValue(value: Value, metadata: Metadata = NO_METADATA, identity = Identity.at()): Message {
    return new Message(undefined, value, metadata, undefined, identity, undefined);
  }

  /** The row at the place `row` of `source`. It needs no `metadata` if that has `places`. */
  static ofRow(
    value: Value,
    metadata: Metadata | undefined,
    identity: Identity,
    source: SourceText | undefined,
    row: number,
  ): Message {
    return new Message(undefined, value, metadata, undefined, identity, undefined, source, row);
  }

  /** A message as a store gives it back. It has `raw`, `value` or a deferred `archive`. */
  static restored(
    raw: Uint8Array | string | undefined,
    value: Value | undefined,
    metadata: Metadata,
    flag: Flag | undefined,
    identity: Identity,
    archive: Archive | undefined,
  ): Message {
    return new Message(raw, value, metadata, flag, identity, archive);
  }

  get metadata(): Metadata {
    return (this.described ??= this.source!.places!.metadataOf(this.row));
  }

  /** Throws a `Refusal` for a value that JSON cannot hold. */
  get bytes(): Buffer {
    return (this.encoded ??= this.encode());
  }

  /** Bytes that are not UTF-8 read as U+FFFD, so use `bytes` to pass a payload on. */
  get text(): string {
    if (typeof this.raw === 'string') return this.raw;
    return this.isStructured ? jsonText(this.parsed!) : this.bytes.toString();
  }

  /** Throws a `Refusal` if the payload is not one JSON document. */
  get value(): Value {
    return this.parsed === undefined ? (this.parsed = this.parse()) : this.parsed;
  }

  /** Whether the payload was given as a value. */
  get isStructured(): boolean {
    return this.raw === undefined && this.archive?.deferred === undefined;
  }

  /** The exact length of the payload, which may mean encoding it. */
  get byteLength(): number {
    return typeof this.raw === 'string' ? Buffer.byteLength(this.raw) : this.bytes.length;
  }

  /** Roughly the memory that it holds, for the limits of queues. */
  get weight(): number {
    const { raw, source, row, parsed, weighed } = this;
    if (weighed !== undefined) return weighed;
    if (raw !== undefined) return MESSAGE_BYTES + raw.length * (parsed === undefined ? 1 : PARSED_TIMES);
    if (source !== undefined) return MESSAGE_BYTES + source.rowBytes + source.ends[row]! - source.starts[row]!;
    return (this.weighed = MESSAGE_BYTES + (this.isStructured ? weigh(parsed!) : weighBatch(this.archive!.members)));
  }

  /** Why a processor failed on this message, if one did. */
  get error(): string | undefined {
    return this.flag?.reason;
  }

  /** The failure that keeps it from being delivered, if nothing has handled one. */
  get fault(): Fault | undefined {
    return this.flag === undefined || this.flag.fault.isHandled ? undefined : this.flag.fault;
  }

  /** Appends the payload with no copy in between. */
  writeTo(out: ByteWriter): void {
    if (typeof this.raw === 'string') out.text(this.raw);
    else if (this.isStructured && this.encoded === undefined) writeJson(out, this.parsed!);
    else out.bytes(this.bytes);
  }

  withPayload(payload: Uint8Array | string, metadata: Metadata = this.metadata): Message {
    return new Message(payload, undefined, metadata, this.flag, this.identity, this.changedArchive());
  }

  /** The payload becomes `value` as JSON, so a string gets quotes. */
  withValue(value: Value, metadata: Metadata = this.metadata): Message {
    return new Message(undefined, value, metadata, this.flag, this.identity, this.changedArchive());
  }

  /** As a mapping sets a payload: text and bytes as they are, and anything else as JSON. */
  withResult(result: Value, metadata: Metadata = this.metadata): Message {
    const isPayload = typeof result === 'string' || result instanceof Uint8Array;
    return isPayload ? this.withPayload(result, metadata) : this.withValue(result, metadata);
  }

  /** Replaces all metadata. */
  withMetadata(metadata: Metadata): Message {
    return new Message(this.raw, this.parsed, metadata, this.flag, this.identity, this.archive);
  }

  /** Sets the error flag, or clears it. Clearing it handles the failure. */
  withError(reason: string | undefined, source?: ErrorSource): Message {
    if (reason === undefined) {
      this.flag?.fault.handle();
      return this.withFlag(undefined);
    }
    return this.withFlag({ reason, source, fault: this.fault ?? new Fault({ reason, source }, this.identity) });
  }

  withFlag(flag: Flag | undefined): Message {
    return new Message(this.raw, this.parsed, this.metadata, flag, this.identity, this.archive);
  }

  /** Says what this message is an archive of, or that it is none. A deferred archive replaces the payload. */
  withArchive(archive: Archive | undefined): Message {
    if (archive?.deferred) return new Message(undefined, undefined, this.metadata, this.flag, this.identity, archive);
    const raw = this.archive?.deferred ? this.bytes : this.raw;
    return new Message(raw, this.parsed, this.metadata, this.flag, this.identity, archive);
  }

  /** Swaps its parts for equal ones that keep no larger text in memory. Rows and archives need what they are made of. */
  standAlone(metadata: Metadata): void {
    if (this.source !== undefined || this.archive !== undefined) return;
    const [raw, parsed] = this.raw === undefined ? [undefined, ownCopy(this.parsed!)] : [ownCopy(this.raw)];
    Object.assign(this, { raw, parsed, described: metadata, encoded: undefined });
  }

  /** An equal message whose weight includes `bytes` that stay in memory until it is acknowledged. */
  keepingAlive(bytes: number): Message {
    const { raw, parsed, metadata, flag, identity, archive, source, row } = this;
    const heavier = new Message(raw, parsed, metadata, flag, identity, archive, source, row);
    heavier.weighed = this.weight + bytes;
    return heavier;
  }

  withIdentity(identity: Identity): Message {
    const { raw, parsed, described, flag, archive, source, row } = this;
    return new Message(raw, parsed, described, flag, identity, archive, source, row);
  }

  /** One of several messages that are made from this one. No other may have the same `place`. */
  asPiece(place: number | string, metadata: Metadata = ofPiece(this.metadata, place)): Message {
    return new Message(this.raw, this.parsed, metadata, this.flag, this.identity.piece(place), this.archive);
  }

  /** This message, as one that was made from `others` too. It takes on a failure of theirs that nothing has handled. */
  mergedWith(others: Batch): Message {
    const rest = others.filter((other) => other.identity !== this.identity);
    if (rest.length === 0) return this;
    const identity = this.identity.mergedWith(rest.map((other) => other.identity));
    const failed = [this, ...rest].filter(hasFault);
    const parts = failed.map(({ fault }) => fault!);
    const isOutage = parts.some((part) => part.isOutage);
    const flag = failed[0]
      ? { ...failed[0].flag!, fault: new Fault(parts[0]!.cause, identity, isOutage, parts) }
      : this.flag;
    return new Message(this.raw, this.parsed, this.metadata, flag, identity, this.archive);
  }

  private parse(): Value {
    const { text } = this;
    if (typeof this.raw !== 'string' && text.includes('\uFFFD') && !isUtf8(this.bytes))
      throw new Refusal('the payload is not UTF-8');
    return parseJsonLazily(text);
  }

  private encode(): Buffer {
    if (typeof this.raw === 'string') return Buffer.from(this.raw);
    return this.isStructured ? jsonBytes(this.parsed!) : asBuffer(this.raw ?? this.archive!.deferred!.encode());
  }

  private changedArchive(): Archive | undefined {
    return this.archive?.deferred ? { members: this.archive.members, stored: this.archive.stored } : this.archive;
  }
}

export function hasFault(message: Message): boolean {
  return message.fault !== undefined;
}

export function anyFault(batches: readonly Batch[]): boolean {
  for (const batch of batches) for (const message of batch) if (message.fault !== undefined) return true;
  return false;
}

export function weighBatch(batch: Batch): number {
  let total = 0;
  for (const message of batch) total += message.weight;
  return total;
}

export function weighBatches(batches: readonly Batch[]): number {
  let total = 0;
  for (const batch of batches) total += weighBatch(batch);
  return total;
}

export function countMessages(batches: readonly Batch[]): number {
  let total = 0;
  for (const batch of batches) total += batch.length;
  return total;
}

/** Cuts messages into batches of `size`; the last may be shorter. */
export function inBatches(messages: Batch, size: number): Batch[] {
  if (size === 1) return messages.map((message) => [message]);
  const batches: Batch[] = [];
  for (let start = 0; start < messages.length; start += size) batches.push(messages.slice(start, start + size));
  return batches;
}

/** The messages that pass `test`, still in their batches. */
export function batchesWhere(batches: readonly Batch[], test: (message: Message) => boolean): Batch[] {
  return batches.map((batch) => batch.filter(test)).filter((batch) => batch.length > 0);
}
