/** What a sample comes to under one delimiter: where its first table starts, and how much that explains. */
import type { Dialect } from '../dialect.ts';
import { hasValues, isStatus, isValue } from '../kinds.ts';
import { isNote } from '../notes.ts';
import { searchOf } from './heading.ts';
import { fits, isUnitLine, isWordy, namesOf, resembles, sharedNames, type Sampled } from './sample.ts';
import { isKeyed, isPairs, section, sectionsOf, type Section } from './sections.ts';
import { textTable, wordColumn, wordTable } from './words.ts';

export interface Reading {
  readonly delimiter: string;
  readonly records: readonly Sampled[];
  /** The first table. With a `rival`, another line could as well be where it starts. */
  readonly table: Section;
  /** That of the heaviest table. */
  readonly weight: number;
}

/** One table must outweigh another by this much for that to be its preamble. */
const CLEAR_LEAD = 3;
/** Keys and values that go on for so many lines, all alike, may be a table. */
const LONG_LIST = 30;

export function readingOf(delimiter: string, records: readonly Sampled[], dialect: Dialect): Reading | undefined {
  if (records.length === 0) return undefined;
  const found = dialect.headerRow === 'auto' ? search(delimiter, records, dialect) : given(delimiter, records, dialect);
  return found && { delimiter, records, ...found };
}

type Found = Pick<Reading, 'table' | 'weight'>;

/** The config says where the table starts. */
function given(delimiter: string, records: readonly Sampled[], dialect: Dialect): Found {
  const first = records[0]!;
  const header = dialect.headerRow === 'none' ? undefined : first;
  const width = header && dialect.tidy ? first.reach : first.cells.length;
  const least = header ? Math.max(2, width - searchOf(records, [], delimiter, dialect).absent) : width;
  const isBelow = ({ line }: Sampled): boolean => line !== header?.line && line >= (dialect.dataRow ?? 0);
  const fitting = records.filter((row) => isBelow(row) && fits(row, width, Math.min(least, width)));
  const { columns } = section({}, width, fitting.filter(hasValues));
  const rows = fitting.filter((row) => !isNote(row, columns));
  const table = section({ header }, width, rows);
  return { table, weight: first.malformed ? 0 : table.weight };
}

function search(delimiter: string, records: readonly Sampled[], dialect: Dialect): Found | undefined {
  const text = textTable(records);
  if (text) return { table: text, weight: text.weight };
  const known = [...dialect.columns.keys(), ...(dialect.expectedNames ?? [])];
  const sections = sectionsOf(searchOf(records, known, delimiter, dialect)).filter(({ columns }) =>
    columns.some(isValue),
  );
  const main = heaviest(sections);
  const words = main?.header && isKeyed(main.columns) ? undefined : withoutValues(records, known, main);
  const best = words && (main === undefined || outweighs(words, main)) ? words : main;
  if (best === undefined) return undefined;
  const table = best === main ? firstOf(main, sections) : best;
  const isNamed = table.header !== undefined && sharedNames(table.header, known) > 0;
  const rival =
    table.rival ??
    earlierVersion(table, records) ??
    nestedHeader(table, records) ??
    (isNamed ? undefined : (headerAmongRows(table, records) ?? laterPairs(table, sections)));
  return { table: { ...table, rival }, weight: best.weight };
}

/** Of two tables of names and values, either could be the readings, and the other a list of settings. */
function laterPairs(table: Section, sections: readonly Section[]): Sampled | undefined {
  if (!isPairs(table) || table.header === undefined) return undefined;
  const { line } = table.header;
  const names = namesOf(table.header);
  return sections.find(
    (other) =>
      isPairs(other) &&
      other.rows.length > 1 &&
      other.header &&
      other.header.line > line &&
      !resembles(other.header, names),
  )?.header;
}

/** Keys and values above a table of readings are its preamble, however much they hold. So is a stray line or two. */
function heaviest(sections: readonly Section[]): Section | undefined {
  const tables = sections.filter((table, index) => {
    const later = sections.slice(index + 1).filter(({ header }) => header);
    if (isPairs(table) && later.some(({ columns, width }) => width > 1 && isKeyed(columns))) return false;
    return table.header !== undefined || table.rows.length > 2 || later.length === 0;
  });
  return tables.toSorted((left, right) => left.weight - right.weight).at(-1);
}

function withoutValues(records: readonly Sampled[], known: readonly string[], main?: Section): Section | undefined {
  return wordTable(records, known) ?? (main === undefined || main.width === 1 ? wordColumn(records, known) : undefined);
}

/** A line further up that starts as the header does, and has rows like its own. They would be lost with the preamble. */
function earlierVersion({ header, columns }: Section, records: readonly Sampled[]): Sampled | undefined {
  if (header === undefined || isKeyed(columns)) return undefined;
  return records.slice(0, records.indexOf(header)).find((record, index) => {
    const below = records.slice(index + 1, index + 6).filter(({ line }) => line < header.line);
    return isWordy(record) && record.reach > 1 && record.cells[0] === header.cells[0] && below.some(hasValues);
  });
}

/** Where tables are nested, each has a line of names that is indented as its rows are. */
function nestedHeader({ header, rows }: Section, records: readonly Sampled[]): Sampled | undefined {
  const indentOf = ({ cells }: Sampled): number => cells.findIndex((cell) => cell !== '');
  if (header === undefined) return undefined;
  const below = records.slice(records.indexOf(header) + 1);
  return below
    .slice(0, Math.max(0, below.findIndex(hasValues)))
    .filter((record) => isWordy(record) && !isUnitLine(record) && record.reach > 2 + indentOf(record))
    .filter((record) => indentOf(record) > indentOf(header))
    .find((record) => rows.filter((row) => indentOf(row) === indentOf(record)).length * 2 > rows.length);
}

/** In a table of names, a row of words could be the real header, and all above it a list of keys and values. */
function headerAmongRows({ header, rows, columns, width }: Section, records: readonly Sampled[]): Sampled | undefined {
  if (header === undefined || width < 2 || isKeyed(columns)) return undefined;
  const wordy = rows.filter((row) => isWordy(row) && row.reach === width && !row.kinds.includes('mark'));
  // The last, or the first that starts as it does, since a header may change.
  const suspect = wordy.find(({ cells }) => cells[0] === wordy.at(-1)!.cells[0]);
  if (suspect === undefined) return undefined;
  const index = rows.indexOf(suspect);
  const [above, below] = [rows.slice(0, index), rows.slice(index + 1).filter((row) => !wordy.includes(row))];
  if (below.length < 2) return undefined;
  if (header !== records[0] || records[index + 1] !== suspect) return suspect;
  if (width > 2 || below.length < above.length) return undefined;
  const isUniform = above.every(({ kinds }) => kinds.join() === below[0]!.kinds.join());
  return isUniform && isStatus(suspect.cells[1]!) ? undefined : suspect;
}

/** Whether the few lines with values are only the preamble or the footer of a table of words. */
function outweighs(words: Section, main: Section): boolean {
  const own = new Set([main.header, ...main.rows]);
  if (own.has(words.header) || (main.header && main.header.line > words.header!.line)) return false;
  const others = words.rows.filter((row) => !own.has(row) && isWordy(row)).length;
  return others * 2 > words.rows.length && (others >= main.rows.length || words.weight > main.weight);
}

/** A table that changed its header on the way starts further up. What else lies above it is its preamble, or a rival. */
function firstOf(main: Section, sections: readonly Section[]): Section {
  let first = main;
  for (const earlier of sections.slice(0, sections.indexOf(main)).reverse()) {
    if (earlier.header && earlier.header === first.header) continue;
    if (leadsTo(earlier, first)) first = earlier;
    else if (earlier.header && first.header && rivals(earlier, isPairs(earlier) ? first : main))
      return { ...first, rival: earlier.header };
  }
  return first;
}

function leadsTo(earlier: Section, later: Section): boolean {
  const [lead] = earlier.columns;
  if (earlier.header === undefined) {
    return isKeyed(earlier.columns) && earlier.width > 1 && earlier.columns.join() === later.columns.join();
  }
  if (lead !== later.columns[0] && (isValue(lead) || isValue(later.columns[0]))) return false;
  if (later.header === undefined) return isKeyed(earlier.columns) && earlier.rows.length > 1;
  if (resembles(later.header, namesOf(earlier.header))) return true;
  // With no name in common, it must be a table of readings in its own right.
  if (!isValue(lead) || earlier.width === 1) return false;
  return (
    lead === 'time' ||
    (earlier.rows.length > 1 && (earlier.header.line === 1 || earlier.columns.filter(isValue).length > 1))
  );
}

function rivals(earlier: Section, later: Section): boolean {
  if (!isPairs(earlier)) return earlier.rows.length > 2 && earlier.weight * CLEAR_LEAD > later.weight;
  const isUniform = earlier.rows.every(({ kinds }) => kinds[1] === earlier.columns[1]);
  return (
    isUniform && (earlier.rows.length >= LONG_LIST || (isPairs(later) && earlier.rows.length >= later.rows.length))
  );
}

export function startOf({ table }: Pick<Reading, 'table'>): number {
  return (table.header ?? table.rows[0])?.line ?? 0;
}
