/** The built-ins for strings: conversions, formats and regular expressions. */
import { LRUCache } from 'lru-cache';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { parseJson } from '../../core/message/json-read.ts';
import { isArray, type Value } from '../../core/message/value.ts';
import { Pattern, type Match } from '../../core/regex/pattern.ts';
import { splitText } from './arithmetic.ts';
import { plainAll, type Builtins } from './filter.ts';
import {
  asArray,
  asFloat,
  asText,
  expected,
  fromMessage,
  isNumber,
  itemsOf,
  numberOf,
  toJson,
  toText,
} from './values.ts';

const NUMBER = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;

function scalar(value: Value, quote: (text: string) => string, nothing: string = ''): string {
  if (typeof value === 'string') return quote(value);
  if (value === null) return nothing;
  return typeof value === 'object' ? expected('a string, number, boolean or null', value) : toJson(value);
}

function replacing(replacements: Readonly<Record<string, string>>): (text: string) => string {
  const special = new RegExp(`[${Object.keys(replacements).join('').replace('\\', '\\\\')}]`, 'g');
  return (text) => text.replace(special, (found) => replacements[found]!);
}

const escapeHtml = replacing({ '<': '&lt;', '>': '&gt;', '&': '&amp;', "'": '&apos;', '"': '&quot;' });
const escapeTsv = replacing({ '\t': '\\t', '\r': '\\r', '\n': '\\n', '\\': '\\\\', '\0': '\\0' });
const escapeMarks = replacing({ '!': '%21', "'": '%27', '(': '%28', ')': '%29', '*': '%2A' });
const quoteCsv = (text: string): string => `"${text.replaceAll('"', '""')}"`;
const quoteShell = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

function escapeQuery(text: string): string {
  return escapeMarks(refusing(() => encodeURIComponent(text))).replaceAll('%20', '+');
}

function decodeBase64(value: Value): string {
  const text = toText(value);
  return /^[A-Za-z\d+/]*=*$/.test(text) ? Buffer.from(text, 'base64').toString() : expected('base64', value);
}

/** What Node's own functions throw becomes a failure that `try` can catch. */
function refusing<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Refusal(describeError(error));
  }
}

const patterns = new LRUCache<string, Pattern>({ max: 256 });

function patternOf(source: Value, flags: Value): Pattern {
  const letters = asText(flags ?? '');
  if (/[^gim]/.test(letters)) throw new Refusal(`unsupported regular expression flag: ${JSON.stringify(letters)}`);
  const text = `${letters.includes('i') ? '(?i)' : ''}${letters.includes('m') ? '(?s)' : ''}${asText(source)}`;
  if (!patterns.has(text))
    patterns.set(
      text,
      refusing(() => new Pattern(text)),
    );
  return patterns.get(text)!;
}

function matchesOf(text: string, pattern: Pattern, flags: Value): Match[] {
  const found: Match[] = [];
  if (asText(flags ?? '').includes('g')) pattern.each(text, (match) => found.push(match));
  else found.push(...[pattern.first(text)].filter((match) => match !== null));
  return found;
}

export const TEXT: Builtins = plainAll({
  'tostring/0': toText,
  'tojson/0': toJson,
  'fromjson/0': (value) => fromMessage(parseJson(asText(value))),
  'tonumber/0': (value) =>
    isNumber(value) ? value : NUMBER.test(asText(value)) ? numberOf(asText(value)) : expected('a number', value),
  'utf8bytelength/0': (value) => Buffer.byteLength(asText(value)),
  'explode/0': (value) => Array.from(asText(value), (character) => character.codePointAt(0)!),
  'implode/0': (value) =>
    refusing(() =>
      asArray(value)
        .map((code) => String.fromCodePoint(asFloat(code)))
        .join(''),
    ),
  'ascii_downcase/0': (value) => asText(value).replace(/[A-Z]+/g, (letters) => letters.toLowerCase()),
  'ascii_upcase/0': (value) => asText(value).replace(/[a-z]+/g, (letters) => letters.toUpperCase()),
  'startswith/1': (value, start) => asText(value).startsWith(asText(start)),
  'endswith/1': (value, end) => asText(value).endsWith(asText(end)),
  'ltrimstr/1': (value, start) =>
    asText(value).startsWith(asText(start)) ? asText(value).slice(asText(start).length) : value,
  'rtrimstr/1': (value, end) =>
    asText(value).endsWith(asText(end)) ? asText(value).slice(0, -asText(end).length || undefined) : value,
  'trim/0': (value) => asText(value).trim(),
  'ltrim/0': (value) => asText(value).trimStart(),
  'rtrim/0': (value) => asText(value).trimEnd(),
  'split/1': (value, separator) => splitText(asText(value), asText(separator)),
  'join/1': (value, separator) =>
    itemsOf(value)
      .map((item) => scalar(item, String))
      .join(asText(separator ?? '')),

  '@text/0': toText,
  '@json/0': toJson,
  '@html/0': (value) => escapeHtml(toText(value)),
  '@uri/0': (value) => escapeQuery(toText(value)),
  '@urid/0': (value) => refusing(() => decodeURIComponent(toText(value).replaceAll('+', ' '))),
  '@csv/0': (value) =>
    asArray(value)
      .map((cell) => scalar(cell, quoteCsv))
      .join(','),
  '@tsv/0': (value) =>
    asArray(value)
      .map((cell) => scalar(cell, escapeTsv))
      .join('\t'),
  '@sh/0': (value) => (isArray(value) ? value : [value]).map((word) => scalar(word, quoteShell, 'null')).join(' '),
  '@base64/0': (value) => Buffer.from(toText(value)).toString('base64'),
  '@base64d/0': decodeBase64,

  'test/2': (value, source, flags) => patternOf(source, flags).test(asText(value)),
  '_found/2': (value, source, flags) => briefMatches(asText(value), patternOf(source, flags), flags),
  '_matches/2': (value, source, flags) => describeMatches(asText(value), patternOf(source, flags), flags),
  'split/2': (value, source, flags) => between(asText(value), matchesOf(asText(value), patternOf(source, flags), 'g')),
  '_between/2': (value, source, flags) =>
    between(asText(value), matchesOf(asText(value), patternOf(source, flags), flags)),
});

/** The text before, between and after matches. */
function between(text: string, matches: readonly Match[]): string[] {
  const ends = [0, ...matches.map((match) => match.index + match[0]!.length)];
  return ends.map((end, at) => text.slice(end, matches[at]?.index));
}

/** For the built-ins that need no offsets. */
function briefMatches(text: string, pattern: Pattern, flags: Value): Value[] {
  return matchesOf(text, pattern, flags).map((match) => ({
    text: match.length === 1 ? match[0]! : match.slice(1).map((group) => group ?? null),
    named: Object.fromEntries(
      pattern.names.flatMap((name, group) => (name === '' ? [] : [[name, match[group] ?? null]])),
    ),
  }));
}

/** Offsets and lengths count code points. */
function describeMatches(text: string, pattern: Pattern, flags: Value): Value[] {
  const count = (from: number, to: number): number => Array.from(text.slice(from, to)).length;
  let [counted, offset] = [0, 0];
  return matchesOf(text, pattern, flags).map((match) => {
    offset += count(counted, match.index);
    counted = match.index;
    const starts = pattern.groupStarts(text, match);
    const describe = (string: string | undefined, start: number): Record<string, Value> =>
      string === undefined
        ? { offset: -1, length: 0, string: null }
        : { offset: offset + count(match.index, start), length: Array.from(string).length, string };
    const captures = match
      .slice(1)
      .map((string, at) => ({ ...describe(string, starts[at + 1]!), name: pattern.names[at + 1] || null }));
    return { ...describe(match[0], match.index), captures };
  });
}
