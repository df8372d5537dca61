/** Finds a table that has few numbers or times to go by. Only widths, blank lines and comments are evidence then. */
import { hasValues, isText, isValue } from '../kinds.ts';
import { fits, isComment, isUnitLine, isWordy, namesOf, resembles, sharedNames, type Sampled } from './sample.ts';
import { section, type Section } from './sections.ts';

/** More lines of one cell than this are a column of data, unless something else shows that a table starts below. */
const MOST_PLAIN_TITLES = 3;
/** No header has more lines than this. */
const LONGEST_STACK = 10;
/** A key with its value starts a preamble, which may fill the sample. It names no column. */
const SETTING = /\w ?(?:= ?|: )\S/;

/** One that starts on the first line, and whose rows are so often words alone that this marks no header or note. */
export function textTable(records: readonly Sampled[]): Section | undefined {
  const header = records[0]!;
  if (header.reach < 3 || !isWordy(header) || isComment(header)) return undefined;
  const rows = rowsBelow(header, records);
  const names = namesOf(header);
  const wordy = rows.filter((row) => isWordy(row) && row.reach > 2 && !isUnitLine(row) && !resembles(row, names));
  const isScattered =
    wordy.length > LONGEST_STACK ||
    wordy.filter(({ line }) => line > (rows.find(hasValues)?.line ?? Infinity)).length > 2;
  if (!isScattered || wordy.length * 4 < rows.length || rows.length < records.length * 0.8) return undefined;
  const table = below(header, records);
  const columns = table.columns.map((kind, index) =>
    isValue(kind) && wordy.some(({ kinds }) => isText(kinds[index])) ? 'phrase' : kind,
  );
  return { ...table, columns };
}

/** One of two or more columns. */
export function wordTable(records: readonly Sampled[], known: readonly string[]): Section | undefined {
  const wide = records.filter((record) => record.reach > 1 && !record.malformed && !record.unfinished);
  const leading = wide.filter((record) => isWordy(record) && leadsRows(record, records));
  const named = leading.find((record) => sharedNames(record, known) > 0);
  if (named) return below(named, records);
  const plain = leading.find((record) => !isComment(record) && !record.cells[0]!.endsWith(':'));
  // One comment of the right width is a header, as in `#id,name`.
  const first = leading.filter(isComment).length === 1 && !plain?.afterBlank ? leading[0] : (plain ?? leading[0]);
  if (first === undefined) return undefined;
  const header = leading.find((record) => record.afterBlank && record.reach > first.reach) ?? first;
  const above = records.slice(0, records.indexOf(header)).filter((record) => !isComment(record));
  if (header.afterBlank) return below(header, records);
  const rival = above.find((record) => isWordy(record) && record.reach > 1 && !record.cells[0]!.endsWith(':'));
  const isList = above.some((record) => record.reach > 1 && hasValues(record));
  if (above.filter(({ reach }) => reach === 1).length > MOST_PLAIN_TITLES && above.every(isLone)) return undefined;
  return below(header, records, isList || rival?.cells.length === header.cells.length ? undefined : rival);
}

/** Its first words could also be titles, so one that stands apart from the rest is passed over. */
export function wordColumn(records: readonly Sampled[], known: readonly string[]): Section | undefined {
  const [first, second, third] = records;
  const named = records.find((record) => record.reach === 1 && sharedNames(record, known) > 0);
  const isTitled = second?.afterBlank && third?.afterBlank === false && /\s/.test(first!.cells[0]!);
  const header = named ?? (isTitled ? second : first);
  return header?.reach === 1 && (named || (isWordy(header) && !SETTING.test(header.cells[0]!)))
    ? below(header, records)
    : undefined;
}

function isLone({ cells }: Sampled): boolean {
  return cells.length === 1;
}

function rowsBelow(header: Sampled, records: readonly Sampled[]): Sampled[] {
  return records.filter((row) => row.line > header.line && fits(row, header.reach));
}

function below(header: Sampled, records: readonly Sampled[], rival?: Sampled): Section {
  const rows = rowsBelow(header, records);
  // A footer would make the first column seem to hold sentences.
  const { columns } = section(
    {},
    header.reach,
    rows.filter(({ reach }) => reach > 1 || header.reach === 1),
  );
  return { ...section({ header, rival }, header.reach, rows), columns };
}

function leadsRows(header: Sampled, records: readonly Sampled[]): boolean {
  const rows = rowsBelow(header, records);
  const rest = records.length - records.indexOf(header) - 1;
  // A padded title fits any table, but the rows below it reach further.
  return rows.length > 0 && rows.length * 2 >= rest;
}
