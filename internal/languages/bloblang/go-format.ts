/**
 * Go's `fmt` verbs. A number suits any verb that can show it exactly, where Go would print a complaint for one read from
 * JSON. Other mismatches give Go's complaint, such as `%!d(string=a)`.
 */
import { sortedKeys } from '../../core/message/shape.ts';
import { isArray, isObject, NumberText, type Numeric, type Value } from '../../core/message/value.ts';
import { Timestamp } from '../../core/time/timestamp.ts';
import { quote } from './quoting.ts';
import { floatOf, floatText, integerOf, isNumeric, toBytes, toText, type Result } from './values.ts';

/** Go's name for the type, which Bento shows in a few errors. */
export function goTypeName(value: Result): string {
  if (value === null) return '<nil>';
  if (typeof value === 'symbol') return value.description === 'delete' ? 'value.Delete' : 'value.Nothing';
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (value instanceof NumberText) return 'json.Number';
  if (isNumeric(value)) return integerOf(value) === undefined ? 'float64' : 'int64';
  if (isArray(value)) return '[]interface {}';
  if (value instanceof Uint8Array) return '[]uint8';
  return value instanceof Timestamp ? 'time.Time' : 'map[string]interface {}';
}

/** As `%v`. */
export function goText(value: Result): string {
  return formatValue(typeof value === 'symbol' ? null : value, PLAIN);
}

interface Directive {
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
  readonly verb: string;
}

const PLAIN: Directive = { flags: '', width: 0, precision: undefined, verb: 'v' };
const DIRECTIVE = /%([-+# 0]*)(\*|\d{0,6})(?:\.(\*|\d{0,6}))?(?:\[(\d+)\])?(.?)/gsu;

interface Template {
  readonly start: string;
  readonly parts: readonly (Directive & { stars: string; position: number | undefined; after: string })[];
}

function parseTemplate(text: string): Template {
  const found = [...text.matchAll(DIRECTIVE)];
  const parts = found.map(({ 0: whole, 1: flags, 2: width, 3: precision, 4: position, 5: verb, index }, nth) => ({
    flags: flags!,
    width: Number(width),
    precision: precision === undefined ? undefined : Number(precision),
    stars: (width === '*' ? 'w' : '') + (precision === '*' ? 'p' : ''),
    position: position === undefined ? undefined : Number(position) - 1,
    verb: verb!,
    after: text.slice(index + whole.length, found[nth + 1]?.index),
  }));
  return { start: text.slice(0, found[0]?.index), parts };
}

const MAX_WIDTH = 1e6;

/** Makes a `Sprintf` that remembers its last template, which is nearly always a literal. */
export function formatter(): (template: string, args: readonly Value[]) => string {
  let last = { text: '', parsed: parseTemplate('') };
  return (text, args) => {
    if (text !== last.text) last = { text, parsed: parseTemplate(text) };
    let result = last.parsed.start;
    let next = 0;
    let reordered = false;
    const size = (): number => {
      const given = args[next++];
      return isNumeric(given) && Math.abs(floatOf(given)) <= MAX_WIDTH ? Math.trunc(floatOf(given)) : 0;
    };
    for (let part of last.parsed.parts) {
      if (part.stars.includes('w')) {
        const width = size();
        part = { ...part, width: Math.abs(width), flags: part.flags + (width < 0 ? '-' : '') };
      }
      if (part.stars.includes('p')) part = { ...part, precision: Math.max(size(), 0) };
      const index = part.position ?? next;
      reordered ||= part.position !== undefined;
      if (part.verb === '%') result += '%';
      else if (part.verb === '') result += '%!(NOVERB)';
      else if (args[index] === undefined)
        result += `%!${part.verb}(${part.position === undefined ? 'MISSING' : 'BADINDEX'})`;
      else {
        result += formatValue(args[index], part);
        next = index + 1;
      }
      result += part.after;
    }
    if (reordered || next >= args.length) return result;
    return `${result}%!(EXTRA ${args
      .slice(next)
      .map((extra) => typed(extra, PLAIN))
      .join(', ')})`;
  };
}

function typed(value: Value, directive: Directive): string {
  return value === null ? '<nil>' : `${goTypeName(value)}=${formatValue(value, { ...directive, verb: 'v' })}`;
}

function formatValue(value: Value, directive: Directive): string {
  const { verb } = directive;
  if (verb === 'T') return pad(goTypeName(value), directive);
  const inner = (item: Value): string => (item === null ? '<nil>' : formatValue(item, directive));
  if (isArray(value)) return `[${value.map(inner).join(' ')}]`;
  if (isObject(value))
    return `map[${sortedKeys(Object.keys(value))
      .map((key) => `${inner(key)}:${inner(value[key]!)}`)
      .join(' ')}]`;
  if (value instanceof Uint8Array && !'sqxX'.includes(verb)) return `[${Array.from(value, inner).join(' ')}]`;
  let text: string | undefined;
  if (value === null) text = verb === 'v' ? pad('<nil>', directive) : undefined;
  else if (typeof value === 'boolean') text = verb === 'v' || verb === 't' ? pad(String(value), directive) : undefined;
  else if (isNumeric(value)) text = formatNumber(value, directive);
  else text = formatText(value instanceof Timestamp ? goTime(value) : value, directive);
  return text ?? `%!${verb}(${typed(value, directive)})`;
}

function goTime(time: Timestamp): string {
  const [, day, clock, zone] = /(.*)T([\d:.]+)(.*)/.exec(time.toString())!;
  const offset = zone === 'Z' ? '+0000' : zone!.replace(':', '');
  return `${day} ${clock} ${offset} ${zone === 'Z' ? 'UTC' : offset}`;
}

function formatText(value: string | Uint8Array, directive: Directive): string | undefined {
  const { verb, precision, flags } = directive;
  if (verb === 'x' || verb === 'X') {
    const hex = (flags.includes('#') ? '0x' : '') + toBytes(value).subarray(0, precision).toString('hex');
    return pad(verb === 'X' ? hex.toUpperCase() : hex, directive);
  }
  const text = precision === undefined ? toText(value) : Array.from(toText(value)).slice(0, precision).join('');
  if (verb === 'q' || (verb === 'v' && flags.includes('#'))) return pad(quote(text), directive);
  return verb === 's' || verb === 'v' ? pad(text, directive) : undefined;
}

const RADIXES: Readonly<Record<string, readonly [radix: number, prefix: string]>> = {
  d: [10, ''],
  v: [10, ''],
  b: [2, '0b'],
  o: [8, '0'],
  x: [16, '0x'],
  X: [16, '0x'],
};

function formatNumber(value: Numeric, directive: Directive): string | undefined {
  const { verb, precision, flags } = directive;
  if (verb === 's' || verb === 'q') return formatText(toText(value), directive);
  const number = floatOf(value);
  const exact = integerOf(value);
  if (verb === 'v' && (precision === undefined || value instanceof NumberText)) {
    if (directive.width === 0) return toText(value);
    return signed(toText(value).replace(/^-/, ''), number, { ...directive, flags: flags.replace('+', '') });
  }
  if ('eEfFgG'.includes(verb) || (verb === 'v' && exact === undefined)) {
    if (!Number.isFinite(number)) return pad(floatText(number), directive);
    const digits = floatDigits(Math.abs(number), verb.toLowerCase(), precision);
    return signed(verb === 'E' || verb === 'G' ? digits.toUpperCase() : digits, number, directive);
  }
  const whole = exact ?? (Number.isInteger(number) ? BigInt(number) : undefined);
  if (whole === undefined) return undefined;
  if (verb === 'c') return pad(whole >= 0 && whole <= 0x10ffff ? String.fromCodePoint(number) : '\ufffd', directive);
  if (verb === 'U') return pad(`U+${whole.toString(16).toUpperCase().padStart(4, '0')}`, directive);
  const [radix, prefix] = RADIXES[verb] ?? [];
  if (radix === undefined) return undefined;
  const digits =
    (flags.includes('#') ? prefix : '') + (whole < 0 ? -whole : whole).toString(radix).padStart(precision ?? 0, '0');
  const padding = precision === undefined ? directive : { ...directive, flags: flags.replaceAll('0', '') };
  return signed(verb === 'X' ? digits.toUpperCase() : digits, number, padding);
}

function floatDigits(size: number, verb: string, precision: number | undefined): string {
  if (verb === 'f') return fixed(size, precision ?? 6);
  if (verb === 'e') return exponential(size, precision ?? 6);
  if (precision === undefined) return floatText(size);
  const significant = Math.max(precision, 1);
  const [mantissa, exponent] = exponential(size, significant - 1).split('e') as [string, string];
  const trimmed = (digits: string): string => (digits.includes('.') ? digits.replace(/\.?0*$/, '') : digits);
  if (Number(exponent) < -4 || Number(exponent) >= significant) return `${trimmed(mantissa)}e${exponent}`;
  return trimmed(fixed(size, significant - 1 - Number(exponent)));
}

/** JavaScript's most. Later digits are written as zeros. */
const MAX_DIGITS = 100;

function fixed(size: number, places: number): string {
  if (size >= 1e21) return `${BigInt(size)}${places > 0 ? '.' : ''}${'0'.repeat(places)}`;
  if (places > MAX_DIGITS) return size.toFixed(MAX_DIGITS) + '0'.repeat(places - MAX_DIGITS);
  return toEven(size.toFixed(places), (size * 2 ** (places + 1)) % 2 === 1);
}

function exponential(size: number, places: number): string {
  const [mantissa, exponent] = size.toExponential(Math.min(places, MAX_DIGITS)).split('e') as [string, string];
  const exact = size.toExponential(MAX_DIGITS);
  const halfway = /^50*e/.test(exact.slice(places + 2)) && exact.endsWith(exponent);
  return `${toEven(mantissa, halfway).padEnd(places && places + 2, '0')}e${exponent[0]}${exponent.slice(1).padStart(2, '0')}`;
}

/** JavaScript rounds a number that is exactly halfway up; Go rounds it to the even digit. */
function toEven(digits: string, halfway: boolean): string {
  const last = Number(digits.at(-1));
  return halfway && last % 2 === 1 ? digits.slice(0, -1) + (last - 1) : digits;
}

function signed(digits: string, number: number, directive: Directive): string {
  const { flags, width } = directive;
  const sign = number < 0 || Object.is(number, -0) ? '-' : flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : '';
  if (flags.includes('0') && !flags.includes('-')) return sign + digits.padStart(width - sign.length, '0');
  return pad(sign + digits, directive);
}

function pad(text: string, { flags, width }: Directive): string {
  if (width === 0) return text;
  const length = width + text.length - Array.from(text).length;
  return flags.includes('-') ? text.padEnd(length) : text.padStart(length, flags.includes('0') ? '0' : ' ');
}
