/**
 * The data inside a message. Values are never changed once another stage can see them.
 *
 * Numbers keep Bento's difference between integers and floats, and stay plain JavaScript numbers wherever they can:
 *
 * | Form                           | Holds                                                          |
 * | ------------------------------ | -------------------------------------------------------------- |
 * | `number`, a safe integer       | an integer                                                     |
 * | `bigint`                       | a 64-bit integer that is not a safe integer                    |
 * | any other `number`             | a float                                                        |
 * | `WholeFloat`                   | a float that would otherwise pass for an integer               |
 * | `NumberText`                   | a number read from JSON whose spelling the forms above would lose |
 */
import { Refusal } from '../base/errors.ts';
import { MIB } from '../base/units.ts';
import type { Timestamp } from '../time/timestamp.ts';

export type Value = null | boolean | string | Numeric | Uint8Array | Timestamp | readonly Value[] | ValueObject;

export type Numeric = number | bigint | WholeFloat | NumberText;

/** A plain object. Go through `getField` and `setField` for any key that a user chose. */
export interface ValueObject {
  readonly [key: string]: Value;
}

/** Values nested deeper than this are refused, so that no walk over one can overflow the stack. */
export const MAX_DEPTH = 1000;

export function tooDeep(): Refusal {
  return new Refusal(`the document is nested more than ${MAX_DEPTH} levels deep`);
}

/** The length of a string that is made by repeating or replacing. */
export const MAX_TEXT = 256 * MIB;

export function tooLong(): Refusal {
  return new Refusal(`the result would be longer than ${MAX_TEXT / MIB} MiB`);
}

export class WholeFloat {
  constructor(readonly value: number) {}
}

export class NumberText {
  constructor(readonly text: string) {}
}

export function float(value: number): number | WholeFloat {
  return Number.isSafeInteger(value) ? new WholeFloat(value) : value;
}

export function integer(value: bigint): number | bigint {
  const approximate = Number(value);
  return Number.isSafeInteger(approximate) ? approximate : value;
}

/** The value of a JSON number, given its text. */
export function numberFromText(text: string): number | NumberText {
  const short = shortDecimal(text);
  if (short !== undefined) return short;
  const value = Number(text);
  return isPlainNumber(value) && String(value) === text ? value : new NumberText(text);
}

/** A double holds this many digits exactly, and so one division rounds them correctly. */
const EXACT_DIGITS = 15;

/** The value of a text such as `-12.5`, if it is short, plain, and written just as that number would be. */
export function shortDecimal(text: string): number | undefined {
  const first = text.charCodeAt(0) === 0x2d ? 1 : 0;
  if (text.length === first || text.length - first > EXACT_DIGITS) return undefined;
  let digits = 0;
  let scale = 0;
  let digit = 0;
  for (let at = first; at < text.length; at++) {
    digit = text.charCodeAt(at) - 0x30;
    if (digit === -2 && scale === 0 && at > first) scale = 1;
    else if (digit < 0 || digit > 9 || (digits === 0 && scale === 0 && at > first)) return undefined;
    else {
      digits = digits * 10 + digit;
      scale *= 10;
    }
  }
  if (scale === 0) return first === 0 ? digits : digits === 0 ? undefined : -digits;
  return digit > 0 && isPlainNumber(digits / scale) ? (first === 0 ? digits : -digits) / scale : undefined;
}

/** Outside this range Bento spells a computed float with an exponent, but a copied one as it was written. */
export function isPlainNumber(value: number): boolean {
  const size = Math.abs(value);
  return Number.isSafeInteger(value) || (size >= 1e-4 && size < 1e6);
}

export function isArray(value: unknown): value is readonly Value[] {
  return Array.isArray(value);
}

export function isObject(value: unknown): value is ValueObject {
  if (typeof value !== 'object' || value === null) return false;
  // The first test is several times quicker, but a field may be called "constructor".
  return value.constructor === Object || (!isArray(value) && Object.getPrototypeOf(value) === Object.prototype);
}

export function getField(object: ValueObject, key: string): Value | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** For an object that is still being built. */
export function setField(object: Record<string, Value>, key: string, value: Value): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** A copy to add fields to. A spread makes an object that V8 is several times slower to extend. */
export function copyObject(object: ValueObject): Record<string, Value> {
  return Object.hasOwn(object, '__proto__') ? { ...object } : Object.assign({}, object);
}

/** As `{ ...object, ...added }`, which takes several times as long. */
export function withFields(object: ValueObject, added: ValueObject): ValueObject {
  const copy = copyObject(object);
  for (const key in added) setField(copy, key, added[key]!);
  return copy;
}

/** Orders text by its UTF-8 bytes, as Go does. JavaScript's own order puts U+E000 to U+FFFF after the surrogates. */
export function compareText(left: string, right: string): number {
  const shared = Math.min(left.length, right.length);
  for (let index = 0; index < shared; index++) {
    if (left.charCodeAt(index) !== right.charCodeAt(index)) return left.codePointAt(index)! - right.codePointAt(index)!;
  }
  return left.length - right.length;
}

const SLOT_BYTES = 16;

/** Roughly the memory that a value holds. */
export function weigh(value: Value, depth = 0): number {
  if (typeof value === 'string') return SLOT_BYTES + value.length;
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return SLOT_BYTES;
  if (value instanceof Uint8Array) return SLOT_BYTES + value.length;
  let total = SLOT_BYTES;
  if (isArray(value)) for (const item of value) total += weigh(item, depth + 1);
  else for (const key in value) total += weigh((value as ValueObject)[key]!, depth + 1);
  return total;
}
