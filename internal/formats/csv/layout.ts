/** How one table of a file is laid out. */
import { provesPoint } from './columns.ts';
import { foldName, indexOfName, type Dialect } from './dialect.ts';
import { fits, isUnitLine, namesOf, type Sampled } from './finding/sample.ts';
import type { Section } from './finding/sections.ts';
import { hasValues, isText, isValue, spellKinds, type Kind } from './kinds.ts';
import { isNote, isTotalLabel } from './notes.ts';
import { Unreadable } from './records.ts';

/** Stored with a file's position, so a field may be added but never changed. */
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
  /** A letter for the kind of each column. Without them, the next row shows the kinds. */
  readonly kinds?: string;
  /** How many cells a row needs, if the last is usually absent. */
  readonly least?: number;
};

/** `records` are those that the table was found among. Throws `Unreadable` for a header that will not do. */
export function layoutOf(delimiter: string, table: Section, records: readonly Sampled[], dialect: Dialect): Layout {
  const { header, rows } = table;
  const columns = kindsOf(table, records);
  const learnt = dialect.tidy && rows.length > 0 ? { kinds: spellKinds(columns) } : {};
  if (header === undefined) {
    const width = dialect.expectedWidth ?? (dialect.columns.size || table.width);
    return {
      delimiter,
      names: null,
      width,
      headerLine: 0,
      dataLine: records[0]!.line,
      unitsLine: 0,
      point: false,
      ...learnt,
    };
  }
  // A copy, since a piece of a string keeps all of that string in memory.
  const names = structuredClone(dialect.tidy ? namesOf(header) : header.cells);
  checkHeader(header, names, dialect);
  const stacked = dialect.detectsNotes && dialect.dataRow === undefined ? linesBelowHeader(table, records) : [];
  // One such line is kept as a bad row, since it could be a row after all.
  const last = stacked.length > 1 ? stacked.at(-1)! : header;
  const short = rows.filter(({ cells }) => cells.length === names.length - 1).length;
  return {
    delimiter,
    names,
    width: names.length,
    headerLine: header.line,
    dataLine: Math.max(dialect.dataRow ?? 0, last.line + last.lines),
    unitsLine: stacked.length === 1 ? stacked[0]!.line : 0,
    point: showsPoint(names, rows, dialect),
    ...learnt,
    ...(dialect.tidy && short > 1 && short * 2 >= rows.length ? { least: names.length - 1 } : {}),
  };
}

/** A first column in which `Total` comes again and again may hold any text. */
function kindsOf({ columns }: Section, records: readonly Sampled[]): readonly Kind[] {
  const totals = records.filter(({ cells }) => isTotalLabel(cells[0]!));
  const isName = columns[0] === 'word' && new Set(totals.map(({ cells }) => cells[0])).size < totals.length;
  return isName ? columns.with(0, 'phrase') : columns;
}

/** The lines that describe the columns further, as units do. */
export function linesBelowHeader({ header, columns, rows, width }: Section, records: readonly Sampled[]): Sampled[] {
  const below = records.slice(records.indexOf(header!) + 1);
  const time = columns.indexOf('time');
  const describes = (record: Sampled): boolean => {
    if (!fits(record, width) || record.unfinished) return false;
    if (record.cells[0] === '' && isValue(columns[0]) && !hasValues(record) && isUnitLine(record)) return true;
    if (!columns.some(isValue))
      return rows.length === 1 && isUnitLine(record) && record.cells.some((cell) => /\W/.test(cell));
    if (hasValues(record)) {
      if (
        isText(record.kinds[0]) &&
        record.cells[time] === '' &&
        rows.every((row) => row === record || row.cells[time] !== '')
      )
        return true;
      const clashes = record.kinds.filter(
        (kind, index) => isValue(columns[index]) && kind !== columns[index] && isValue(kind),
      );
      return clashes.length > 2 && clashes.includes('time') && clashes.includes('number');
    }
    return (
      isNote(record, columns) || (columns[0] === 'time' && record.cells[0] === '' && !record.kinds.includes('mark'))
    );
  };
  const end = below.findIndex((record) => !describes(record));
  return end < 0 ? below : below.slice(0, end);
}

function showsPoint(names: readonly string[], rows: readonly Sampled[], { columns }: Dialect): boolean {
  const numbers = [...columns].filter(([, { type }]) => type === 'number').map(([name]) => indexOfName(names, name));
  return rows.some(({ cells }) => numbers.some((index) => provesPoint(cells[index] ?? '')));
}

function checkHeader({ line, malformed }: Sampled, names: readonly string[], dialect: Dialect): void {
  const { expectedNames, expectedWidth = -1, headerRow, tidy } = dialect;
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
