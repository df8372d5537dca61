import { float, integer, isArray, isObject, NumberText, type Numeric } from '../../../core/message/value.ts';
import { Failure, wrongType } from '../failure.ts';
import { kind } from '../kinds.ts';
import { parseFloatText, parseIntegerText, unparsable } from '../number-text.ts';
import { defineMethod, optional, param, type MethodDefinition, type MethodFamily } from '../table.ts';
import {
  floatOf,
  integerOf,
  isNumeric,
  MAX_INT64,
  MIN_INT64,
  toBytes,
  toText,
  typeName,
  type Result,
} from '../values.ts';

const target = kind.result;

const BOOLEANS = new Map([
  ...['1', 't', 'T', 'true', 'True', 'TRUE'].map((word) => [word, true] as const),
  ...['0', 'f', 'F', 'false', 'False', 'FALSE'].map((word) => [word, false] as const),
]);

function isText(value: Result): value is string | Uint8Array {
  return typeof value === 'string' || value instanceof Uint8Array;
}

function toFloat(value: Result): Numeric | Failure {
  const number = isText(value) ? parseFloatText(toText(value)) : kind.float.read(value);
  return number instanceof Failure ? number : float(number);
}

function toFloat32(value: Result): Numeric | Failure {
  const wide = toFloat(value);
  if (wide instanceof Failure) return wide;
  const narrow = Math.fround(floatOf(wide));
  if (Number.isFinite(floatOf(wide)) && !Number.isFinite(narrow))
    return unparsable('ParseFloat', toText(value), 'value out of range');
  // The fewest digits that mean this 32-bit float, which is how Go writes one.
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(narrow.toPrecision(digits));
    if (Math.fround(short) === narrow && narrow !== 0) return float(short);
  }
  return float(narrow && Number(narrow.toPrecision(9)));
}

/** A whole number that fits 64 bits, signed or not. */
function toWhole(value: Result, signed: boolean): number | bigint | Failure {
  const [least, most] = signed ? [MIN_INT64, MAX_INT64] : [0n, 2n * MAX_INT64 + 1n];
  const sort = signed ? 'a signed integer' : 'an unsigned integer';
  if (isText(value) || (value instanceof NumberText && /^\d+$/.test(value.text))) {
    const text = toText(value);
    const parser = signed ? 'ParseInt' : 'ParseUint';
    const whole = signed || !/^[-+]/.test(text) ? parseIntegerText(text) : undefined;
    if (whole === undefined) return unparsable(parser, text, 'invalid syntax');
    return whole < least || whole > most ? unparsable(parser, text, 'value out of range') : integer(whole);
  }
  if (!isNumeric(value)) return wrongType(value, 'number');
  const exact = integerOf(value);
  const number = exact ?? floatOf(value);
  const from = exact === undefined ? 'float' : exact > MAX_INT64 ? 'unsigned integer' : 'signed integer';
  if (number < 0 && !signed) return new Failure(`${from} value is negative and cannot be cast as ${sort}`);
  if (Number.isNaN(number)) return new Failure('cannot convert NAN to an integer');
  if (number < least || number > most)
    return new Failure(`${from} value is too ${number < 0 ? 'small' : 'large'} to be cast as ${sort}`);
  if (exact !== undefined) return exact;
  if (Number.isInteger(number)) return integer(BigInt(number));
  const advice = 'if you intend to round the value then call `.round()` explicitly before this cast';
  return new Failure(`float value contains decimals and therefore cannot be cast as ${sort}, ${advice}`);
}

const SHORT_INTEGER = /^[1-9]\d{0,14}$/;

function integerMethod(bits: number, signed: boolean): MethodDefinition {
  const name = `${signed ? '' : 'u'}int${bits}`;
  const sort = `${bits === 8 ? 'an' : 'a'} ${bits}-bit ${signed ? 'signed' : 'unsigned'} integer`;
  const beyond = 2 ** (signed ? bits - 1 : bits);
  return defineMethod({
    name,
    summary: `A whole number, or the text of one, as ${sort}. In text, \`0x\`, \`0b\` and a leading \`0\` set the base.`,
    target,
    bareErrors: true,
    examples: [[`root = [this.a.${name}(), this.b.${name}()]`, '{"a":"0x1F","b":"12"}', '[31,12]']],
    run(value) {
      const plain = typeof value === 'string' && SHORT_INTEGER.test(value) ? Number(value) : value;
      const whole = Number.isSafeInteger(plain) && (plain as number) >= 0 ? (plain as number) : toWhole(value, signed);
      if (whole instanceof Failure || (whole < beyond && whole >= -beyond)) return whole;
      return new Failure(`value is too ${whole < 0 ? 'small' : 'large'} to be cast as ${sort}`);
    },
  });
}

export const coercionMethods: MethodFamily = {
  title: 'Types',
  entries: [
    defineMethod({
      name: 'type',
      summary: 'One of `string`, `bytes`, `number`, `bool`, `timestamp`, `array`, `object` and `null`.',
      target,
      examples: [['root = [this.id.type(), this.note.type()]', '{"id":7}', '["number","null"]']],
      run: typeName,
    }),
    defineMethod({
      name: 'string',
      summary: 'Any value as a string. An array or object becomes JSON.',
      target,
      examples: [['root.id = this.id.string()', '{"id":7}', '{"id":"7"}']],
      run: toText,
    }),
    defineMethod({
      name: 'bytes',
      summary: 'Any value as the bytes of its string.',
      target,
      examples: [['root = this.id.bytes().index(0)', '{"id":"A1"}', '65']],
      run: toBytes,
    }),
    defineMethod({
      name: 'number',
      summary: 'A number, or the text of one, as a float. For an exact integer use `int64`.',
      target,
      params: [optional(param.float('default', 'What to give if the target fails or is not a number.'))],
      rescues: true,
      unbounded: true,
      examples: [['root = [this.a.number(), this.b.number(0)]', '{"a":"2.50","b":""}', '[2.5,0]']],
      run(value, fallback) {
        const number = toFloat(value);
        return fallback !== undefined && number instanceof Failure ? float(fallback) : number;
      },
    }),
    defineMethod({
      name: 'bool',
      summary:
        'A boolean from a number, which is false when zero, or from one of `true`, `t`, `1`, `false`, `f` and `0`.',
      target,
      params: [optional(param.bool('default', 'What to give if the target fails or is not a boolean.'))],
      rescues: true,
      examples: [['root = [this.a.bool(), this.b.bool(false)]', '{"a":"TRUE","b":"maybe"}', '[true,false]']],
      run(value, fallback) {
        const truth = (isText(value) ? BOOLEANS.get(toText(value)) : undefined) ?? kind.bool.read(value);
        return truth instanceof Failure ? (fallback ?? truth) : truth;
      },
    }),
    defineMethod({
      name: 'array',
      summary: 'An array as it is, and anything else inside one.',
      target: kind.any,
      examples: [['root = this.tags.array()', '{"tags":"cold"}', '["cold"]']],
      run: (value) => (isArray(value) ? value : [value]),
    }),
    defineMethod({
      name: 'not_null',
      summary: 'Fails if the target is null, and otherwise gives it.',
      target,
      examples: [['root = this.id.not_null().catch("no id")', '{}', 'no id']],
      run: (value) => value ?? new Failure('value is null'),
    }),
    defineMethod({
      name: 'not_empty',
      summary: 'Fails if a string, array or object is empty, and otherwise gives it.',
      target,
      examples: [['root = this.name.not_empty() | "unnamed"', '{"name":""}', 'unnamed']],
      run(value) {
        const items = isObject(value) ? Object.keys(value) : value;
        if (typeof items !== 'string' && !isArray(items)) return wrongType(value, 'string', 'array', 'object');
        return items.length === 0 ? new Failure(`${typeName(value)} value is empty`) : value;
      },
    }),
    ...[true, false].flatMap((signed) => [8, 16, 32, 64].map((bits) => integerMethod(bits, signed))),
    defineMethod({
      name: 'float32',
      summary: 'A number, or the text of one, rounded to a 32-bit float.',
      target,
      bareErrors: true,
      unbounded: true,
      examples: [['root = this.ratio.float32()', '{"ratio":"0.123456789"}', '0.12345679']],
      run: toFloat32,
    }),
    defineMethod({
      name: 'float64',
      summary: 'A number, or the text of one, as a 64-bit float.',
      target,
      bareErrors: true,
      unbounded: true,
      examples: [['root = this.ratio.float64()', '{"ratio":"1.5e-3"}', '0.0015']],
      run: toFloat,
    }),
  ],
};
