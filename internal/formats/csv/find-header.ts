/** Tells a table's header from the titles, comments and key-value lines above it. */
import { fits, hasValues, isValue, looksLikeData, namesAnyOf, type Sampled } from './sample.ts';

/** More lines of one cell than this are a column of data, unless something else shows that a table starts below. */
const MOST_PLAIN_TITLES = 3;

export interface FoundHeader {
  readonly index: number;
  /** Whether it is safe to go by without waiting for what the writer adds next. */
  readonly sure: boolean;
}

/** Looks for a header of two or more columns. */
export function findHeader(records: readonly Sampled[], declared: readonly string[]): FoundHeader | undefined {
  const candidates = records.flatMap((record, index) => (couldBeHeader(record) ? [index] : []));
  const named = candidates.find((index) => namesAnyOf(records[index]!, declared) && leadsRows(records, index));
  if (named !== undefined) return { index: named, sure: true };

  const [first] = candidates;
  if (first === undefined) return undefined;
  const index = candidates.find((at) => leadsRows(records, at) && (at === first || startsTable(records, at, first)));
  if (index === undefined) return mayFollowTitles(records, first) ? { index: first, sure: false } : undefined;
  if (!mayFollowTitles(records, index)) return undefined;
  if (!mayBePreamble(records, index)) return { index, sure: true };
  const below = candidates.find((at) => at > index && endsPreamble(records, at, index));
  if (below !== undefined) return { index: below, sure: true };
  // No key is a number, so such a row shows that the table has begun.
  return { index, sure: records.slice(index + 1).some(({ cells }) => isValue(cells[0]!)) };
}

/** The header of a table of one column. Its words could also be titles, with a wider table yet to come. */
export function findLoneHeader(records: readonly Sampled[], declared: readonly string[]): FoundHeader {
  const named = records.findIndex((record) => record.reach === 1 && namesAnyOf(record, declared));
  if (named >= 0) return { index: named, sure: true };
  const index = records.findIndex((record, at) => at > 0 && record.afterBlank);
  const [header, next] = index < 0 || index > MOST_PLAIN_TITLES ? [] : records.slice(index);
  if (header === undefined || next === undefined || next.afterBlank) return { index: 0, sure: false };
  const underTitle =
    !records.slice(0, index + 1).some(hasValues) &&
    (hasValues(next) || (index === 1 && /\s/.test(records[0]!.cells[0]!)));
  return { index: underTitle ? index : 0, sure: false };
}

function couldBeHeader(record: Sampled): boolean {
  return record.reach > 1 && !record.malformed && !record.unfinished;
}

/** Whether the records below have its width: the next one if that is plainly data, or else most of them. */
function leadsRows(records: readonly Sampled[], index: number): boolean {
  const header = records[index]!;
  const below = records.slice(index + 1);
  const [next] = below;
  if (next === undefined) return false;
  if (!hasValues(header) && hasValues(next) && fits(next, header)) return true;
  // A spreadsheet pads a title to the table's width, so the cells that count are those that are filled.
  return below.filter((row) => fits(row, header)).length * 2 >= below.length;
}

/** Whether something besides its width sets a record off from an earlier one that could be the header. */
function startsTable(records: readonly Sampled[], index: number, earlier: number): boolean {
  const record = records[index]!;
  if (hasValues(record)) return record.afterBlank && !looksLikeData(record);
  return record.afterBlank || isComment(records[earlier]!) || hasValues(records[index + 1]!);
}

function mayFollowTitles(records: readonly Sampled[], index: number): boolean {
  const record = records[index]!;
  const next = records[index + 1];
  const titles = records.slice(0, index).filter((title) => !isComment(title));
  if (titles.length === 0 || record.afterBlank) return true;
  if (next === undefined) return titles.length === 1;
  return fits(next, record) && (titles.length <= MOST_PLAIN_TITLES || (!hasValues(record) && hasValues(next)));
}

function isComment(record: Sampled): boolean {
  return /^(?:#|\/\/)./.test(record.cells[0]!);
}

/** `Serial,1234` and `# a, b` have the shape of a header. */
function mayBePreamble(records: readonly Sampled[], index: number): boolean {
  const record = records[index]!;
  if (isComment(record) || record.cells[0]!.endsWith(':') || records[index + 1]!.afterBlank) return true;
  return !isValue(record.cells[0]!) && (record.reach === 2 || hasValues(record));
}

function endsPreamble(records: readonly Sampled[], index: number, start: number): boolean {
  const record = records[index]!;
  const first = records[start]!;
  const preamble = records.slice(start, index);
  if (hasValues(record) || !leadsRows(records, index)) return false;
  if (preamble.some(({ cells }) => isValue(cells[0]!)) || namesAnyOf(record, first.filled)) return false;
  if (preamble.every(isComment)) return preamble.length > 1 || hasValues(records[index + 1]!);
  if (!hasValues(records[index + 1]!)) return record.afterBlank && record.reach > first.reach;
  if (record.afterBlank) return record.reach > first.reach || hasValues(first) || preamble.length === 1;
  return hasValues(first) && (record.reach > first.reach || (record.reach === first.reach && looksLikeData(first)));
}
