/** Settles a file's delimiter, names and first line of data, once, from its first records. */
import { provesPoint } from './columns.ts';
import { foldName, indexOfName, type Dialect } from './dialect.ts';
import { findHeader, findLoneHeader } from './find-header.ts';
import { isDelimiter } from './parser.ts';
import { Unreadable } from './records.ts';
import {
  fits,
  hasValues,
  isValue,
  looksLikeData,
  looksLikeUnits,
  namesAnyOf,
  sample,
  SAMPLE_RECORDS,
  type Sampled,
} from './sample.ts';

/** Stored with a file's position. */
export type Layout = {
  readonly delimiter: string;
  /** As the header has them, or null if there is none. */
  readonly names: readonly string[] | null;
  readonly width: number;
  /** The header's line, or 0. */
  readonly headerLine: number;
  /** No line before this one is data. */
  readonly dataLine: number;
  /** A line below the header that seems to hold units, or 0. */
  readonly unitsLine: number;
  /** Whether a declared number has shown that the decimal mark is a point. */
  readonly point: boolean;
};

/** `more` if the text has no data yet, and `doubt` if it has but what comes next could show it in another light. */
export type Finding = Layout | 'more' | 'doubt';

export interface Evidence {
  readonly text: string;
  /** Whether the file ends with the text. */
  readonly final: boolean;
  /** Whether to go by the text as it is, rather than wait for more. */
  readonly settled: boolean;
  /** Whether a record that is too long follows the text. */
  readonly cramped: boolean;
  /** The layout of the file that this one replaced. */
  readonly previous: Layout | undefined;
}

const DELIMITERS = [',', ';', '\t', '|'];
/** Campbell Scientific's loggers start with this, and put the names on line 2 and the data on line 5. */
const TOA5 = /^"?TOA5"?,/;

interface Reading {
  readonly delimiter: string;
  readonly header: Sampled;
  readonly rows: readonly Sampled[];
  readonly sure: boolean;
}

/** Throws `Unreadable` where the file is ambiguous. */
export function findLayout(evidence: Evidence, given: Dialect): Finding {
  const { text, final, previous } = evidence;
  const isToa5 = given.headerRow === 'auto' && TOA5.test(text);
  const dialect = isToa5 ? { ...given, headerRow: 2, dataRow: given.dataRow ?? 5 } : given;
  const { headerRow, dataRow } = dialect;
  const declared = dialect.tidy ? declaredDelimiter(text) : undefined;
  const known = dialect.delimiter ?? declared;
  const firstLine = typeof headerRow === 'number' ? headerRow : headerRow === 'none' ? dataRow : undefined;
  const fromLine = firstLine ?? (declared === undefined ? 1 : 2);
  const samples = new Map(
    (known === undefined ? DELIMITERS : [known]).map((mark) => [mark, sample(text, mark, fromLine, dialect, final)]),
  );
  if (headerRow === 'auto' && previous && continues(previous, samples.get(previous.delimiter)?.[0])) {
    return { ...previous, headerLine: 0, dataLine: 1, unitsLine: 0 };
  }

  const readings = [...samples].flatMap(([delimiter, records]) => read(delimiter, records, dialect) ?? []);
  const reading = choose(readings, dialect);
  if (reading === undefined) return 'more';
  const { delimiter, header, rows } = reading;
  if (header.unfinished) return 'doubt';
  if (headerRow === 'none') {
    const width = dialect.expectedWidth ?? (dialect.columns.size || header.cells.length);
    return { delimiter, names: null, width, headerLine: 0, dataLine: header.line, unitsLine: 0, point: false };
  }
  const settled = evidence.settled || rows.length >= SAMPLE_RECORDS / 2;
  const mayBeData = headerRow === 'auto' && looksLikeData(header) && !namesAnyOf(header, dialect.columns.keys());
  if (rows.length === 0 && !evidence.cramped && !(final && mayBeData)) return 'more';
  if ((!reading.sure || mayBeData) && !settled) return 'doubt';
  if (mayBeData) {
    throw new Unreadable(
      `line ${header.line} looks like data, not names; set header_row to none or to the header's line`,
    );
  }
  checkHeader(header, dialect);

  const units = headerRow === 'auto' && dataRow === undefined ? unitRows(rows) : [];
  if (units.length > 1) {
    const lines = `lines ${header.line} to ${units.at(-1)!.line}`;
    throw new Unreadable(`${lines} all look like part of the header; set header_row and data_row`);
  }
  if (units.length > 0 && units.length === rows.length && !final) return 'more';
  // A copy, since a piece of a string keeps all of that string in memory.
  const names = structuredClone(
    dialect.tidy ? header.cells.slice(0, header.reach).map((name) => name.trim()) : header.cells,
  );
  const dataLine = Math.max(dataRow ?? 0, header.line + header.lines);
  const point = showsPoint(names, rows, dialect);
  return {
    delimiter,
    names,
    width: names.length,
    headerLine: header.line,
    dataLine,
    unitsLine: units[0]?.line ?? 0,
    point,
  };
}

/** Excel's `sep=;` on the first line. */
function declaredDelimiter(text: string): string | undefined {
  const mark = /^"?sep=(.)"?\1*[\r\n]/i.exec(text)?.[1];
  return mark !== undefined && isDelimiter(mark) ? mark : undefined;
}

/** A writer whose file is emptied under it goes on without a header. */
function continues({ names, width }: Layout, first: Sampled | undefined): boolean {
  if (names === null || first === undefined || first.line > 1 || first.cells.length < width || first.reach > width) {
    return false;
  }
  return hasValues(first) && (width === 1 || first.filled.length > 1) && !namesAnyOf(first, names);
}

function read(delimiter: string, records: readonly Sampled[], dialect: Dialect): Reading | undefined {
  if (records.length === 0) return undefined;
  const declared = [...dialect.columns.keys(), ...(dialect.expectedNames ?? [])];
  const { index, sure } =
    dialect.headerRow === 'auto'
      ? (findHeader(records, declared) ?? findLoneHeader(records, declared))
      : { index: 0, sure: true };
  return { delimiter, header: records[index]!, rows: records.slice(index + 1), sure };
}

/** What speaks for a delimiter, weightiest first. */
function merits({ header, rows }: Reading, { headerRow, columns }: Dialect): number[] {
  if (header.reach < 2 || header.malformed) return [0, 0, 0, 0, 0, 0];
  const fitting = rows.filter((row) => fits(row, header));
  const fitsNext = Number(fitting.length > 0 && fitting[0] === rows[0]);
  if (headerRow !== 'none')
    return [1, Number(!looksLikeData(header)), fitsNext, -header.line, fitting.length, header.reach];
  const valueShare = header.filled.filter(isValue).length / header.filled.length;
  return [1, Number(header.cells.length === columns.size), fitsNext, fitting.length, valueShare, header.reach];
}

function choose(readings: Reading[], dialect: Dialect): Reading | undefined {
  function compare(left: Reading, right: Reading): number {
    const theirs = merits(right, dialect);
    return merits(left, dialect).reduce((order, merit, index) => order || theirs[index]! - merit, 0);
  }
  const [best, second] = readings.sort(compare);
  if (best === undefined || second === undefined || merits(best, dialect)[0] === 0 || compare(best, second) !== 0)
    return best;
  if (best.rows.length === 0 && dialect.headerRow !== 'none') return undefined;
  const marks = [best, second].map(({ delimiter }) => JSON.stringify(delimiter)).join(' and ');
  throw new Unreadable(`${marks} both divide line ${best.header.line} and the rows below it evenly; set delimiter`);
}

function showsPoint(names: readonly string[], rows: readonly Sampled[], { columns }: Dialect): boolean {
  const numbers = [...columns].filter(([, { type }]) => type === 'number').map(([name]) => indexOfName(names, name));
  return rows.some(({ cells }) => numbers.some((index) => provesPoint(cells[index] ?? '')));
}

function unitRows(rows: readonly Sampled[]): readonly Sampled[] {
  const words = rows.findIndex(hasValues);
  const above = words < 0 ? rows : rows.slice(0, words);
  const below = rows.slice(above.length);
  return above.length <= 3 && above.some((row) => looksLikeUnits(row, below)) ? above : [];
}

function checkHeader({ cells, line, malformed, reach }: Sampled, dialect: Dialect): void {
  const { expectedNames, expectedWidth = -1, headerRow, tidy } = dialect;
  const names = tidy ? cells.slice(0, reach) : cells;
  if (typeof headerRow === 'number' && line !== headerRow) {
    throw new Unreadable(`line ${headerRow} is blank; header_row counts every line, blank ones too`);
  }
  if (malformed) throw new Unreadable(`the header on line ${line} has a stray quote; check delimiter and lazy_quotes`);
  if (names.some((name) => name.includes('\0'))) {
    throw new Unreadable(`the header on line ${line} has NUL bytes; if the file is UTF-16, set encoding`);
  }
  if (expectedWidth > 0 && names.length !== expectedWidth) {
    throw new Unreadable(`the header has ${names.length} names, and expected_number_of_fields is ${expectedWidth}`);
  }
  const spelt = (list: readonly string[]): string => JSON.stringify(tidy ? list.map(foldName) : list);
  if (expectedNames !== undefined && spelt(names) !== spelt(expectedNames)) {
    throw new Unreadable(`the header ${JSON.stringify(names).slice(0, 500)} does not match expected_headers`);
  }
}
