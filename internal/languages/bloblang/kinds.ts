/** What a method accepts as its target, and what it is handed. Each also serves to read a value found inside another. */
import { asBuffer } from '../../core/base/bytes.ts';
import { isArray, isObject, type Numeric, type Value, type ValueObject } from '../../core/message/value.ts';
import { Failure, wrongType } from './failure.ts';
import {
  floatOf,
  integerOf,
  isNumeric,
  isTextual,
  MAX_INT64,
  MIN_INT64,
  toBytes,
  toText,
  type Result,
} from './values.ts';

export interface Kind<T> {
  /** As the reference shows it. */
  readonly name: string;
  /** Values with this `typeof` are taken as they are, by a test that the compiler writes inline. */
  readonly primitive?: 'string' | 'number' | 'boolean';
  readonly read: (value: Result) => T | Failure;
}

/** A string, bytes or a timestamp, as text. */
const string: Kind<string> = {
  name: 'string',
  primitive: 'string',
  read: (value) => (isTextual(value) ? toText(value) : wrongType(value, 'string')),
};

/** A string, bytes or a timestamp, as bytes. */
const bytes: Kind<Buffer> = {
  name: 'bytes',
  read: (value) => (isTextual(value) ? toBytes(value) : wrongType(value, 'bytes')),
};

/** A string or bytes, left as whichever it is. */
const stringOrBytes: Kind<string | Buffer> = {
  name: 'string',
  primitive: 'string',
  read(value) {
    if (typeof value === 'string') return value;
    return value instanceof Uint8Array ? asBuffer(value) : wrongType(value, 'string');
  },
};

/** Any number, exactly as it is held. */
const numeric: Kind<Numeric> = {
  name: 'number',
  primitive: 'number',
  read: (value) => (isNumeric(value) ? value : wrongType(value, 'number')),
};

/** Any number, as the nearest float. */
const float: Kind<number> = {
  name: 'float',
  primitive: 'number',
  read: (value) => (isNumeric(value) ? floatOf(value) : wrongType(value, 'number')),
};

/** Any number, without its fraction. Exact up to 2^53. */
const integer: Kind<number> = {
  name: 'integer',
  read: (value) => (isNumeric(value) ? Math.trunc(floatOf(value)) || 0 : wrongType(value, 'number')),
};

/** Any number, without its fraction, and exact. */
const int64: Kind<bigint> = {
  name: 'integer',
  read(value) {
    if (!isNumeric(value)) return wrongType(value, 'number');
    const whole = integerOf(value) ?? Math.trunc(floatOf(value));
    return whole >= MIN_INT64 && whole <= MAX_INT64
      ? BigInt(whole)
      : new Failure('the number overflows a 64-bit integer');
  },
};

/** A boolean, or a number that is false when zero. */
const bool: Kind<boolean> = {
  name: 'bool',
  primitive: 'boolean',
  read(value) {
    if (typeof value === 'boolean') return value;
    return isNumeric(value) ? floatOf(value) !== 0 : wrongType(value, 'bool');
  },
};

const array: Kind<readonly Value[]> = {
  name: 'array',
  read: (value) => (isArray(value) ? value : wrongType(value, 'array')),
};

const object: Kind<ValueObject> = {
  name: 'object',
  read: (value) => (isObject(value) ? value : wrongType(value, 'object')),
};

/** Anything. `deleted()` and nothing read as null. */
const any: Kind<Value> = { name: 'any', read: (value) => (typeof value === 'symbol' ? null : value) };

/** Anything, even `deleted()` and nothing. */
const result: Kind<Result> = { name: 'any', read: (value) => value };

export const kind = { string, bytes, stringOrBytes, numeric, float, integer, int64, bool, array, object, any, result };

/** Reads every item as one kind. `job` says which item failed. */
export function readAll<T>(of: Kind<T>, items: readonly Result[], job: (index: number) => string): T[] | Failure {
  const all: T[] = [];
  for (const item of items) {
    const read = of.read(item);
    if (read instanceof Failure) return read.within(job(all.length));
    all.push(read);
  }
  return all;
}
