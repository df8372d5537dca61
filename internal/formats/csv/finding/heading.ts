/** Picks the header of some rows from the lines above them: titles, keys and values, names, units. */
import type { Dialect } from '../dialect.ts';
import { hasValues, isStatus, isText, isUnit, isValue, type Kind } from '../kinds.ts';
import { isNote, strangersIn } from '../notes.ts';
import { WHITESPACE } from '../parser.ts';
import { fits, isComment, isUnitLine, isWordy, namesTime, sharedNames, type Sampled } from './sample.ts';

/** How many lines of another shape may lie between a header and its first row. */
const MOST_STRAYS = { wide: 8, narrow: 2 };
/** A key, such as `Rate:`, has a value or two after it. */
const LONGEST_KEY_LINE = 3;

/** Neighbouring records that are alike, and have values. */
export interface Run {
  /** The index of its first record. */
  readonly start: number;
  readonly rows: readonly Sampled[];
  readonly columns: readonly Kind[];
  /** How many names its header needs. */
  readonly reach: number;
  /** How many cells its shortest row has. */
  readonly cells: number;
}

export interface Search {
  readonly records: readonly Sampled[];
  /** Names that the header is likely to have. */
  readonly known: readonly string[];
  /** How many cells at the end the rows may lack. */
  readonly absent: number;
  /** Spaces cut any sentence into some number of words, so a header then needs more than the right width. */
  readonly isSpaced: boolean;
}

export function searchOf(
  records: readonly Sampled[],
  known: readonly string[],
  delimiter: string,
  { shortRows }: Dialect,
): Search {
  const isSpaced = delimiter === WHITESPACE;
  return { records, known, absent: shortRows ? Infinity : isSpaced ? 0 : 1, isSpaced };
}

export interface Heading {
  readonly header: Sampled;
  /** Another line with as good a claim. */
  readonly rival?: Sampled | undefined;
}

export function headingOf(run: Run, search: Search): Heading | undefined {
  const stack = stackAbove(run, search);
  const candidates = stack.filter((record) => couldName(record, run, search));
  if (candidates.length === 0) return namedByValues(run, search);
  const { records, known } = search;
  const unitsBelow = (record: Sampled): boolean => isUnitLine(record) && record !== candidates[0];
  const preferences: ((record: Sampled) => number | boolean)[] = [
    (record) => sharedNames(record, known),
    (record) => !hasValues(record),
    (record) => !unitsBelow(record),
    (record) => !isComment(record),
    (record) => record === candidates[0] || !couldBeRow(record, run, search),
    (record) => new Set(record.cells.slice(0, run.cells).filter((_, index) => isText(record.kinds[index]))).size,
    (record) => record.reach <= run.cells,
    (record) => -record.cells.filter((cell) => cell.length > 1 && isUnit(cell)).length,
    (record) => namesTimeColumn(record, run),
  ];
  const best = preferences.reduce((left, prefer) => {
    const most = Math.max(...left.map((record) => Number(prefer(record))));
    return left.filter((record) => Number(prefer(record)) === most);
  }, candidates);
  const [first, last] = [best[0]!, best.at(-1)!];
  if (first === last) return { header: first };
  // A list of titles, comments or keys ends with the header.
  const above = records[records.indexOf(stack[0]!) - 1];
  const endsList =
    best.every(isComment) ||
    (run.cells === 1 && best.slice(0, -1).every(({ kinds }) => kinds[0] === 'phrase')) ||
    (last.reach <= 2 && isValue(run.columns[0]) && best.length > 2) ||
    (last.reach <= 2 && above !== undefined && !stack[0]!.afterBlank && above.reach === 2 && hasValues(above));
  return endsList ? { header: last } : { header: first, rival: best[1] };
}

/** The lines of the run's width that stand together above it, from the top. */
function stackAbove(run: Run, search: Search): Sampled[] {
  const { records } = search;
  const stack: Sampled[] = [];
  let strays = search.isSpaced ? 0 : run.reach > 2 ? MOST_STRAYS.wide : MOST_STRAYS.narrow;
  let hasNames = false;
  for (let index = run.start - 1; index >= 0; index--) {
    const record = records[index]!;
    const isNaming = couldName(record, run, search);
    if (isNaming || (spans(record, run, search) && !hasValues(record))) {
      stack.unshift(record);
      hasNames ||= isNaming && !isUnitLine(record);
      if (hasNames && record.afterBlank) break;
    } else if (hasNames || strays-- === 0) {
      break;
    }
  }
  return stack;
}

function spans(record: Sampled, run: Run, { absent }: Search): boolean {
  return (
    !record.malformed && record.cells.length >= run.reach && record.reach <= run.cells + (run.cells > 1 ? absent : 0)
  );
}

export function couldName(record: Sampled, run: Run, search: Search): boolean {
  if (!spans(record, run, search) || record.reach < run.reach) return false;
  const { cells, reach } = record;
  if (reach <= LONGEST_KEY_LINE && cells[0]!.endsWith(':') && reach > 1 && !cells[1]!.endsWith(':')) return false;
  if (search.isSpaced && !cells.every((cell) => /^[^=]*[\p{L}\d#%][^=:]*$/u.test(cell))) return false;
  if (isSparseRow(record, run)) return false;
  if (!hasValues(record)) return isWordy(record) && (strangersIn(record, run.columns).length > 0 || !hasMarks(record));
  return sharedNames(record, search.known) * 2 > record.reach || valuesAreNames(record, run, search);
}

/** An event among readings repeats their words, such as the device's name, and is empty where they have a value. */
function isSparseRow({ cells, kinds }: Sampled, { rows, columns }: Run): boolean {
  return (
    columns.some((kind, index) => isValue(kind) && cells[index] === '') &&
    cells.some((cell, index) => isText(kinds[index]) && cell === rows[0]!.cells[index])
  );
}

function namesTimeColumn({ cells }: Sampled, { columns }: Run): boolean {
  return cells.some((cell, index) => columns[index] === 'time' && namesTime(cell));
}

function hasMarks({ kinds }: Sampled): boolean {
  return kinds.includes('mark');
}

/** Times of day, depths or wavelengths, after a first name that is a word. Or a few numbers among many words. */
function valuesAreNames(record: Sampled, run: Run, { records }: Search): boolean {
  const { cells, kinds, reach } = record;
  const values = cells.filter((_, index) => isValue(kinds[index]));
  if (isValue(kinds[0]) || reach <= 2 || reach > run.cells || new Set(values).size < values.length) return false;
  if (kinds.some((kind, index) => kind === 'time' && run.columns[index] === 'time')) return false;
  const place = records.indexOf(record);
  const [above, below] = [records[place - 1], records[place + 1]];
  // Lines of settings often share a tag.
  if ([above, below].some((other) => other?.cells[0] === cells[0] && hasValues(other!))) return false;
  if (strangersIn(record, run.columns).length > Math.max(1, values.length)) return true;
  if (below === run.rows[0] && namesTimeColumn(record, run)) return true;
  // The last of a list of keys and values looks much the same.
  const isListed =
    above !== undefined && !record.afterBlank && hasValues(above) && isText(above.kinds[0]) && above.reach >= reach;
  if (isListed || new Set(kinds.filter(isValue)).size > 1 || records[run.start - 1] !== record) return false;
  const differs = kinds.every((kind, index) => !isValue(kind) || kind !== run.columns[index]);
  return differs || (isValue(run.columns[0]) && kinds[0] !== 'mark' && !/\d/.test(cells[0]!) && rises(values));
}

function rises(values: readonly string[]): boolean {
  const numbers = values.map((value) => Number(value.replace(',', '.')));
  return numbers.every((number, index) => index === 0 || number > numbers[index - 1]!);
}

/** A run that starts with its own header: years, or even steps, over numbers that are neither. */
function namedByValues({ rows }: Run, { known }: Search): Heading | undefined {
  const [header, ...below] = rows as [Sampled, ...Sampled[]];
  if (sharedNames(header, known) * 2 > header.reach) return { header };
  const isScale = ({ cells, kinds }: Sampled): boolean => {
    const values = cells.filter((_, index) => isValue(kinds[index]));
    const steps = new Set(values.slice(1).map((value, index) => Number(value) - Number(values[index])));
    const isEven = values.length > 2 && steps.size === 1 && rises(values);
    return isEven || values.every((value) => /^(?:19|20)\d\d$/.test(value));
  };
  return !isValue(header.kinds[0]) && isScale(header) && !below.some(isScale) ? { header } : undefined;
}

/** Whether a line without values could be a row like those of the run, whose readings are words such as `OFF`. */
export function couldBeRow(record: Sampled, run: Run, { records }: Search): boolean {
  if (!fits(record, run.cells, run.reach) || isNote(record, run.columns)) return false;
  const strangers = strangersIn(record, run.columns);
  const isKeyed = isValue(run.columns[0]);
  if (strangers.every((cell) => /\d/.test(cell) || (!isKeyed && isStatus(cell)))) return true;
  const isMixed = records
    .slice(run.start + run.rows.length)
    .some((other) => fits(other, record.reach) && isWordy(other) && !isNote(other, run.columns));
  return isMixed || (!isKeyed && run.rows.length < 3);
}
