/** Reads JSON as Bento does: one document, with every number exact. */
import { Refusal } from '../base/errors.ts';
import { isArray, isObject, MAX_DEPTH, NumberText, setField, type Value, type ValueObject } from './value.ts';

/**
 * Finds each number that `JSON.parse` may spoil. A match inside a string only costs time. Looking back from where a number
 * ends takes half as long as looking on from everywhere that one might begin.
 */
const DELICATE_NUMBER =
  /\d[\s,}\]](?<=[:,[\s](-0|-?(?:\d+\.\d*0|\d[\d.]*[eE][-+]?\d+|\d[\d.]{15,}|\d{7,}\.\d+|0\.0000\d+)).)/gs;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y;

export function parseJson(text: string): Value {
  const first = text.charCodeAt(0);
  if ((first !== OPEN_OBJECT && first !== OPEN_ARRAY) || hasDelicateNumber(text))
    return new ExactReader(text).document();
  let value: Value;
  try {
    value = JSON.parse(text) as Value;
  } catch {
    // Read it again for a message in Bento's words, which does not quote the payload as V8's does.
    return new ExactReader(text).document();
  }
  if (text.length > 2 * MAX_DEPTH) checkDepth(value, 1);
  return value;
}

/** Reads any number of documents, one after another. */
export function parseJsonDocuments(text: string): Iterable<Value> {
  return new ExactReader(text).documents();
}

/** The value of a JSON number, given its text. */
export function numberFromText(text: string): number | NumberText {
  const value = Number(text);
  return isPlainNumber(value) && String(value) === text ? value : new NumberText(text);
}

/** Outside this range Bento spells a computed float with an exponent, but a copied one as it was written. */
export function isPlainNumber(value: number): boolean {
  const size = Math.abs(value);
  return Number.isSafeInteger(value) || (size >= 1e-4 && size < 1e6);
}

function hasDelicateNumber(text: string): boolean {
  DELICATE_NUMBER.lastIndex = 0;
  for (let match = DELICATE_NUMBER.exec(text); match !== null; match = DELICATE_NUMBER.exec(text)) {
    if (typeof numberFromText(match[1]!) !== 'number') return true;
  }
  return false;
}

function checkDepth(value: Value, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DEPTH) throw tooDeep();
  if (isArray(value)) for (const item of value) checkDepth(item, depth + 1);
  else for (const key in value as ValueObject) checkDepth((value as ValueObject)[key]!, depth + 1);
}

/** Whether the value would be the same after being written as JSON and read again. */
export function survivesJson(value: Value, depth: number = 1): boolean {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return true;
  if (typeof value === 'number') return isPlainNumber(value);
  if (depth > MAX_DEPTH) return false;
  if (isObject(value)) {
    for (const key in value) if (!survivesJson(value[key]!, depth + 1)) return false;
    return true;
  }
  return isArray(value) ? value.every((item) => survivesJson(item, depth + 1)) : value instanceof NumberText;
}

export function tooDeep(): Refusal {
  return new Refusal(`the document is nested more than ${MAX_DEPTH} levels deep`);
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** The slower reader, which sees the text of each number and says what is wrong with a bad document. */
class ExactReader {
  private at = 0;

  constructor(private readonly text: string) {}

  document(): Value {
    if (Number.isNaN(this.peek())) throw new Refusal('EOF');
    const value = this.value(1);
    if (Number.isNaN(this.peek())) return value;
    this.value(1);
    throw new Refusal('message contains multiple valid documents');
  }

  *documents(): Generator<Value> {
    while (!Number.isNaN(this.peek())) yield this.value(1);
  }

  /** The next character that is not white space, or NaN at the end. */
  private peek(): number {
    let code = this.text.charCodeAt(this.at);
    while (code === 0x20 || code === 0x0a || code === 0x0d || code === 0x09) code = this.text.charCodeAt(++this.at);
    return code;
  }

  private skip(code: number): boolean {
    if (this.peek() !== code) return false;
    this.at++;
    return true;
  }

  private unexpected(where: string): Refusal {
    const found = this.text[this.at];
    if (found === undefined) return new Refusal('unexpected EOF');
    const shown = found === '"' ? found : found === "'" ? "\\'" : JSON.stringify(found).slice(1, -1);
    return new Refusal(`invalid character '${shown}' ${where}`);
  }

  private value(depth: number): Value {
    switch (this.peek()) {
      case QUOTE:
        return this.string();
      case OPEN_OBJECT:
        return this.object(depth);
      case OPEN_ARRAY:
        return this.array(depth);
      case 0x74:
        return this.literal('true', true);
      case 0x66:
        return this.literal('false', false);
      case 0x6e:
        return this.literal('null', null);
      default:
        return this.number();
    }
  }

  private literal(word: string, value: Value): Value {
    for (const letter of word) {
      if (this.text[this.at] !== letter) throw this.unexpected(`in literal ${word} (expecting '${letter}')`);
      this.at++;
    }
    return value;
  }

  private number(): Value {
    const start = (NUMBER.lastIndex = this.at);
    if (!NUMBER.test(this.text)) throw this.unexpected('looking for beginning of value');
    this.at = NUMBER.lastIndex;
    return numberFromText(this.text.slice(start, this.at));
  }

  private string(): string {
    const { text } = this;
    const start = this.at;
    let end = start + 1;
    let escaped = false;
    for (let code = text.charCodeAt(end); code !== QUOTE; code = text.charCodeAt(++end)) {
      if (code === BACKSLASH) {
        escaped = true;
        end++;
      } else if (!(code >= 0x20)) {
        this.at = end;
        throw this.unexpected('in string literal');
      }
    }
    this.at = end + 1;
    if (!escaped) return text.slice(start + 1, end);
    try {
      return JSON.parse(text.slice(start, end + 1)) as string;
    } catch {
      throw new Refusal('invalid character in string escape code');
    }
  }

  private array(depth: number): Value {
    if (depth > MAX_DEPTH) throw tooDeep();
    const items: Value[] = [];
    this.at++;
    if (this.skip(CLOSE_ARRAY)) return items;
    do items.push(this.value(depth + 1));
    while (this.skip(COMMA));
    if (!this.skip(CLOSE_ARRAY)) throw this.unexpected('after array element');
    return items;
  }

  private object(depth: number): Value {
    if (depth > MAX_DEPTH) throw tooDeep();
    const fields: Record<string, Value> = {};
    this.at++;
    if (this.skip(CLOSE_OBJECT)) return fields;
    do {
      if (this.peek() !== QUOTE) throw this.unexpected('looking for beginning of object key string');
      const key = this.string();
      if (!this.skip(COLON)) throw this.unexpected('after object key');
      setField(fields, key, this.value(depth + 1));
    } while (this.skip(COMMA));
    if (!this.skip(CLOSE_OBJECT)) throw this.unexpected('after object key:value pair');
    return fields;
  }
}
