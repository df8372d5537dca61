/** How Bloblang names, prints and reads the values of message/value.ts. */
import { asBuffer, SHORT_TEXT } from '../../core/base/bytes.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { integer, isArray, NumberText, WholeFloat, type Numeric, type Value } from '../../core/message/value.ts';
import { Timestamp } from '../../core/time/timestamp.ts';

/** What `deleted()` gives. */
export const DELETED = Symbol('delete');
/** What an `if` or `match` gives when no branch applies. Assigning it changes nothing. */
export const NOTHING = Symbol('nothing');

/** What a query comes to. The two symbols are never stored inside a value. */
export type Result = Value | typeof DELETED | typeof NOTHING;

export const MIN_INT64 = -(2n ** 63n);
export const MAX_INT64 = 2n ** 63n - 1n;

/** As the method `type` says it. */
export function typeName(value: Result): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'symbol') return value.description!;
  if (value === null) return 'null';
  if (isNumeric(value)) return 'number';
  if (isArray(value)) return 'array';
  if (value instanceof Uint8Array) return 'bytes';
  return value instanceof Timestamp ? 'timestamp' : 'object';
}

export function isNumeric(value: unknown): value is Numeric {
  return (
    typeof value === 'number' || typeof value === 'bigint' || value instanceof WholeFloat || value instanceof NumberText
  );
}

/** Whether it passes for a string. */
export function isTextual(value: Result): boolean {
  return typeof value === 'string' || value instanceof Uint8Array || value instanceof Timestamp;
}

/** The nearest float. */
export function floatOf(value: Numeric): number {
  if (typeof value === 'number') return value;
  if (typeof value === 'bigint') return Number(value);
  return value instanceof WholeFloat ? value.value : Number(value.text);
}

const INTEGER_TEXT = /^-?\d{1,19}$/;

/** The exact value of a number that counts as an integer, or undefined for a float. */
export function integerOf(value: Numeric): number | bigint | undefined {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? value : undefined;
  if (typeof value === 'bigint') return value;
  if (value instanceof WholeFloat || !INTEGER_TEXT.test(value.text)) return undefined;
  const exact = BigInt(value.text);
  return exact >= MIN_INT64 && exact <= MAX_INT64 ? integer(exact) : undefined;
}

/** A float as Go's `%v` spells it: the fewest digits, with an exponent below 1e-4 and from 1e6. */
export function floatText(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e-4 && size < 1e6) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  if (size === Infinity) return value > 0 ? '+Inf' : '-Inf';
  return value.toExponential().replace(/e([-+])(\d)$/, 'e$10$2');
}

const HTML_ESCAPES: Readonly<Record<string, string>> = { '<': '\\u003c', '>': '\\u003e', '&': '\\u0026' };

/** JSON with `<`, `>` and `&` escaped, as Bento writes it everywhere but in a payload. */
export function escapedJson(value: Value): string {
  return jsonText(value).replace(/[<>&]/g, (found) => HTML_ESCAPES[found]!);
}

/** Any value as the method `string` and an interpolation give it. */
export function toText(value: Result): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'number') return Number.isSafeInteger(value) ? String(value) : floatText(value);
  if (typeof value === 'symbol') return 'null';
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Uint8Array) return asBuffer(value).toString();
  if (value instanceof NumberText) return value.text;
  if (value instanceof WholeFloat) return floatText(value.value);
  return value instanceof Timestamp ? value.toString() : escapedJson(value);
}

/** Any value as the method `bytes` gives it. */
export function toBytes(value: Result): Buffer {
  return value instanceof Uint8Array ? asBuffer(value) : Buffer.from(toText(value));
}

/** Bento counts a string in UTF-8 bytes. Where this is true, that is the same as JavaScript's count. */
export function isAscii(text: string): boolean {
  if (text.length >= SHORT_TEXT) return Buffer.byteLength(text) === text.length;
  for (let index = 0; index < text.length; index++) if (text.charCodeAt(index) > 0x7f) return false;
  return true;
}
