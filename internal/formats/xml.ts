/**
 * XML as a value, in Bento's shape: an element is a key, repeated elements are an array, an attribute is `-name`, and text
 * beside attributes or children is `#text`. Namespace prefixes are dropped.
 *
 * Bento forgives unquoted attributes, bare ampersands and missing end tags, which conforming parsers refuse, so this is a
 * reader of our own. It never expands or fetches an entity that a document declares.
 */
import { asBuffer } from '../core/base/bytes.ts';
import { Refusal } from '../core/base/errors.ts';
import {
  float,
  getField,
  MAX_DEPTH,
  NumberText,
  setField,
  tooDeep,
  type Value,
  type ValueObject,
} from '../core/message/value.ts';

/** The first document in `source`. With `cast`, text that spells a number or a boolean becomes one. Throws a `Refusal`. */
export function parseXml(source: string | Uint8Array, cast: boolean): ValueObject {
  const document = new XmlReader(decoded(source), cast).nextDocument();
  if (document === undefined) throw new Refusal('EOF');
  return document;
}

/** As `parseXml`, for any number of documents one after another. */
export function parseXmlDocuments(source: string | Uint8Array, cast: boolean): ValueObject[] {
  const reader = new XmlReader(decoded(source), cast);
  const documents: ValueObject[] = [];
  for (let next = reader.nextDocument(); next !== undefined; next = reader.nextDocument()) documents.push(next);
  return documents;
}

const DECLARED_ENCODING = /^\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-8)([^"']+)/i;
const UTF8 = new TextDecoder('utf-8', { fatal: true });

function decoded(source: string | Uint8Array): string {
  if (typeof source === 'string') return source;
  const encoding = DECLARED_ENCODING.exec(asBuffer(source).toString('latin1', 0, 200))?.[1];
  try {
    return (encoding === undefined ? UTF8 : new TextDecoder(encoding, { fatal: true })).decode(source);
  } catch {
    throw new Refusal(`the XML cannot be read as ${encoding ?? 'UTF-8'}`);
  }
}

const BOOLEANS: ReadonlyMap<string, boolean> = new Map([
  ...['t', 'T', 'true', 'True', 'TRUE'].map((word) => [word, true] as const),
  ...['f', 'F', 'false', 'False', 'FALSE'].map((word) => [word, false] as const),
]);
const DECIMAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const LONG_DECIMAL = /^(-?)\+?0*(?=[\d.]{16})((?:0|[1-9]\d*)(?:\.\d+)?)$/;

function castText(text: string): Value {
  if (!DECIMAL.test(text)) return text.length > 5 ? text : (BOOLEANS.get(text) ?? text);
  const value = Number(text);
  if (!Number.isFinite(value)) return text;
  // A float would round a long number, such as a 64-bit id.
  const exact = text.length > 15 ? LONG_DECIMAL.exec(text)?.slice(1).join('') : undefined;
  if (exact === undefined || withoutTrailingZeros(exact) === String(value)) return float(value);
  return new NumberText(exact);
}

function withoutTrailingZeros(decimal: string): string {
  let end = decimal.length;
  if (decimal.includes('.')) while (decimal[end - 1] === '0') end--;
  return decimal.slice(0, decimal[end - 1] === '.' ? end - 1 : end);
}

interface Element {
  readonly name: string;
  fields: Record<string, Value> | undefined;
  /** What came before the latest child. */
  earlierText: string;
  text: string;
}

const NAME = /[A-Za-z_:\u00c0-\ufffd][-\w.:\u00b7\u00c0-\ufffd]*/y;
const UNQUOTED_VALUE = /[-\w.:]*/y;
/** A piece of a `<!DOCTYPE …>` that may open or close a bracket, or hide one. */
const DECLARATION_PIECE = /<!--|["'<>]/g;
export const ILLEGAL_CHARACTER = /[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/;
const REFERENCE = /&(?:(lt|gt|amp|apos|quot)|#(\d+)|#x([\da-fA-F]+));/g;
const ENTITIES: Readonly<Record<string, string>> = { lt: '<', gt: '>', amp: '&', apos: "'", quot: '"' };

export function isXmlName(text: string): boolean {
  NAME.lastIndex = 0;
  return NAME.test(text) && NAME.lastIndex === text.length;
}

const isSpace = (code: number): boolean => code === 0x20 || code === 0x0a || code === 0x09 || code === 0x0d;

function trimmed(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isSpace(text.charCodeAt(start))) start++;
  while (end > start && isSpace(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

function withoutPrefix(name: string): string {
  const colon = name.indexOf(':');
  return colon > 0 && colon < name.length - 1 ? name.slice(colon + 1) : name;
}

/** Pieces of text with children between them are joined by a space. */
function textOf({ earlierText, text }: Element): string {
  const latest = trimmed(text);
  return earlierText === '' || latest === '' ? earlierText + latest : `${earlierText} ${latest}`;
}

function addField(element: Element, key: string, value: Value): void {
  const fields = (element.fields ??= {});
  const earlier = getField(fields, key);
  if (Array.isArray(earlier)) earlier.push(value);
  else setField(fields, key, earlier === undefined ? value : [earlier, value]);
}

class XmlReader {
  private at = 0;
  private readonly text: string;

  constructor(
    text: string,
    private readonly cast: boolean,
  ) {
    this.text = text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
  }

  nextDocument(): ValueObject | undefined {
    const { text } = this;
    const top: Element = { name: '', fields: undefined, earlierText: '', text: '' };
    const open = [top];
    while (top.fields === undefined) {
      const tag = text.indexOf('<', this.at);
      if (tag < 0) return open.length === 1 ? undefined : this.fail('unexpected EOF', text.length);
      const current = open.at(-1)!;
      if (tag > this.at && current !== top) current.text += this.characters(tag);
      this.at = tag + 1;
      if (this.skip('/')) this.endTag(open);
      else if (this.skip('?')) this.upTo('?>');
      else if (!this.skip('!')) this.startTag(open);
      else if (this.skip('--')) this.upTo('-->');
      else if (this.skip('[CDATA[')) current.text += this.upTo(']]>');
      else this.declaration();
    }
    return top.fields;
  }

  private startTag(open: Element[]): void {
    // Each element may add an array as well as an object.
    if (open.length > MAX_DEPTH / 2) throw tooDeep();
    const parent = open.at(-1)!;
    if (parent.text !== '') [parent.earlierText, parent.text] = [textOf(parent), ''];
    const element: Element = { name: this.name('element name after <'), fields: undefined, earlierText: '', text: '' };
    open.push(element);
    for (this.skipSpace(); !this.skip('>'); this.skipSpace()) {
      if (this.skip('/>')) return this.close(open);
      const name = this.name('attribute name in element');
      this.skipSpace();
      addField(element, `-${name}`, this.scalar(this.skip('=') ? this.attributeValue() : name));
    }
  }

  private attributeValue(): string {
    this.skipSpace();
    const quote = this.text[this.at];
    if (quote !== '"' && quote !== "'") return this.take(UNQUOTED_VALUE)!;
    const end = this.text.indexOf(quote, ++this.at);
    if (end < 0) this.fail('unexpected EOF', this.text.length);
    if (this.text.lastIndexOf('<', end) >= this.at) this.fail('unescaped < inside quoted string');
    const value = this.characters(end);
    this.at = end + 1;
    return value;
  }

  /** An end tag also closes any elements inside it that were left open. */
  private endTag(open: Element[]): void {
    const name = this.name('element name after </');
    this.skipSpace();
    if (!this.skip('>')) this.fail(`invalid characters between </${name} and >`);
    while (open.length > 2 && open.at(-1)!.name !== name) this.close(open);
    // Were a stray end tag to close the document, what follows it would be lost in silence.
    if (open.at(-1)!.name !== name) this.fail(`unexpected end element </${name}>`);
    this.close(open);
  }

  private close(open: Element[]): void {
    const element = open.pop()!;
    const text = textOf(element);
    if (element.fields !== undefined && text !== '') element.fields['#text'] = this.scalar(text);
    addField(open.at(-1)!, element.name, element.fields ?? this.scalar(text));
  }

  private declaration(): void {
    for (let depth = 1; depth > 0;) {
      DECLARATION_PIECE.lastIndex = this.at;
      const piece = DECLARATION_PIECE.exec(this.text)?.[0] ?? this.fail('unexpected EOF', this.text.length);
      this.at = DECLARATION_PIECE.lastIndex;
      if (piece === '<') depth++;
      else if (piece === '>') depth--;
      else this.upTo(piece === '<!--' ? '-->' : piece);
    }
  }

  private scalar(text: string): Value {
    return this.cast ? castText(text) : text;
  }

  /** The text from here to `end`, with its references resolved. */
  private characters(end: number): string {
    let text = this.text.slice(this.at, end);
    if (text.includes('&')) {
      text = text.replace(REFERENCE, (whole, name?: string, decimal?: string, hex?: string) => {
        if (name !== undefined) return ENTITIES[name]!;
        const code = decimal === undefined ? parseInt(hex!, 16) : Number(decimal);
        return code > 0x10ffff ? whole : code >= 0xd800 && code < 0xe000 ? '\ufffd' : String.fromCodePoint(code);
      });
    }
    const illegal = ILLEGAL_CHARACTER.exec(text)?.[0].charCodeAt(0);
    if (illegal === undefined) return text;
    return this.fail(`illegal character code U+${illegal.toString(16).toUpperCase().padStart(4, '0')}`);
  }

  private name(what: string): string {
    return withoutPrefix(this.take(NAME) ?? this.fail(`expected ${what}`));
  }

  private take(pattern: RegExp): string | undefined {
    const start = (pattern.lastIndex = this.at);
    return pattern.test(this.text) ? this.text.slice(start, (this.at = pattern.lastIndex)) : undefined;
  }

  /** Moves past `closer`, and gives what came before it. */
  private upTo(closer: string): string {
    const start = this.at;
    const end = this.text.indexOf(closer, start);
    if (end < 0) this.fail('unexpected EOF', this.text.length);
    this.at = end + closer.length;
    return this.text.slice(start, end);
  }

  private skip(expected: string): boolean {
    if (!this.text.startsWith(expected, this.at)) return false;
    this.at += expected.length;
    return true;
  }

  private skipSpace(): void {
    while (isSpace(this.text.charCodeAt(this.at))) this.at++;
  }

  private fail(problem: string, at: number = this.at): never {
    const line = this.text.slice(0, at).split('\n').length;
    throw new Refusal(`XML syntax error on line ${line}: ${at < this.text.length ? problem : 'unexpected EOF'}`);
  }
}
