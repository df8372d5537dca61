/** Writes JSON as Bento writes a payload: keys sorted by their bytes, nested bytes as base64, U+2028 and U+2029 escaped. */
import { asBuffer, ByteWriter, SHORT_TEXT } from '../base/bytes.ts';
import { Refusal } from '../base/errors.ts';
import { KIB } from '../base/units.ts';
import { Timestamp } from '../time/timestamp.ts';
import { shapeOfObject, type ObjectWriter, type Shape } from './shape.ts';
import {
  isArray,
  isObject,
  MAX_DEPTH,
  NumberText,
  tooDeep,
  WholeFloat,
  type Value,
  type ValueObject,
} from './value.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const NEEDS_ESCAPE = /[\0-\x1f"\\\u2028\u2029]/;
const LINE_SEPARATOR = /[\u2028\u2029]/;
const SHORT_STRING_BYTES = 3 * SHORT_TEXT + 2;

/** Memory that `jsonText` and `jsonBytes` reuse; nothing in it outlives a call. */
const scratch = new ByteWriter(64 * 1024);

export function jsonText(value: Value): string {
  scratch.length = 0;
  writeJson(scratch, value);
  return scratch.buffer.toString('utf8', 0, scratch.length);
}

export function jsonBytes(value: Value): Buffer {
  scratch.length = 0;
  writeJson(scratch, value);
  return Buffer.from(scratch.view());
}

/** Throws a `Refusal`, partway through, for a value that JSON cannot hold. */
export function writeJson(out: ByteWriter, value: Value, depth = 1): void {
  if (typeof value === 'string') writeString(out, value);
  else if (typeof value === 'number') writeNumber(out, value);
  else if (typeof value !== 'object' || value === null) out.text(String(value));
  else if (isArray(value)) writeArray(out, value, depth);
  else if (isObject(value)) writeObject(out, value, depth);
  else if (value instanceof WholeFloat) out.text(Object.is(value.value, -0) ? '-0' : String(value.value));
  else if (value instanceof NumberText) out.text(value.text);
  else if (value instanceof Timestamp) writeString(out, value.toString());
  else writeString(out, asBuffer(value).toString('base64'));
}

/** Most numbers are counts and prices, whose digits are quicker to find than by the general method for floats. */
export function writeNumber(out: ByteWriter, value: number): void {
  const size = Math.abs(value);
  const whole = size | 0;
  let fraction = Math.round((size - whole) * 1e4);
  if (size < 2 ** 31 && (whole * 1e4 + fraction) / 1e4 === size) {
    if (value < 0) out.byte(0x2d);
    writeDigits(out, whole, 1);
    if (fraction === 0) return;
    let places = 4;
    for (; fraction % 10 === 0; places--) fraction /= 10;
    out.byte(0x2e);
    writeDigits(out, fraction | 0, places);
  } else if (Number.isFinite(value)) out.text(String(value));
  else throw new Refusal(`JSON cannot hold the number ${value}`);
}

/** With zeros in front, if it has fewer digits than `least`. */
function writeDigits(out: ByteWriter, value: number, least: number): void {
  const buffer = out.reserve(10);
  let count = 1;
  for (let rest = value; rest >= 10; rest = (rest / 10) | 0) count++;
  const start = out.length;
  out.length += Math.max(count, least);
  for (let rest = value, at = out.length - 1; at >= start; rest = (rest / 10) | 0) buffer[at--] = 0x30 + (rest % 10);
}

function writeString(out: ByteWriter, text: string): void {
  const end = text.length < SHORT_TEXT ? putShortString(out.reserve(SHORT_STRING_BYTES), out.length, text) : 0;
  if (end > 0) out.length = end;
  else if (NEEDS_ESCAPE.test(text)) out.text(quote(text));
  else {
    out.byte(QUOTE);
    out.text(text);
    out.byte(QUOTE);
  }
}

/** Checks and copies in one pass. Returns where it ends, or 0 for a control character, a line separator or a surrogate. */
function putShortString(buffer: Buffer, start: number, text: string): number {
  const { length } = text;
  let end = start;
  buffer[end++] = QUOTE;
  for (let index = 0; index < length; index++) {
    const code = text.charCodeAt(index);
    if (code > QUOTE && code < 0x80 && code !== BACKSLASH) buffer[end++] = code;
    else if (code < 0x20 || code >> 1 === 0x2028 >> 1 || code >> 11 === 0xd800 >> 11) return 0;
    else if (code < 0x80) {
      if (code >= QUOTE) buffer[end++] = BACKSLASH;
      buffer[end++] = code;
    } else {
      if (code >= 0x800) buffer[end++] = 0xe0 | (code >> 12);
      buffer[end++] = code < 0x800 ? 0xc0 | (code >> 6) : 0x80 | ((code >> 6) & 0x3f);
      buffer[end++] = 0x80 | (code & 0x3f);
    }
  }
  buffer[end++] = QUOTE;
  return end;
}

function quote(text: string): string {
  const json = JSON.stringify(text);
  return LINE_SEPARATOR.test(json) ? json.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029') : json;
}

function writeArray(out: ByteWriter, items: readonly Value[], depth: number): void {
  if (depth > MAX_DEPTH) throw tooDeep();
  out.byte(0x5b);
  for (let index = 0; index < items.length; index++) {
    if (index > 0) out.byte(0x2c);
    writeJson(out, items[index]!, depth + 1);
  }
  out.byte(0x5d);
}

/** By depth. */
const lastShapes: Shape[] = [];

function writeObject(out: ByteWriter, object: ValueObject, depth: number): void {
  if (depth > MAX_DEPTH) throw tooDeep();
  const shape = (lastShapes[depth] = shapeOfObject(object, lastShapes[depth]));
  if (shape.writer !== undefined) return shape.writer(out, object, depth + 1);
  const keys = shape.sorted;
  out.byte(0x7b);
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index]!;
    if (index > 0) out.byte(0x2c);
    writeString(out, key);
    out.byte(0x3a);
    writeJson(out, object[key]!, depth + 1);
  }
  out.byte(0x7d);
  if (++shape.writes === USES_TO_COMPILE) shape.writer = compileWriter(keys);
}

const USES_TO_COMPILE = 2000;
const MOST_COMPILED_BYTES = 32 * KIB;
/** V8 does not optimise a very long function, so a wide object's writer is made of several. */
const FIELDS_PER_FUNCTION = 32;

/** A writer for one shape, which stores the bytes of its keys as constants and reads each field by name. */
function compileWriter(keys: readonly string[]): ObjectWriter | undefined {
  const labels = keys.map((key, index) => Buffer.from(`${index === 0 ? '{' : ','}${quote(key)}:`));
  if (keys.length === 0 || Buffer.concat(labels).length > MOST_COMPILED_BYTES) return undefined;
  const parts: string[] = [];
  for (let first = 0; first < keys.length; first += FIELDS_PER_FUNCTION)
    parts.push(
      fieldsCode(keys.slice(first, first + FIELDS_PER_FUNCTION), labels.slice(first, first + FIELDS_PER_FUNCTION)),
    );
  const source = `${parts.map((part, index) => `const part${index} = ${part};`).join('\n')}
    return (out, object, depth) => { ${parts.map((_, index) => `part${index}(out, object, depth);`).join(' ')} out.byte(0x7d); };`;
  // oxlint-disable-next-line typescript/no-implied-eval -- keys enter the code as numbers and JSON string literals only
  return new Function('writeJson', 'putShortString', source)(writeJson, putShortString) as ObjectWriter;
}

/** Short strings need no call of `out`, since it has room for one in every field. */
function fieldsCode(keys: readonly string[], labels: readonly Buffer[]): string {
  const room = labels.reduce((sum, label) => sum + label.length + SHORT_STRING_BYTES, 0);
  const reserve = `buffer = out.reserve(${room}); words = out.words; at = out.length;`;
  const fields = labels.map(
    (label, index) => `
      ${wordsOf(label)
        .map((word, place) => `words.setInt32(at + ${4 * place}, ${word}, true);`)
        .join(' ')}
      at += ${label.length}; value = object[${JSON.stringify(keys[index])}];
      if (typeof value === 'string' && value.length < ${SHORT_TEXT} && (end = putShortString(buffer, at, value)) > 0) at = end;
      else { out.length = at; writeJson(out, value, depth); ${reserve} }`,
  );
  return `(out, object, depth) => { let buffer, words, at, value, end; ${reserve} ${fields.join('')} out.length = at; }`;
}

/** Four bytes each. The last is padded. */
function wordsOf(bytes: Buffer): number[] {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  return Array.from({ length: padded.length / 4 }, (_, place) => padded.readInt32LE(4 * place));
}
