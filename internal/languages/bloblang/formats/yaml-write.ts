/** YAML in the layout, quoting and order of keys that Bento writes. */
import { isArray, isObject, MAX_DEPTH, tooDeep, type Value } from '../../../core/message/value.ts';
import { toText } from '../values.ts';
import { plainMeaning } from './yaml-read.ts';

const STEP = 4;
const LONGEST_SIMPLE_KEY = 128;

export function formatYaml(value: Value): string {
  return node(value, 0, STEP, 1);
}

/** A value and its line end. The first line starts where it is put; the others of a collection start at `indent`. */
function node(value: Value, indent: number, textIndent: number, depth: number): string {
  if (typeof value === 'string') return stringNode(value, textIndent);
  if (!isBlock(value)) return `${scalarText(value)}\n`;
  if (depth > MAX_DEPTH) throw tooDeep();
  const margin = ' '.repeat(indent);
  const inline = (item: Value, at: number = indent + 2): string => node(item, at, at, depth + 1);
  if (!isObject(value)) return (value as readonly Value[]).map((item) => `- ${inline(item)}`).join(margin);
  const deeper = indent + STEP - (indent % STEP);
  const entries = Object.keys(value)
    .sort(compareKeys)
    .map((key) => {
      const item = value[key]!;
      if (LINE_BREAK.test(key) || key.length > LONGEST_SIMPLE_KEY)
        return `? ${inline(key, deeper)}${margin}:${isBlock(item) ? ' '.repeat(deeper - indent - 1) : ' '}${inline(item, deeper)}`;
      return `${quoted(key)}:${isBlock(item) ? `\n${' '.repeat(deeper)}` : ' '}${inline(item, deeper)}`;
    });
  return entries.join(margin);
}

function isBlock(value: Value): boolean {
  return isArray(value) ? value.length > 0 : isObject(value) && Object.keys(value).length > 0;
}

function scalarText(value: Value): string {
  if (value instanceof Uint8Array) return `!!binary "${Buffer.from(value).toString('base64')}"`;
  if (typeof value !== 'number' || Number.isFinite(value)) return toText(value);
  return Number.isNaN(value) ? '.nan' : value > 0 ? '.inf' : '-.inf';
}

/** The usual case: it starts with a letter, has no punctuation that matters, and is no word that YAML knows. */
const PLAIN_WORDS = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w ./-]*(?<! )$/i;
const LINE_BREAK = /[\n\r\x85\u2028\u2029]/;
const UNPRINTABLE = /[^\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
/** Booleans and base-60 numbers, as YAML 1.1 would read them, and the key that merges. */
const OLD_MEANING =
  /^(?:[yYnN]|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF|<<|[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?)$/;
const LOOKS_LIKE_SYNTAX = /^(?:[ #,[\]{}&*!|>'"%@`]|[-?](?: |$)|---|\.\.\.)|:(?: |$)| #| $/;
const ESCAPES: Readonly<Record<string, string>> = {
  '\0': '0',
  '\x07': 'a',
  '\b': 'b',
  '\t': 't',
  '\n': 'n',
  '\v': 'v',
  '\f': 'f',
  '\r': 'r',
  '\x1b': 'e',
  '"': '"',
  '\\': '\\',
  '\x85': 'N',
  '\u2028': 'L',
  '\u2029': 'P',
};
const ESCAPED = new RegExp(`["\\\\\\t\\n]|${UNPRINTABLE.source}`, 'gu');

function stringNode(text: string, indent: number): string {
  // A block is not read back reliably if it starts with white space, and would hide a space at the end of a line.
  if (!text.includes('\n') || UNPRINTABLE.test(text) || /^[ \t\n]| $/.test(text) || text.includes(' \n'))
    return `${quoted(text)}\n`;
  const ending = text.endsWith('\n\n') ? '+' : text.endsWith('\n') ? '' : '-';
  return `|${ending}\n${text.replace(/^(?=.)/gm, ' '.repeat(indent))}${ending === '-' ? '\n' : ''}`;
}

/** With the least quoting that keeps it a string. */
function quoted(text: string): string {
  if (PLAIN_WORDS.test(text)) return text;
  const needsEscapes = /[\t\n]/.test(text) || UNPRINTABLE.test(text);
  if (needsEscapes || text === '' || plainMeaning(text) !== undefined || OLD_MEANING.test(text))
    return `"${text.replace(ESCAPED, escape)}"`;
  return LOOKS_LIKE_SYNTAX.test(text) ? `'${text.replaceAll("'", "''")}'` : text;
}

function escape(character: string): string {
  const code = character.codePointAt(0)!;
  const [letter, width] = code <= 0xff ? ['x', 2] : code <= 0xffff ? ['u', 4] : ['U', 8];
  return `\\${ESCAPES[character] ?? letter + code.toString(16).toUpperCase().padStart(width, '0')}`;
}

const isLetter = (character: string): boolean => (character >= 'a' && character <= 'z') || /\p{L}/u.test(character);

/** Runs of digits go by their value, so `a2` is before `a10`. Letters come last, except straight after a digit. */
function compareKeys(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left[at] === right[at]) at++;
  if (at === left.length || at === right.length) return left.length - right.length;
  const [leftIsLetter, rightIsLetter] = [isLetter(left[at]!), isLetter(right[at]!)];
  const byCode = left.charCodeAt(at) - right.charCodeAt(at);
  if (leftIsLetter && rightIsLetter) return byCode;
  let start = at;
  while (/\d/.test(left[start - 1] ?? '')) start--;
  if (leftIsLetter || rightIsLetter) return leftIsLetter === start < at ? -1 : 1;
  const [leftRun, rightRun] = [left, right].map((key) => /^\d*/.exec(key.slice(start))![0]) as [string, string];
  return Number(leftRun) - Number(rightRun) || leftRun.length - rightRun.length || byCode;
}
