/** Some of a file's records, cut with one delimiter, and what each of them looks like. */
import { KIB } from '../../../core/base/units.ts';
import { foldName, type Dialect } from '../dialect.ts';
import { hasLetter, hasValues, isText, isUnit, kindOf, type Kind, type Shape } from '../kinds.ts';
import { CsvParser, WHITESPACE } from '../parser.ts';

/** A sample of long lines ends sooner, though never with fewer than `FEWEST_LINES`. */
const SAMPLE_LENGTH = 128 * KIB;
const FEWEST_LINES = 40;

export class Sampled implements Shape {
  readonly cells: readonly string[];
  /** The width without empty cells at the end. */
  readonly reach: number;
  readonly lines: number;
  /** Where it starts in the text. */
  readonly start: number;
  readonly malformed: boolean;
  private known: readonly Kind[] | undefined;

  constructor(
    parser: CsvParser,
    readonly line: number,
    public afterBlank: boolean,
    /** Its last cell is still being written. */
    readonly unfinished: boolean,
  ) {
    this.cells = parser.cells.slice(0, parser.width);
    this.reach = this.cells.findLastIndex((cell) => cell !== '') + 1;
    this.lines = parser.lines;
    this.start = parser.start;
    this.malformed = parser.problem !== undefined && !unfinished;
  }

  get kinds(): readonly Kind[] {
    return (this.known ??= this.cells.map(kindOf));
  }
}

/** Where a sample of so many lines from `fromLine` on ends, if the text has that many. Skipped lines do not count. */
export function endOfSample(text: string, fromLine: number, most: number, { skips }: Dialect): number | undefined {
  const parser = new CsvParser(text, { delimiter: ',' });
  for (let line = 1, lines = 0, length = 0; !parser.done; line++) {
    parser.skipLine();
    if (line < fromLine || parser.start === parser.end || skips?.(parser.source)) continue;
    length += parser.next - parser.start;
    if (++lines === most || (lines >= FEWEST_LINES && length > SAMPLE_LENGTH)) return parser.next;
  }
  return undefined;
}

/** Leaves out blank records and those of `skip_pattern`. */
export function* sampled(
  text: string,
  delimiter: string,
  fromLine: number,
  dialect: Dialect,
  final: boolean,
): Generator<Sampled> {
  const { tidy, lazyQuotes, quoting } = dialect;
  const parser = new CsvParser(text, { delimiter, tidy, lazyQuotes, quoting });
  let line = 1;
  for (; line < fromLine && !parser.done; line++) parser.skipLine();
  for (let afterBlank = false; !parser.done; line += parser.lines) {
    parser.read();
    // A comment's mark is no column.
    if (delimiter === WHITESPACE && parser.cells[0] === '#' && parser.width > 1) {
      parser.cells.shift();
      parser.width--;
    }
    const record: Sampled = new Sampled(parser, line, afterBlank, parser.open && !final);
    if (parser.start === parser.end || (tidy && record.reach === 0 && !parser.open)) {
      afterBlank = true;
    } else if (line === dialect.headerRow || !dialect.skips?.(parser.source)) {
      yield record;
      afterBlank = false;
    }
  }
}

/** Where every line has a blank one after it, a blank line sets nothing off. */
export function withTellingBlanks(records: Sampled[]): Sampled[] {
  if (records.length > 2 && records.slice(1).every(({ afterBlank }) => afterBlank)) {
    for (const record of records) record.afterBlank = false;
  }
  return records;
}

export function fits(row: Sampled, width: number, least: number = width): boolean {
  return !row.malformed && row.reach <= width && (row.unfinished || row.cells.length >= least);
}

export function namesOf({ cells, reach }: Sampled): string[] {
  return cells.slice(0, reach).map((name) => name.trim());
}

/** How many of `names` a record has, in any order and letter case. */
export function sharedNames({ cells }: Shape, names: readonly string[]): number {
  if (names.length === 0) return 0;
  const own = new Set(cells.map(foldName));
  return new Set(names.map(foldName).filter((name) => name !== '' && own.has(name))).size;
}

/** Whether a record starts as a header does, or the shorter of the two shares half of its names with the other. */
export function resembles(record: Sampled, names: readonly string[]): boolean {
  const shared = sharedNames(record, names);
  return shared > 0 && (record.cells[0] === names[0] || shared * 2 >= Math.min(record.reach, new Set(names).size));
}

export function isComment({ cells }: Shape): boolean {
  return /^(?:#|\/\/|[%;*] )./.test(cells[0]!);
}

/** Whether it has text and no values, as most headers do. */
export function isWordy(record: Sampled): boolean {
  const hasLetters = (cell: string, index: number): boolean =>
    isText(record.kinds[index]) && (hasLetter(cell) || /[#%$°]/.test(cell));
  return !record.malformed && !record.unfinished && !hasValues(record) && record.cells.some(hasLetters);
}

/** Whether half of what follows its first cell is units. */
export function isUnitLine({ cells }: Shape): boolean {
  const filled = cells.slice(cells.length > 1 ? 1 : 0).filter((cell) => cell !== '' && cell !== '-');
  return filled.length > 0 && filled.filter(isUnit).length * 2 >= filled.length;
}

export function namesTime(cell: string): boolean {
  return /time|date|zeit|datum|heure|fecha|hora|tijd|stamp|epoch|[時时日]|\b(?:ts?|tid|day|utc|when)\b/i.test(cell);
}
