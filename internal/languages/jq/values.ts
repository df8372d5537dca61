/** Inside a query, a value is null, a boolean, a string, an array, an object, a number or, past 2^53, a bigint. */
import { Refusal } from '../../core/base/errors.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { mapLeaves } from '../../core/message/map-leaves.ts';
import {
  compareText,
  integer,
  isArray,
  isObject,
  NumberText,
  WholeFloat,
  type Value,
  type ValueObject,
} from '../../core/message/value.ts';

/** Longer integers count as floats, since arithmetic on them takes more than linear time. */
const MOST_DIGITS = 1000;

export function numberOf(text: string): number | bigint {
  const value = Number(text);
  return Number.isSafeInteger(value) || text.length > MOST_DIGITS || !/^[-+]?\d+$/.test(text)
    ? value
    : integer(BigInt(text));
}

function leafIn(leaf: Value): Value {
  if (typeof leaf !== 'object' || leaf === null) return leaf;
  if (leaf instanceof NumberText) return numberOf(leaf.text);
  return leaf instanceof WholeFloat ? leaf.value : (JSON.parse(jsonText(leaf)) as string);
}

function leafOut(leaf: Value): Value {
  if (typeof leaf === 'bigint') return BigInt.asIntN(64, leaf) === leaf ? leaf : new NumberText(String(leaf));
  if (typeof leaf !== 'number' || Number.isFinite(leaf)) return leaf;
  return Number.isNaN(leaf) ? null : Math.sign(leaf) * Number.MAX_VALUE;
}

export function fromMessage(value: Value): Value {
  return mapLeaves(value, leafIn);
}

export function toMessage(value: Value): Value {
  return mapLeaves(value, leafOut);
}

export function toJson(value: Value): string {
  return jsonText(toMessage(value));
}

export function toText(value: Value): string {
  return typeof value === 'string' ? value : toJson(value);
}

export function isNumber(value: Value): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

export function isTrue(value: Value): boolean {
  return value !== null && value !== false;
}

export function typeOf(value: Value): string {
  if (value === null) return 'null';
  if (isNumber(value)) return 'number';
  return isArray(value) ? 'array' : typeof value;
}

/** A value as an error names it. */
export function preview(value: Value): string {
  const json = toJson(value);
  const closing = typeof value === 'object' || typeof value === 'string' ? json.at(-1) : '';
  return value === null ? json : `${typeOf(value)} (${json.length > 30 ? `${json.slice(0, 25)} ...${closing}` : json})`;
}

export function expected(what: string, value: Value): never {
  throw new Refusal(`expected ${what} but got: ${preview(value)}`);
}

export function asText(value: Value): string {
  return typeof value === 'string' ? value : expected('a string', value);
}

export function asFloat(value: Value): number {
  return isNumber(value) ? Number(value) : expected('a number', value);
}

export function asArray(value: Value): readonly Value[] {
  return isArray(value) ? value : expected('an array', value);
}

export function sortedKeys(object: ValueObject): string[] {
  return Object.keys(object).sort(compareText);
}

export function keysOf(value: Value): readonly (string | number)[] {
  if (isArray(value)) return value.map((_, index) => index);
  if (isObject(value)) return sortedKeys(value);
  throw new Refusal(`cannot iterate over: ${preview(value)}`);
}

/** What `.[]` gives. */
export function itemsOf(value: Value): readonly Value[] {
  return isArray(value) ? value : keysOf(value).map((key) => (value as ValueObject)[key]!);
}

const TYPE_ORDER = ['null', 'boolean', 'number', 'string', 'array', 'object'];

/** Orders any two values. NaN is below every number, itself included. */
export function compare(left: Value, right: Value): number {
  if (isNumber(left) && isNumber(right))
    return left > right ? 1 : left >= right ? 0 : Number.isNaN(right) && !Number.isNaN(left) ? 1 : -1;
  if (left === right) return 0;
  if (typeof left === 'string' && typeof right === 'string') return compareText(left, right);
  if (typeof left === 'boolean' && typeof right === 'boolean') return left ? 1 : -1;
  if (isArray(left) && isArray(right)) {
    for (let index = 0; index < left.length && index < right.length; index++) {
      const order = compare(left[index]!, right[index]!);
      if (order !== 0) return order;
    }
    return left.length - right.length;
  }
  if (isObject(left) && isObject(right))
    return compare(sortedKeys(left), sortedKeys(right)) || compare(itemsOf(left), itemsOf(right));
  return TYPE_ORDER.indexOf(typeOf(left)) - TYPE_ORDER.indexOf(typeOf(right));
}
