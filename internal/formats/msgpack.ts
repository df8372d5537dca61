/**
 * MessagePack to and from values. msgpackr cannot serve here: it does not tell 1.0 from 1, rounds timestamps to
 * milliseconds, and renames the key `__proto__`.
 */
import { asBuffer, ByteWriter } from '../core/base/bytes.ts';
import { Refusal } from '../core/base/errors.ts';
import {
  float,
  integer,
  isArray,
  isObject,
  MAX_DEPTH,
  NumberText,
  setField,
  tooDeep,
  WholeFloat,
  type Value,
} from '../core/message/value.ts';
import { Timestamp } from '../core/time/timestamp.ts';
import { inZone, localZone } from '../core/time/zone.ts';

const TIMESTAMP_TYPE = -1;

/** The first byte of a kind that has a length: where a short length fits into it, then for 8, 16 and 32 bits. */
interface Sized {
  readonly fixed: number;
  readonly fixedBelow: number;
  readonly codes: readonly [number | undefined, number, number];
}

const STRING: Sized = { fixed: 0xa0, fixedBelow: 32, codes: [0xd9, 0xda, 0xdb] };
const BYTES: Sized = { fixed: 0, fixedBelow: 0, codes: [0xc4, 0xc5, 0xc6] };
const ARRAY: Sized = { fixed: 0x90, fixedBelow: 16, codes: [undefined, 0xdc, 0xdd] };
const MAP: Sized = { fixed: 0x80, fixedBelow: 16, codes: [undefined, 0xde, 0xdf] };
const UNSIGNED: Sized = { fixed: 0, fixedBelow: 128, codes: [0xcc, 0xcd, 0xce] };

/** Memory that `formatMsgpack` reuses; nothing in it outlives a call. */
const scratch = new ByteWriter();

/** Each integer takes its shortest form. */
export function formatMsgpack(value: Value): Buffer {
  scratch.length = 0;
  write(scratch, value, 1);
  return Buffer.from(scratch.view());
}

function write(out: ByteWriter, value: Value, depth: number): void {
  if (depth > MAX_DEPTH + 1) throw tooDeep();
  if (typeof value === 'string') writeString(out, value);
  else if (typeof value === 'number') (Number.isSafeInteger(value) ? writeInteger : writeFloat)(out, value);
  else if (typeof value === 'bigint') writeInteger(out, value);
  else if (typeof value === 'boolean') out.byte(value ? 0xc3 : 0xc2);
  else if (value === null) out.byte(0xc0);
  else if (isObject(value)) {
    const keys = Object.keys(value);
    writeSize(out, MAP, keys.length);
    for (const key of keys) {
      writeString(out, key);
      write(out, value[key]!, depth + 1);
    }
  } else if (isArray(value)) {
    writeSize(out, ARRAY, value.length);
    for (const item of value) write(out, item, depth + 1);
  } else if (value instanceof WholeFloat) writeFloat(out, value.value);
  else if (value instanceof NumberText) writeNumberText(out, value.text);
  else if (value instanceof Timestamp) writeTimestamp(out, value);
  else {
    writeSize(out, BYTES, value.length);
    out.bytes(value);
  }
}

function writeSize(out: ByteWriter, { fixed, fixedBelow, codes }: Sized, size: number): void {
  if (size < fixedBelow) return out.byte(fixed + size);
  const form = size < 2 ** 8 && codes[0] !== undefined ? 0 : size < 2 ** 16 ? 1 : 2;
  out.byte(codes[form]!);
  out.length = out.reserve(4).writeUIntBE(size, out.length, 2 ** form);
}

function writeString(out: ByteWriter, text: string): void {
  writeSize(out, STRING, Buffer.byteLength(text));
  out.text(text);
}

function writeInteger(out: ByteWriter, value: number | bigint): void {
  if (value >= 2 ** 32 || value < -(2 ** 31)) {
    out.byte(value < 0 ? 0xd3 : 0xcf);
    out.length = out.reserve(8).writeBigUInt64BE(BigInt.asUintN(64, BigInt(value)), out.length);
  } else if (value >= 0) writeSize(out, UNSIGNED, Number(value));
  else if (value >= -32) out.byte(Number(value) & 0xff);
  else {
    const form = value >= -(2 ** 7) ? 0 : value >= -(2 ** 15) ? 1 : 2;
    out.byte(0xd0 + form);
    out.length = out.reserve(4).writeIntBE(Number(value), out.length, 2 ** form);
  }
}

function writeFloat(out: ByteWriter, value: number): void {
  out.byte(0xcb);
  out.length = out.reserve(8).writeDoubleBE(value, out.length);
}

function writeNumberText(out: ByteWriter, text: string): void {
  const whole = /^-?\d{1,20}$/.test(text) ? BigInt(text) : undefined;
  if (whole !== undefined && whole >= -(2n ** 63n) && whole < 2n ** 64n) writeInteger(out, whole);
  else writeFloat(out, Number(text));
}

function writeTimestamp(out: ByteWriter, { seconds, nanos }: Timestamp): void {
  if (seconds < 0 || seconds >= 2 ** 34) {
    out.bytes(Uint8Array.of(0xc7, 12, TIMESTAMP_TYPE));
    out.length = out.reserve(4).writeUInt32BE(nanos, out.length);
    out.length = out.reserve(8).writeBigInt64BE(BigInt(seconds), out.length);
  } else if (nanos > 0 || seconds >= 2 ** 32) {
    out.bytes(Uint8Array.of(0xd7, TIMESTAMP_TYPE));
    out.length = out.reserve(8).writeBigUInt64BE((BigInt(nanos) << 34n) | BigInt(seconds), out.length);
  } else {
    out.bytes(Uint8Array.of(0xd6, TIMESTAMP_TYPE));
    out.length = out.reserve(4).writeUInt32BE(seconds, out.length);
  }
}

/** Reads exactly one value. Throws a `Refusal`. */
export function parseMsgpack(bytes: Uint8Array): Value {
  return new MsgpackReader(asBuffer(bytes)).document();
}

class MsgpackReader {
  private at = 0;
  /** The same bytes, a character each. Slicing it is far cheaper than decoding each short string. */
  private readonly latin1: string;

  constructor(private readonly bytes: Buffer) {
    this.latin1 = bytes.toString('latin1');
  }

  document(): Value {
    const value = this.value(1);
    if (this.at < this.bytes.length) throw new Refusal('msgpack: other data follows the first value');
    return value;
  }

  /** Moves past `count` bytes, and gives where they start. */
  private take(count: number): number {
    if (this.at + count > this.bytes.length) throw new Refusal('unexpected EOF');
    return (this.at += count) - count;
  }

  private unsigned(size: number): number {
    return this.bytes.readUIntBE(this.take(size), size);
  }

  private value(depth: number): Value {
    const { bytes } = this;
    const code = bytes[this.take(1)]!;
    if (code < 0x80) return code;
    if (code < 0x90) return this.map(code - 0x80, depth);
    if (code < 0xa0) return this.array(code - 0x90, depth);
    if (code < 0xc0) return this.string(code - 0xa0);
    if (code >= 0xe0) return code - 0x100;
    switch (code) {
      case 0xc0:
        return null;
      case 0xc2:
      case 0xc3:
        return code === 0xc3;
      case 0xc4:
      case 0xc5:
      case 0xc6:
        return bytes.subarray(this.take(this.unsigned(1 << (code - 0xc4))), this.at);
      case 0xc7:
      case 0xc8:
      case 0xc9:
        return this.extension(this.unsigned(1 << (code - 0xc7)));
      case 0xca:
        return float(shortestFloat32(bytes.readFloatBE(this.take(4))));
      case 0xcb:
        return float(bytes.readDoubleBE(this.take(8)));
      case 0xcc:
      case 0xcd:
      case 0xce:
        return this.unsigned(1 << (code - 0xcc));
      case 0xcf:
        return integer(bytes.readBigUInt64BE(this.take(8)));
      case 0xd0:
      case 0xd1:
      case 0xd2:
        return bytes.readIntBE(this.take(1 << (code - 0xd0)), 1 << (code - 0xd0));
      case 0xd3:
        return integer(bytes.readBigInt64BE(this.take(8)));
      case 0xd4:
      case 0xd5:
      case 0xd6:
      case 0xd7:
      case 0xd8:
        return this.extension(1 << (code - 0xd4));
      case 0xd9:
      case 0xda:
      case 0xdb:
        return this.string(this.unsigned(1 << (code - 0xd9)));
      case 0xdc:
      case 0xdd:
        return this.array(this.unsigned(2 << (code - 0xdc)), depth);
      case 0xde:
      case 0xdf:
        return this.map(this.unsigned(2 << (code - 0xde)), depth);
      default:
        throw new Refusal(`msgpack: unknown code ${code.toString(16)}`);
    }
  }

  private string(length: number): string {
    const { bytes } = this;
    const start = this.take(length);
    for (let at = start; at < this.at; at++) if (bytes[at]! >= 0x80) return bytes.toString('utf8', start, this.at);
    return this.latin1.slice(start, this.at);
  }

  private array(length: number, depth: number): Value {
    if (depth > MAX_DEPTH) throw tooDeep();
    const items: Value[] = [];
    while (items.length < length) items.push(this.value(depth + 1));
    return items;
  }

  private map(size: number, depth: number): Value {
    if (depth > MAX_DEPTH) throw tooDeep();
    const fields: Record<string, Value> = {};
    for (let left = size; left > 0; left--) setField(fields, keyText(this.value(depth + 1)), this.value(depth + 1));
    return fields;
  }

  private extension(length: number): Timestamp {
    const { bytes } = this;
    const type = bytes.readInt8(this.take(1));
    if (type !== TIMESTAMP_TYPE) throw new Refusal(`msgpack: unknown ext id=${type}`);
    const start = this.take(length);
    let [seconds, nanos] = [NaN, 0];
    if (length === 4) seconds = bytes.readUInt32BE(start);
    if (length === 8) [seconds, nanos] = [bytes.readUIntBE(start + 3, 5) % 2 ** 34, bytes.readUInt32BE(start) >>> 2];
    if (length === 12) [seconds, nanos] = [Number(bytes.readBigInt64BE(start + 4)), bytes.readUInt32BE(start)];
    if (!Number.isSafeInteger(seconds) || nanos >= 1e9) throw new Refusal('msgpack: invalid timestamp');
    return inZone(new Timestamp(seconds, nanos), localZone());
  }
}

function keyText(key: Value): string {
  if (typeof key === 'string') return key;
  if (key === null) return '';
  if (typeof key !== 'object') return String(key);
  if (key instanceof Uint8Array) return asBuffer(key).toString();
  throw new Refusal('msgpack: the key of a map must be a string or an integer');
}

/** The decimal that a 32-bit float was made from: 0.1, and not 0.10000000149011612. */
function shortestFloat32(value: number): number {
  for (let digits = 1; digits <= 9 && value !== 0; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return value;
}
