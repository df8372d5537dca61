/** String literals as Go writes and reads them. */

const LETTER_ESCAPES: Readonly<Record<string, string>> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  '\\': '\\',
  '"': '"',
  "'": "'",
};
const ESCAPE_LETTERS = new Map(Object.entries(LETTER_ESCAPES).map(([letter, character]) => [character, letter]));
const UNPRINTABLE = /["\\]|[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/gu;

export function quote(text: string): string {
  return `"${text.replace(UNPRINTABLE, escape)}"`;
}

function escape(character: string): string {
  const code = character.codePointAt(0)!;
  const [letter, width] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
  return `\\${ESCAPE_LETTERS.get(character) ?? letter + code.toString(16).padStart(width, '0')}`;
}

/** A run of escaped bytes, which together may spell one character; any other escape; or what must not appear bare. */
const SPECIAL = /((?:\\x[\da-fA-F]{2}|\\[0-3][0-7]{2})+)|\\(u[\da-fA-F]{4}|U[\da-fA-F]{8}|.?)|["'\n]/gs;

/** The text of a literal in double quotes, single quotes or backticks. Undefined if it is not one. */
export function unquote(literal: string): string | undefined {
  const mark = literal[0];
  if (literal.length < 2 || !literal.endsWith(mark!)) return undefined;
  const body = literal.slice(1, -1);
  if (mark === '`') return body.includes('`') ? undefined : body.replaceAll('\r', '');
  if (mark !== '"' && mark !== "'") return undefined;
  let valid = true;
  const text = body.replace(SPECIAL, (found, bytes?: string, escaped?: string) => {
    let meaning: string | undefined;
    if (bytes !== undefined) meaning = decodeBytes(bytes);
    else if (escaped !== undefined) meaning = decodeEscape(escaped, mark);
    else if (found !== mark && found !== '\n') meaning = found;
    valid &&= meaning !== undefined;
    return meaning ?? '';
  });
  return valid && (mark === '"' || Array.from(text).length <= 1) ? text : undefined;
}

function decodeBytes(escapes: string): string {
  const codes = escapes.split('\\').slice(1);
  return Buffer.from(
    codes.map((code) => (code[0] === 'x' ? parseInt(code.slice(1), 16) : parseInt(code, 8))),
  ).toString();
}

function decodeEscape(escaped: string, mark: string): string | undefined {
  if (escaped.length <= 1) return `"'`.includes(escaped) && escaped !== mark ? undefined : LETTER_ESCAPES[escaped];
  const code = parseInt(escaped.slice(1), 16);
  return code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? undefined : String.fromCodePoint(code);
}
