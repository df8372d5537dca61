/** Records and cells, as in RFC 4180. A line ends with LF, CRLF or CR. */
import { Refusal } from '../../core/base/errors.ts';
import { rowBuilder } from '../../core/message/row-builder.ts';
import type { Value } from '../../core/message/value.ts';

/** As a delimiter, any run of spaces and tabs. Those at the ends of a line divide nothing. */
export const WHITESPACE = 'whitespace';

/** How a quote is written inside a quoted cell, or `none` if quotes are text like any other. */
export const QUOTINGS = ['double', 'backslash', 'none'] as const;
export type Quoting = (typeof QUOTINGS)[number];

export interface CsvSyntax {
  readonly delimiter: string;
  /** `double` unless it is given. */
  readonly quoting?: Quoting | undefined;
  /** A quote may stand anywhere in a cell, also undoubled in a quoted one. */
  readonly lazyQuotes?: boolean;
  /**
   * Read as a spreadsheet does: spaces around a cell do not count, a quote inside an unquoted cell is text, and a quoted
   * line break is kept as written. Otherwise read as Bento does: spaces count, such a quote is a mistake, and a quoted
   * CRLF becomes LF.
   */
  readonly tidy?: boolean;
}

const TAB = 0x09;
const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const NO_BREAK_SPACE = 0xa0;

/** Steps through the records of a text. Its fields describe the record that was read last. */
export class CsvParser {
  /** Reused for each record, so only the first `width` count. */
  readonly cells: string[] = [];
  width = 0;
  start = 0;
  /** Where the record's line end is. */
  end = 0;
  /** Where the next record starts. */
  next = 0;
  lines = 0;
  /** Why the record is malformed. It then ends with the line on which the cell at fault began. */
  problem: string | undefined;
  /** Whether the text ended inside quotes, so that more text could complete the record. */
  open = false;

  // The next place of each, or the end of the text. Remembering them means that no stretch is searched twice.
  private delimiterAt = -1;
  private quoteAt = -1;
  private lfAt = -1;
  private crAt = -1;
  private readonly isSpaced: boolean;

  constructor(
    readonly text: string,
    private readonly syntax: CsvSyntax,
  ) {
    this.isSpaced = syntax.delimiter === WHITESPACE;
    if (syntax.quoting === 'none') this.quoteAt = text.length;
  }

  get done(): boolean {
    return this.next >= this.text.length;
  }

  /** The record as it was written, without its line end. */
  get source(): string {
    return this.text.slice(this.start, this.end);
  }

  read(): void {
    if (this.isSpaced) return this.readSpaced();
    const { text, cells } = this;
    const { delimiter, tidy } = this.syntax;
    let at = this.begin();
    let { delimiterAt, quoteAt, end: lineEnd } = this;
    let width = 0;
    if (quoteAt < at) quoteAt = this.find('"', at);
    for (;;) {
      if (delimiterAt < at) delimiterAt = text.indexOf(delimiter, at);
      if (delimiterAt < 0) delimiterAt = text.length;
      let end = delimiterAt < lineEnd ? delimiterAt : lineEnd;
      if (quoteAt < end) {
        end = this.readCellWithQuote(width, at, quoteAt, end);
        lineEnd = this.end;
        quoteAt = this.find('"', end);
      } else {
        cells[width] = tidy ? trimmed(text, at, end) : text.slice(at, end);
      }
      width++;
      if (end === lineEnd) break;
      at = end + delimiter.length;
    }
    this.delimiterAt = delimiterAt;
    this.quoteAt = quoteAt;
    this.width = width;
    this.finish();
  }

  /** Takes one line as a record with no cells, whatever quotes it has. */
  skipLine(): void {
    this.begin();
    this.width = 0;
    this.finish();
  }

  private readSpaced(): void {
    const { text, cells } = this;
    let width = 0;
    for (let at = this.begin(); ; width++) {
      while (at < this.end && isPadding(text.charCodeAt(at))) at++;
      if (at === this.end) break;
      const start = at;
      if (text.charCodeAt(at) === QUOTE && this.syntax.quoting !== 'none') {
        at = this.readQuoted(width, start + 1);
      } else {
        while (!this.endsCell(at)) at++;
        cells[width] = text.slice(start, at);
      }
    }
    if (width === 0) cells[width++] = '';
    this.width = width;
    this.finish();
  }

  private begin(): number {
    this.start = this.next;
    this.end = this.lineEndFrom(this.start);
    this.lines = 1;
    this.problem = undefined;
    this.open = false;
    return this.start;
  }

  private finish(): void {
    this.next = Math.min(this.afterLineEnd(), this.text.length);
  }

  private afterLineEnd(): number {
    return this.end + (this.end === this.crAt && this.end + 1 === this.lfAt ? 2 : 1);
  }

  private lineEndFrom(at: number): number {
    if (this.lfAt < at) this.lfAt = this.find('\n', at);
    if (this.crAt < at) this.crAt = this.find('\r', at);
    return this.lfAt < this.crAt ? this.lfAt : this.crAt;
  }

  private find(what: string, from: number): number {
    const at = this.text.indexOf(what, from);
    return at < 0 ? this.text.length : at;
  }

  /** Returns where the cell ends. `plainEnd` is where it would if its quotes were text. */
  private readCellWithQuote(index: number, start: number, quote: number, plainEnd: number): number {
    const { text, cells } = this;
    const { tidy, lazyQuotes } = this.syntax;
    if (this.afterPadding(start) === quote) return this.readQuoted(index, quote + 1);
    if (!tidy && !lazyQuotes) this.problem = 'there is a quote in an unquoted cell; set lazy_quotes to allow that';
    cells[index] = tidy ? trimmed(text, start, plainEnd) : text.slice(start, plainEnd);
    return plainEnd;
  }

  private readQuoted(index: number, start: number): number {
    const { text, cells, syntax } = this;
    // What comes before `rest`, with its doubled quotes undone.
    let cell = '';
    let rest = start;
    const hasEscapes = syntax.quoting === 'backslash';
    for (let quote = text.indexOf('"', start); quote >= 0; quote = text.indexOf('"', quote + 1)) {
      if (hasEscapes && isEscaped(text, quote)) continue;
      if (text.charCodeAt(quote + 1) === QUOTE) {
        cell += text.slice(rest, ++quote);
        rest = quote + 1;
        continue;
      }
      const end = this.isSpaced ? quote + 1 : this.afterPadding(quote + 1);
      if (this.endsCell(end)) {
        cell += text.slice(rest, quote);
        if (this.end < quote && !syntax.tidy) cell = cell.replaceAll('\r\n', '\n');
        for (; this.end < quote; this.lines++) this.end = this.lineEndFrom(this.afterLineEnd());
        cells[index] = hasEscapes ? cell.replace(/\\(["\\])/g, '$1') : cell;
        return end;
      }
      if (syntax.lazyQuotes) continue;
      this.problem = quote > this.end ? 'a quote is never closed' : 'a quoted cell has a quote that is not doubled';
      if (isEscaped(text, quote)) this.problem += '; if a backslash escapes it, set quoting to backslash';
      cells[index] = text.slice(start, this.end);
      return this.end;
    }
    this.open = true;
    if (!syntax.lazyQuotes || this.afterLineEnd() < text.length) this.problem = 'a quote is never closed';
    cells[index] = text.slice(start, this.end);
    return this.end;
  }

  private endsCell(at: number): boolean {
    const code = this.text.charCodeAt(at);
    if (code === LF || code === CR || at === this.text.length) return true;
    return this.isSpaced ? isPadding(code) : this.text.startsWith(this.syntax.delimiter, at);
  }

  private afterPadding(from: number): number {
    const { text, syntax } = this;
    let at = from;
    while (syntax.tidy && isPadding(text.charCodeAt(at)) && !text.startsWith(syntax.delimiter, at)) at++;
    return at;
  }
}

function isPadding(code: number): boolean {
  return code > SPACE ? code === NO_BREAK_SPACE : code === SPACE || code === TAB;
}

function isEscaped(text: string, at: number): boolean {
  let backslashes = 0;
  while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
  return backslashes % 2 === 1;
}

function trimmed(text: string, start: number, end: number): string {
  while (start < end && isPadding(text.charCodeAt(start))) start++;
  while (end > start && isPadding(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

export function isDelimiter(text: string): boolean {
  return /^[^"\r\n\0]$/u.test(text);
}

/** Of two equal names an object could hold only one, so the later gets a number: `v`, `v_2`. */
export function distinctNames(names: readonly string[]): string[] {
  const taken = new Set(names);
  const uses = new Map<string, number>();
  return names.map((name) => {
    let use = (uses.get(name) ?? 0) + 1;
    while (use > 1 && taken.has(`${name}_${use}`)) use++;
    uses.set(name, use);
    return use === 1 ? name : `${name}_${use}`;
  });
}

export interface CsvOptions {
  readonly delimiter?: string;
  readonly lazyQuotes?: boolean;
  /** Whether the first record names the columns, which is the default. If not, each row is an array. */
  readonly header?: boolean;
}

/** The rows of a whole document, read as Bento does. Throws a `Refusal` at the first bad one. */
export function parseCsv(text: string, { delimiter = ',', lazyQuotes, header = true }: CsvOptions = {}): Value[] {
  const parser = new CsvParser(text.replace(/^\uFEFF/, ''), { delimiter, lazyQuotes });
  const records: string[][] = [];
  for (let line = 1; !parser.done; line += parser.lines) {
    parser.read();
    if (parser.start === parser.end) continue;
    const wrongWidth = parser.width !== (records[0]?.length ?? parser.width);
    const problem = parser.problem ?? (wrongWidth ? 'wrong number of fields' : undefined);
    if (problem !== undefined) throw new Refusal(`record on line ${line}: ${problem}`);
    records.push(parser.cells.slice(0, parser.width));
  }
  if (!header || records.length === 0) return records;
  const build = rowBuilder(distinctNames(records[0]!));
  return records.slice(1).map((cells) => build(cells, 0));
}
