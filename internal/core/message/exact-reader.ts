/** The slower reader of JSON, which sees the text of each number and says what is wrong with a bad document. */
import { Refusal } from '../base/errors.ts';
import { MAX_DEPTH, numberFromText, setField, tooDeep, type Value } from './value.ts';

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
export const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

export const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y;
/** The usual spellings of numbers, which `JSON.parse` is sure to keep. */
export const PLAIN_NUMBER = /(?:-?[1-9]\d{0,5}\.\d{0,8}[1-9]|-?[1-9]\d{0,14}|-?0\.(?!0000)\d{0,13}[1-9]|0)(?![\d.eE])/;
/** Those that stand for themselves in a string. */
export const CHARACTERS = /[^"\\\0-\x1f]*/y;

// A pattern checks text four times as fast as `JSON.parse` reads it. Each repeat is bounded, since it takes stack. What
// a pattern does not match is read step by step, so it may turn down any text, but must accept none that is wrong.
const SPACE = '[ \\n\\r\\t]*';
export const STRING = String.raw`"${CHARACTERS.source}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${CHARACTERS.source}){0,64}"`;
const KEY = `${STRING}${SPACE}:${SPACE}`;
const SCALAR = `(?:${STRING}|${PLAIN_NUMBER.source}|true|false|null)`;
const runOf = (part: string): string => `(?:${SPACE}${part}${SPACE},){0,64}`;
const listOf = (part: string): string => `${SPACE}(?:${part}${SPACE}(?:,${SPACE}${part}${SPACE}){0,64})?`;
const FLAT = `(?:\\{${listOf(KEY + SCALAR)}\\}|\\[${listOf(SCALAR)}\\]|${SCALAR})`;
const FLAT_ITEMS = new RegExp(runOf(FLAT), 'y');
const FLAT_FIELDS = new RegExp(runOf(KEY + FLAT), 'y');

/** An object with more fields than this is a table in itself, and is quicker to read whole. */
const MOST_OUTLINED_FIELDS = 64;

/** A field of an object. If it is an object or an array, it has been checked, and is given as its text. */
export type OutlinedField = readonly [key: string, value: Value | Checked];

export class Checked {
  constructor(
    readonly text: string,
    private readonly hasNumberText: boolean,
  ) {}

  build(): Value {
    return this.hasNumberText ? new ExactReader(this.text).document() : (JSON.parse(this.text) as Value);
  }
}

export class ExactReader {
  private at = 0;
  /** While it is set, values are checked and passed over, and what is returned for them is incomplete. */
  private isSkimming = false;
  private sawNumberText = false;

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

  /** Checks the whole of a document that is an object, but builds nothing inside it. Undefined if it is anything else. */
  outline(): OutlinedField[] | undefined {
    const fields: OutlinedField[] = [];
    if (!this.skip(OPEN_OBJECT) || this.peek() === CLOSE_OBJECT) return undefined;
    do {
      const key = this.key();
      const first = this.peek();
      const start = this.at;
      this.isSkimming = first === OPEN_OBJECT || first === OPEN_ARRAY;
      this.sawNumberText = false;
      const value = this.value(2);
      fields.push([key, this.isSkimming ? new Checked(this.text.slice(start, this.at), this.sawNumberText) : value]);
    } while (fields.length < MOST_OUTLINED_FIELDS && this.skip(COMMA));
    return this.skip(CLOSE_OBJECT) && Number.isNaN(this.peek()) ? fields : undefined;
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

  /** `pattern` must be able to match nothing. */
  private pass(pattern: RegExp): void {
    pattern.lastIndex = this.at;
    pattern.test(this.text);
    this.at = pattern.lastIndex;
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
    const value = numberFromText(this.text.slice(start, this.at));
    this.sawNumberText ||= typeof value !== 'number';
    return value;
  }

  private string(): string {
    const { text } = this;
    const start = this.at++;
    let escaped = false;
    for (this.pass(CHARACTERS); text.charCodeAt(this.at) !== QUOTE; this.pass(CHARACTERS)) {
      if (text.charCodeAt(this.at) !== BACKSLASH) throw this.unexpected('in string literal');
      escaped = true;
      this.at = Math.min(this.at + 2, text.length);
    }
    const end = this.at++;
    if (!escaped) return text.slice(start + 1, end);
    try {
      return JSON.parse(text.slice(start, end + 1)) as string;
    } catch {
      throw new Refusal('invalid character in string escape code');
    }
  }

  private key(): string {
    if (this.peek() !== QUOTE) throw this.unexpected('looking for beginning of object key string');
    const key = this.string();
    if (!this.skip(COLON)) throw this.unexpected('after object key');
    return key;
  }

  private array(depth: number): Value {
    if (depth > MAX_DEPTH) throw tooDeep();
    const items: Value[] = [];
    this.at++;
    if (this.skip(CLOSE_ARRAY)) return items;
    do {
      if (this.isSkimming && depth < MAX_DEPTH) this.pass(FLAT_ITEMS);
      items.push(this.value(depth + 1));
    } while (this.skip(COMMA));
    if (!this.skip(CLOSE_ARRAY)) throw this.unexpected('after array element');
    return items;
  }

  private object(depth: number): Value {
    if (depth > MAX_DEPTH) throw tooDeep();
    const fields: Record<string, Value> = {};
    this.at++;
    if (this.skip(CLOSE_OBJECT)) return fields;
    do {
      if (this.isSkimming && depth < MAX_DEPTH) this.pass(FLAT_FIELDS);
      setField(fields, this.key(), this.value(depth + 1));
    } while (this.skip(COMMA));
    if (!this.skip(CLOSE_OBJECT)) throw this.unexpected('after object key:value pair');
    return fields;
  }
}
