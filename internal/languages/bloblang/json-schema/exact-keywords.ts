/**
 * Ajv knows only JSON as JavaScript has it, and compares numbers as floats. So it is given plain copies, and the keywords
 * that compare values are replaced by ones that look at the originals.
 */
import type { FuncKeywordDefinition } from 'ajv';
import { asBuffer } from '../../../core/base/bytes.ts';
import { sortedKeys } from '../../../core/message/shape.ts';
import {
  getField,
  isArray,
  isObject,
  MAX_DEPTH,
  NumberText,
  setField,
  tooDeep,
  type Numeric,
  type Value,
  type ValueObject,
} from '../../../core/message/value.ts';
import { compareNumbers } from '../operators.ts';
import { floatOf, isNumeric, toText } from '../values.ts';

/** The value that each copy was made from. */
export type Originals = WeakMap<object, Value>;

/** `value` with only plain numbers, and strings for its bytes and times. Parts with nothing to change are not copied. */
export function plainCopy(value: Value, originals: Originals, depth: number = 1): Value {
  if (typeof value === 'bigint') return Number(value);
  if (typeof value !== 'object' || value === null) return value;
  if (!isArray(value) && !isObject(value)) {
    return isNumeric(value)
      ? floatOf(value)
      : value instanceof Uint8Array
        ? asBuffer(value).toString('base64')
        : toText(value);
  }
  if (depth > MAX_DEPTH) throw tooDeep();
  const parts = value as ValueObject;
  let copy: Record<string, Value> | undefined;
  for (const key of Object.keys(parts)) {
    const plain = plainCopy(parts[key]!, originals, depth + 1);
    if (plain === parts[key]) continue;
    copy ??= (isArray(value) ? [...value] : { ...value }) as Record<string, Value>;
    setField(copy, key, plain);
  }
  if (copy !== undefined) originals.set(copy, value);
  return copy ?? value;
}

/** A number as digits with no trailing zeros, times a power of ten. */
function decimalOf(number: Numeric): { digits: string; exponent: number } {
  const text = number instanceof NumberText ? number.text : String(typeof number === 'object' ? number.value : number);
  const [, whole = '', fraction = '', power = '0'] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(text) ?? [];
  const digits = whole + fraction;
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return { digits: digits.slice(0, end).replace(/^(-?)0+/, '$1'), exponent: Number(power) + whole.length - end };
}

/** In decimal, where 19.99 is a multiple of 0.01. */
function isMultiple(number: Numeric, step: Numeric): boolean {
  if (floatOf(number) === 0) return true;
  const [left, right] = [decimalOf(number), decimalOf(step)];
  // More zeros than this add no factor that the step could lack.
  const zeros = Math.min(left.exponent - right.exponent, right.digits.length * 4);
  return zeros >= 0 && (BigInt(left.digits) * 10n ** BigInt(zeros)) % BigInt(right.digits) === 0n;
}

/** The same text for any two values that JSON Schema counts as equal, such as 1 and 1.0. */
function identity(value: Value): string {
  if (isArray(value)) return `[${value.map(identity).join()}]`;
  if (isObject(value))
    return `{${sortedKeys(Object.keys(value))
      .map((key) => identity(key) + identity(value[key]!))
      .join()}}`;
  if (!isNumeric(value)) return JSON.stringify(plainCopy(value, new WeakMap()));
  const { digits, exponent } = decimalOf(value);
  return floatOf(value) === 0 ? '0' : `${digits}e${exponent}`;
}

/** Makes the test of a value from the keyword's own value and the schema around it. */
type Rule = (setting: Value, schema: ValueObject) => (value: Value) => boolean;

/** Draft 4 makes a bound exclusive with a boolean beside it; later drafts give the exclusive keyword a number. */
function bound(side: 1 | -1, exclusiveFlag?: string): Rule {
  return (limit, schema) => {
    const least = exclusiveFlag === undefined || schema[exclusiveFlag] === true ? Number.MIN_VALUE : 0;
    return (value) => !isNumeric(value) || !isNumeric(limit) || side * compareNumbers(value, limit) >= least;
  };
}

function among(choices: readonly Value[]): (value: Value) => boolean {
  const strings = new Set(choices.filter((choice) => typeof choice === 'string'));
  const identities = new Set(choices.map(identity));
  return (value) => (typeof value === 'string' ? strings.has(value) : identities.has(identity(value)));
}

const RULES: Readonly<Record<string, readonly [Rule, FuncKeywordDefinition['schemaType']]>> = {
  multipleOf: [(step) => (value) => !isNumeric(value) || isMultiple(value, step as Numeric), 'number'],
  maximum: [bound(-1, 'exclusiveMaximum'), 'number'],
  exclusiveMaximum: [bound(-1), ['number', 'boolean']],
  minimum: [bound(1, 'exclusiveMinimum'), 'number'],
  exclusiveMinimum: [bound(1), ['number', 'boolean']],
  const: [(choice) => among([choice]), undefined],
  enum: [(choices) => among(choices as readonly Value[]), 'array'],
  uniqueItems: [
    (wanted) => (value) => !wanted || !isArray(value) || new Set(value.map(identity)).size === value.length,
    'boolean',
  ],
};

/** `rootOf` gives the original of the document being checked, which has no parent to find it through. */
export function exactKeywords(
  originals: Originals,
  rootOf: () => Value,
): (FuncKeywordDefinition & { keyword: string })[] {
  const originalOf = (copy: object): ValueObject => (originals.get(copy) ?? copy) as ValueObject;
  return Object.entries(RULES).map(([keyword, [rule, schemaType]]) => ({
    keyword,
    schemaType,
    errors: false,
    compile(_, schemaCopy) {
      const schema = originalOf(schemaCopy);
      const holds = rule(getField(schema, keyword)!, schema);
      return (value: Value, place) => {
        if (typeof value === 'string') return holds(value);
        return holds(
          place?.parentData === undefined ? rootOf() : originalOf(place.parentData)[place.parentDataProperty]!,
        );
      };
    },
  }));
}
