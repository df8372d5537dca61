/** Numbers read from text as Go's `strconv` reads them, with its words for a failure. */
import { Failure } from './failure.ts';
import { quote } from './quoting.ts';

const DECIMAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const HEXADECIMAL = /^([-+]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([-+]?\d+)$/i;
const INFINITY = /^[-+]?inf(?:inity)?$/i;
const INTEGER = /^([-+]?)(0x(?:_?[\da-f])+|0b(?:_?[01])+|0o?(?:_?[0-7])+|[1-9](?:_?\d)*|0)$/i;

export function unparsable(parser: string, text: string, why: 'invalid syntax' | 'value out of range'): Failure {
  return new Failure(`strconv.${parser}: parsing ${quote(text)}: ${why}`);
}

export function parseFloatText(text: string): number | Failure {
  const value = DECIMAL.test(text) ? Number(text) : parseUnusual(text);
  if (value === undefined) return unparsable('ParseFloat', text, 'invalid syntax');
  return Math.abs(value) === Infinity && !INFINITY.test(text)
    ? unparsable('ParseFloat', text, 'value out of range')
    : value;
}

function parseUnusual(text: string): number | undefined {
  if (INFINITY.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (text.toLowerCase() === 'nan') return NaN;
  const plain = text.replace(/(?<=\d)_(?=\d)/g, '');
  if (DECIMAL.test(plain)) return Number(plain);
  const [, sign, whole, fraction = '', exponent] = HEXADECIMAL.exec(plain) ?? [];
  if (exponent === undefined) return undefined;
  return (sign === '-' ? -1 : 1) * parseInt(whole + fraction, 16) * 2 ** (Number(exponent) - 4 * fraction.length);
}

const LONGEST_INTEGER = 200;

/** With a prefix for its base, where a leading 0 means octal. Undefined if it is no integer. */
export function parseIntegerText(text: string): bigint | undefined {
  const [, sign, digits] = (text.length <= LONGEST_INTEGER && INTEGER.exec(text)) || [];
  if (digits === undefined) return undefined;
  const size = BigInt(digits.replaceAll('_', '').replace(/^0(?=\d)/, '0o'));
  return sign === '-' ? -size : size;
}
