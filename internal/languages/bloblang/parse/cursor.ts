import { MAX_NESTING } from '../limits.ts';
import { unquote } from '../quoting.ts';
import { CompileError } from '../types.ts';

const SPACES = /[ \t]*/y;
const BLANKS = /(?:[ \t\r\n]+|#[^\n]*)*/y;
const LINE_END = /[ \t]*(?:#[^\n]*|\r?\n)/y;
const QUOTED = /"(?:[^"\\\n]|\\.)*"/y;
export const WORD = /\w+/y;

/** A place in the text of a mapping. A line break ends a statement, so white space is skipped only where asked. */
export class MappingCursor {
  at = 0;
  private depth = 0;
  private counted = { at: 0, line: 1 };

  constructor(readonly text: string) {}

  get ended(): boolean {
    return this.at >= this.text.length;
  }

  sees(expected: string | RegExp): boolean {
    if (typeof expected === 'string') return this.text.startsWith(expected, this.at);
    expected.lastIndex = this.at;
    return expected.test(this.text);
  }

  /** Moves past `expected`, a string or a sticky pattern, and returns its text if it is next. */
  take(expected: string | RegExp): string | undefined {
    if (!this.sees(expected)) return undefined;
    const start = this.at;
    this.at = typeof expected === 'string' ? start + expected.length : expected.lastIndex;
    return this.text.slice(start, this.at);
  }

  /** As `take`, but also past line breaks and comments before it. */
  takeAhead(expected: string | RegExp): boolean {
    const start = this.at;
    if (this.skipBlanks().take(expected) !== undefined) return true;
    this.at = start;
    return false;
  }

  expect(token: string, what: string = token): this {
    if (this.take(token) === undefined) throw this.expected(what);
    return this;
  }

  skipSpaces(): this {
    this.take(SPACES);
    return this;
  }

  /** Skips line breaks and comments too. */
  skipBlanks(): this {
    this.take(BLANKS);
    return this;
  }

  takeLineEnd(): boolean {
    return this.take(LINE_END) !== undefined;
  }

  takeQuoted(): string | undefined {
    if (!this.sees('"')) return undefined;
    const start = this.at;
    const literal = this.take(QUOTED);
    if (literal === undefined) throw this.error('this string has no end quote');
    const text = unquote(literal);
    if (text === undefined) throw this.error('this string has an unknown escape; write \\\\ for a backslash', start);
    return text;
  }

  /** A word, or any text in quotes. */
  name(what: string): string {
    const name = this.takeQuoted() ?? this.take(WORD);
    if (name === undefined) throw this.expected(what);
    return name;
  }

  /** Runs `parse`, inside which each `deepen` counts towards the limit of nesting. */
  nested<T>(parse: () => T): T {
    const { depth } = this;
    try {
      this.deepen();
      return parse();
    } finally {
      this.depth = depth;
    }
  }

  deepen(): void {
    if (++this.depth > MAX_NESTING) throw this.error(`the mapping is nested more than ${MAX_NESTING} levels deep`);
  }

  lineAt(at: number): number {
    let { line, at: from } = at >= this.counted.at ? this.counted : { at: 0, line: 1 };
    for (; from < at; from++) if (this.text[from] === '\n') line++;
    this.counted = { at, line };
    return line;
  }

  expected(what: string): CompileError {
    const found = /^(?:\w+|[^\r\n])/u.exec(this.text.slice(this.at, this.at + 40))?.[0];
    const got = found === undefined ? `the end of the ${this.ended ? 'text' : 'line'}` : `'${found}'`;
    return this.error(`expected ${what}, got ${got}`);
  }

  error(problem: string, at: number = this.at): CompileError {
    const before = this.text.slice(0, at).split('\n').at(-1)!;
    const after = /[^\r\n]*/.exec(this.text.slice(at))![0];
    const indent = before.replace(/[^\t]/gu, ' ');
    return new CompileError(problem, this.lineAt(at), indent.length + 1, `${before}${after}\n${indent}^`);
  }

  /** Parses by `first` or else, from the same place, by `second`. If both fail, the one that got further says why. */
  either<T>(first: () => T, second: () => T): T {
    const start = this.at;
    try {
      return first();
    } catch (one) {
      if (!(one instanceof CompileError)) throw one;
      this.at = start;
      try {
        return second();
      } catch (other) {
        if (!(other instanceof CompileError)) throw other;
        throw (other.line - one.line || other.column - one.column) > 0 ? other : one;
      }
    }
  }
}
