/** Which delimiter's reading of a sample wins. */
import type { Dialect } from '../dialect.ts';
import { hasValues, isValue } from '../kinds.ts';
import { WHITESPACE } from '../parser.ts';
import { Unreadable } from '../records.ts';
import { startOf, type Reading } from './reading.ts';
import { isWordy, type Sampled } from './sample.ts';

export const DELIMITERS = [',', ';', '\t', '|', WHITESPACE];

/** Throws `Unreadable` if two delimiters do equally well. */
export function choose(readings: readonly Reading[], dialect: Dialect): Reading | undefined {
  if (readings.length <= 1) return readings[0];
  const wide = readings.filter(
    (reading) => reading.table.width > 1 && (reading.delimiter !== WHITESPACE || isAligned(reading, readings)),
  );
  const lone = readings.find(({ delimiter, table }) => delimiter === ',' && table.width === 1);
  const declared = wide.filter(({ table }) => !table.header && table.width === dialect.columns.size);
  const contenders = dialect.headerRow === 'none' && declared.length > 0 ? declared : wide;
  const [best, second] = contenders
    .filter((reading) => !contenders.some((other) => covers(other, reading) || cutsRowOf(other, reading)))
    .sort((left, right) => right.weight - left.weight);
  if (best === undefined || (lone && isBetterAlone(lone, best)))
    return lone ?? (dialect.headerRow === 'auto' ? undefined : readings[0]);
  if (second && startOf(second) === startOf(best) && !clearlyBeats(best, second)) {
    const [one, other] = [best, second].map(({ delimiter }) => JSON.stringify(delimiter));
    throw new Unreadable(
      `${one} and ${other} both divide line ${startOf(best)} and the rows below it evenly; set delimiter`,
    );
  }
  return best;
}

/** Text is full of spaces, so they count only between columns of values that nothing else divides. */
function isAligned({ table: { rows, columns } }: Reading, readings: readonly Reading[]): boolean {
  const others = readings.filter(({ delimiter }) => delimiter !== WHITESPACE && delimiter !== ',');
  const divided = new Set(
    others.flatMap(({ records }) => records.filter(({ reach }) => reach > 1).map(({ line }) => line)),
  );
  const isWhole = ({ line, cells, kinds }: Sampled): boolean =>
    !divided.has(line) && cells.every((cell, index) => !cell.includes(',') || kinds[index] === 'number');
  const values = columns.filter(isValue).length;
  return values > 1 && values * 2 > columns.length && rows.filter(isWhole).length * 2 > rows.length;
}

/** Whether one reading has all the rows of another, and a better account of what names them. */
function covers({ table, records, delimiter }: Reading, other: Reading): boolean {
  const { header, rows } = table;
  const lines = new Set(rows.map(({ line }) => line));
  if (
    delimiter === other.delimiter ||
    other.table.rows.filter(({ line }) => lines.has(line)).length * 10 < other.table.rows.length * 9
  )
    return false;
  if (header === undefined || !isWordy(header) || header.cells.some((name) => name.includes(other.delimiter)))
    return false;
  return lines.has(startOf(other)) && records[records.indexOf(header) + 1] === rows[0];
}

/** Whether a reading's header is only a row of the other, cut at its decimal commas. */
function cutsRowOf({ table, records, delimiter }: Reading, { table: { header }, delimiter: mark }: Reading): boolean {
  if (mark !== ',' || delimiter === mark || delimiter === WHITESPACE || !table.header || !header) return false;
  return (
    header.line > table.header.line &&
    records.some((row) => row.line === header.line && row.reach > 1 && hasValues(row))
  );
}

/** A single column has commas or spaces in some of its cells, and a table has titles. */
function isBetterAlone({ table }: Reading, wide: Reading): boolean {
  if (wide.table.header && startOf(wide) <= startOf({ table })) return false;
  if (!table.columns.some(isValue))
    return (
      !wide.table.header &&
      table.rows.length > 3 * wide.table.rows.length &&
      !table.header?.cells[0]!.includes(wide.delimiter)
    );
  const lines = new Set(wide.table.rows.map(({ line }) => line));
  return (
    table.rows.length >= wide.table.rows.length &&
    (table.weight > wide.weight || table.rows.every(({ line }) => lines.has(line)))
  );
}

function clearlyBeats(best: Reading, second: Reading): boolean {
  // A few digits more or less are no evidence.
  const margin = second.table.columns.some(isValue) && best.table.header ? 3 : 0;
  return best.weight > second.weight * 1.25 + margin;
}
