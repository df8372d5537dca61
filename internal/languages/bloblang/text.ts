/** Operations on text, with Go's results where JavaScript's differ. */
import { isUtf8 } from 'node:buffer';
import { MAX_TEXT, tooLong } from '../../core/message/value.ts';

/** Applies an edit to a string, or to bytes. Bytes that are not UTF-8 are edited as one character each. */
export function editText(
  target: string | Buffer,
  edit: (text: string, ...args: string[]) => string,
  ...args: string[]
): string | Buffer {
  if (typeof target === 'string') return edit(target, ...args);
  const encoding = isUtf8(target) ? 'utf8' : 'latin1';
  return Buffer.from(
    edit(target.toString(encoding), ...args.map((arg) => Buffer.from(arg).toString(encoding))),
    encoding,
  );
}

/** Go changes case one character for one, so `ß` stays as it is and a final `Σ` is like any other. */
export function upperCase(text: string): string {
  const upper = text.toUpperCase();
  if (upper.length === text.length) return upper;
  return text.replace(/./gsu, (letter) =>
    letter.toUpperCase().length === letter.length ? letter.toUpperCase() : letter,
  );
}

export function lowerCase(text: string): string {
  return text.replace(/[İΣ]/g, (letter) => (letter === 'İ' ? 'i' : 'σ')).toLowerCase();
}

const WORD = /\p{Cased}(?:[\p{Cased}\p{M}\p{N}_]|['.:·’](?!['.:·’]))*/gu;

export function titleCase(text: string): string {
  let result = '';
  let copied = 0;
  for (let found = WORD.exec(text); found !== null; found = WORD.exec(text)) {
    result += text.slice(copied, found.index) + titleWord(found[0]);
    copied = WORD.lastIndex;
  }
  return result + text.slice(copied);
}

function titleWord(word: string): string {
  if (word.charCodeAt(0) < 0x80) return String.fromCharCode(word.charCodeAt(0) & ~0x20) + word.toLowerCase().slice(1);
  // A letter outside ASCII may change its length with its case, as `ß` does.
  const [first] = word;
  const [initial, ...others] = first!.toUpperCase();
  return initial + others.join('').toLowerCase() + word.toLowerCase().slice(first!.toLowerCase().length);
}

/** Unlike JavaScript's, this has U+0085 and lacks U+FEFF. */
export const WHITE_SPACE =
  ' \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000';

export function trim(text: string, cutset: string): string {
  let start = 0;
  let end = text.length;
  for (let width; start < end; start += width) {
    width = text.codePointAt(start)! > 0xffff ? 2 : 1;
    if (!cutset.includes(text.slice(start, start + width))) break;
  }
  for (let width; start < end; end -= width) {
    width = end > 1 && text.codePointAt(end - 2)! > 0xffff ? 2 : 1;
    if (!cutset.includes(text.slice(end - width, end))) break;
  }
  return text.slice(start, end);
}

/** An empty separator stands between every two characters. */
export function splitText(text: string, separator: string): string[] {
  if (separator === '') return Array.from(text);
  // On short text this takes half the time of `split`, which calls into V8's runtime.
  const pieces: string[] = [];
  let start = 0;
  for (let end; (end = text.indexOf(separator, start)) >= 0; start = end + separator.length)
    pieces.push(text.slice(start, end));
  pieces.push(text.slice(start));
  return pieces;
}

export function replaceAll(text: string, old: string, replacement: string): string {
  let found = text.indexOf(old);
  if (found < 0) return text;
  if (old === '') {
    if (text.length * replacement.length > MAX_TEXT) throw tooLong();
    return ['', ...Array.from(text), ''].join(replacement);
  }
  let result = '';
  let copied = 0;
  for (; found >= 0; found = text.indexOf(old, copied)) {
    result += text.slice(copied, found) + replacement;
    if (result.length > MAX_TEXT) throw tooLong();
    copied = found + old.length;
  }
  return result + text.slice(copied);
}
