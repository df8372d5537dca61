/** A file's first records, split with one delimiter, and what each of them looks like. */
import { foldName, type Dialect } from './dialect.ts';
import { CsvParser } from './parser.ts';

export const SAMPLE_RECORDS = 100;

export interface Sampled {
  readonly line: number;
  readonly lines: number;
  readonly cells: readonly string[];
  /** The cells that are not empty. */
  readonly filled: readonly string[];
  /** The width without empty cells at the end. */
  readonly reach: number;
  readonly afterBlank: boolean;
  readonly malformed: boolean;
  /** Its last cell is still being written. */
  readonly unfinished: boolean;
}

/** Leaves out blank records and those of `skip_pattern`. */
export function sample(text: string, delimiter: string, fromLine: number, dialect: Dialect, final: boolean): Sampled[] {
  const parser = new CsvParser(text, { delimiter, tidy: dialect.tidy, lazyQuotes: dialect.lazyQuotes });
  const records: Sampled[] = [];
  let line = 1;
  for (; line < fromLine && !parser.done; line++) parser.skipLine();
  for (let afterBlank = false; !parser.done && records.length < SAMPLE_RECORDS; line += parser.lines) {
    parser.read();
    const cells = parser.cells.slice(0, parser.width);
    const filled = cells.filter((cell) => cell !== '');
    const unfinished = parser.open && !final;
    if (parser.start === parser.end || (dialect.tidy && filled.length === 0 && !parser.open)) {
      afterBlank = true;
    } else if (line === dialect.headerRow || !dialect.skips?.(parser.source)) {
      const reach = cells.findLastIndex((cell) => cell !== '') + 1;
      const malformed = parser.problem !== undefined && !unfinished;
      records.push({ line, lines: parser.lines, cells, filled, reach, afterBlank, malformed, unfinished });
      afterBlank = false;
      if (unfinished) break;
    }
  }
  return records;
}

/** A number, a date or a time, in any spelling. */
export function isValue(cell: string): boolean {
  return /^[-+−]?[.,]?\d[-+\d.,:/ 'TZeE]*$/.test(cell);
}

export function hasValues(record: Sampled): boolean {
  return record.filled.some(isValue);
}

const YEAR_OR_DAY = /^(?:(?:19|20)\d\d(?:[-/.]\d\d?){0,2}|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?)$/;

/** Names may be years or days, after a first that is a word, and a few of many may be other numbers. */
export function looksLikeData({ filled, cells }: Sampled): boolean {
  return (
    isValue(cells[0]!) || filled.filter((cell) => isValue(cell) && !YEAR_OR_DAY.test(cell)).length * 3 >= filled.length
  );
}

export function fits(row: Sampled, header: Sampled): boolean {
  return !row.malformed && row.reach <= header.reach && (row.unfinished || row.cells.length >= header.reach);
}

export function namesAnyOf(record: Sampled, names: Iterable<string>): boolean {
  const wanted = new Set([...names].map(foldName));
  return wanted.size > 0 && record.filled.some((cell) => wanted.has(foldName(cell)));
}

const UNIT =
  /^(?:\[.*\]|\(.*\)|(?:°|deg ?)[CFK]?|%(?:RH)?|[kmMh]?(?:Pa|bar|Wh|Hz)|k?m\/[sh]|m[³3]\/h|[km][WVAg]|rpm|ppm|psi)$/;

/** Whether a record under the header describes the columns, as a row of units does, given the rows below it. */
export function looksLikeUnits(record: Sampled, below: readonly Sampled[]): boolean {
  if (record.malformed || record.unfinished || hasValues(record)) return false;
  const rows = below.filter(hasValues).slice(0, 5);
  const words = record.cells.flatMap((cell, column) => (cell === '' ? [] : [{ cell, column }]));
  if (rows.length === 0) return below.length === 0 && words.every(({ cell }) => UNIT.test(cell));
  const overValues = words.filter(({ column }) => rows.every((row) => isValue(row.cells[column] ?? '')));
  if (overValues.length > 0 && words.every(({ cell }) => cell === '-')) return true;
  const named = overValues.filter(({ cell }) => !/^(?:-+|n\/?a|nan|null|none|nil|\?|#.*)$/i.test(cell));
  return named.some(({ cell }) => UNIT.test(cell)) || (named.length > 1 && named.length * 2 > words.length);
}
