/** Settles a file's delimiter, names and first line of data from its first lines, or says which setting would. */
import type { Dialect } from '../dialect.ts';
import { hasValues, isValue, readKinds } from '../kinds.ts';
import { layoutOf, type Layout } from '../layout.ts';
import { isDelimiter, WHITESPACE } from '../parser.ts';
import { Unreadable } from '../records.ts';
import { lacksHeader, twoHeaders } from './advice.ts';
import { choose, DELIMITERS } from './choice.ts';
import { readingOf, type Reading } from './reading.ts';
import {
  endOfSample,
  fits,
  isUnitLine,
  isWordy,
  namesTime,
  sampled,
  sharedNames,
  withTellingBlanks,
  type Sampled,
} from './sample.ts';
import { isKeyed, section } from './sections.ts';

/** `more` if the text has no data yet, and `doubt` if it has but what comes next could show it in another light. */
export type Finding = Layout | 'more' | 'doubt';

export interface Evidence {
  readonly text: string;
  /** Whether the file ends with the text for good, for now, or not at all. */
  readonly ends: 'for good' | 'for now' | 'later';
  /** Whether to go by the text as it is, rather than wait for more. */
  readonly settled: boolean;
  /** Whether a record that is too long follows the text. */
  readonly cramped: boolean;
  /** The layout of the file that this one replaced. */
  readonly previous: Layout | undefined;
}

/** Such a file declares its own layout, as one with `sep=` does: names on line 2, and data from line 5. */
const TOA5 = /^"?TOA5"?,/;
const SAMPLE_LINES = 600;
/** Most files are plain from their first line, and this many show it. */
const GLANCE_LINES = 100;
/** Fewer rows than this show too little to overrule a plain first line, or to rule out that they are a preamble. */
const FEW_ROWS = 3;
const LONGEST_PREAMBLE_LIST = 50;

/** Throws `Unreadable` where the file is ambiguous. */
export function findLayout(evidence: Evidence, given: Dialect): Finding {
  const { text, ends, previous, cramped } = evidence;
  const isToa5 = given.headerRow === 'auto' && TOA5.test(text);
  const dialect = isToa5 ? { ...given, headerRow: 2, dataRow: given.dataRow ?? 5 } : given;
  const { headerRow, dataRow, tidy } = dialect;
  const declared = tidy ? declaredDelimiter(text) : undefined;
  const firstLine = typeof headerRow === 'number' ? headerRow : headerRow === 'none' ? dataRow : undefined;
  const fromLine = firstLine ?? (declared === undefined ? 1 : 2);
  const final = ends === 'for good';
  if (previous && continues(previous, text, dialect)) return { ...previous, headerLine: 0, dataLine: 1, unitsLine: 0 };

  function samplesTo(end = Infinity): Samples {
    const samples = new Map<string, Sampled[]>();
    for (const delimiter of delimitersFor(text.slice(0, end), dialect.delimiter ?? declared, dialect)) {
      const records: Sampled[] = [];
      for (const record of sampled(text, delimiter, fromLine, dialect, final)) {
        if (records.length > 1 && (!tidy || record.start >= end)) break;
        records.push(record);
        if (record.unfinished) break;
      }
      samples.set(delimiter, withTellingBlanks(records));
    }
    return samples;
  }

  const glance = endOfSample(text, fromLine, GLANCE_LINES, dialect);
  const plain =
    glance === undefined ? undefined : readingsOf(samplesTo(glance), dialect).filter(({ table }) => table.width > 1);
  if (plain?.length === 1 && explainsAll(plain[0]!))
    return layoutOf(plain[0]!.delimiter, plain[0]!.table, plain[0]!.records, dialect);

  const end = endOfSample(text, fromLine, SAMPLE_LINES, dialect);
  const state = { final, cramped, isFull: end !== undefined, settled: evidence.settled || end !== undefined };
  if (tidy && !state.settled && ends === 'later') return 'more';
  const samples = samplesTo(end);
  try {
    const reading = choose(readingsOf(samples, dialect), dialect);
    return headerRow === 'auto' ? judge(reading, samples, state, dialect) : accept(reading, state, dialect);
  } catch (error) {
    if (error instanceof Unreadable && tidy && !state.settled) return 'doubt';
    throw error;
  }
}

function readingsOf(samples: Samples, dialect: Dialect): Reading[] {
  return [...samples].flatMap(([delimiter, records]) => readingOf(delimiter, records, dialect) ?? []);
}

/** Whether its first line is a header, and all the others are readings. */
function explainsAll({ table: { header, rows, columns }, records, delimiter }: Reading): boolean {
  return (
    delimiter !== WHITESPACE &&
    header === records[0] &&
    rows.length === records.length - 1 &&
    isKeyed(columns) &&
    rows.every(hasValues)
  );
}

/** By delimiter. */
type Samples = ReadonlyMap<string, readonly Sampled[]>;

interface State {
  readonly final: boolean;
  readonly isFull: boolean;
  readonly settled: boolean;
  readonly cramped: boolean;
}

/** Excel's `sep=;` on the first line. */
function declaredDelimiter(text: string): string | undefined {
  const mark = /^"?sep=(.)"?\1*[\r\n]/i.exec(text)?.[1];
  return mark !== undefined && isDelimiter(mark) ? mark : undefined;
}

function delimitersFor(text: string, known: string | undefined, { tidy, headerRow }: Dialect): string[] {
  const firstLine = text.split(/\r\n?|\n/, typeof headerRow === 'number' ? headerRow : 1).at(-1)!;
  // A header has no empty names, so a run of spaces in it lines up the columns.
  if (known === ' ' && tidy && headerRow !== 'none' && /^ +\S|\S {2,}\S/.test(firstLine)) return [WHITESPACE];
  if (known !== undefined) return [known];
  return DELIMITERS.filter((mark) => mark === ',' || text.includes(mark === WHITESPACE ? ' ' : mark));
}

/** A writer whose file is emptied under it goes on without a header. */
function continues({ names, width, least, delimiter, kinds }: Layout, text: string, dialect: Dialect): boolean {
  const [first] = sampled(text, delimiter, 1, dialect, false);
  if (names === null || first === undefined || first.line > 1 || !fits(first, width, least)) return false;
  if (!hasValues(first) || sharedNames(first, names) > 0 || (width > 1 && first.reach === 1)) return false;
  const columns = readKinds(kinds ?? '');
  if (dialect.headerRow === 'auto') return !isValue(columns[0]) || isValue(first.kinds[0]);
  // Where the config names the header's line, only a row just like the old ones overrules it.
  return columns.some(isValue) && columns.every((kind, index) => !isValue(kind) || kind === first.kinds[index]);
}

/** The header was looked for. */
function judge(found: Reading | undefined, samples: Samples, state: State, dialect: Dialect): Finding {
  const reading = found?.table.header && !found.table.rival ? found : (plainReading(samples, found) ?? found);
  const awaited = state.isFull ? undefined : awaitedHeader(reading, samples);
  if (awaited && !state.cramped && !(state.final && reading?.table.header && reading.table.rows.length > 0))
    return 'more';
  if (reading === undefined) {
    const first = samples.values().next().value?.[0];
    if (first === undefined || first.unfinished) return 'more';
    throw new Unreadable(`no line looks like a header with rows below it; set delimiter and header_row`);
  }
  const { header, rival, rows, columns } = reading.table;
  if (header === undefined) throw new Unreadable(lacksHeader(reading, dialect));
  const other = rival ?? (state.final ? awaited : undefined);
  if (other) throw new Unreadable(twoHeaders(header, other, rows));
  const isPlain = header === reading.records[0] && header.reach > 2 && !rows[0]?.afterBlank;
  const isSure = isKeyed(columns) || isPlain || sharedNames(header, [...dialect.columns.keys()]) > 0;
  return isSure || state.settled ? accept(reading, state, dialect) : 'doubt';
}

/** A first line of names stays the header while too few rows contradict it. Those are then bad rows. */
function plainReading(samples: Samples, found: Reading | undefined): Reading | undefined {
  const widest = [...samples].filter(([delimiter]) =>
    found ? delimiter === found.delimiter : delimiter !== WHITESPACE,
  );
  const [delimiter, records] =
    widest.sort(([, left], [, right]) => (right[0]?.reach ?? 0) - (left[0]?.reach ?? 0))[0] ?? [];
  const header = records?.[0];
  if (header === undefined || header.reach < 2 || !isWordy(header) || records!.length > FEW_ROWS) return undefined;
  if (found?.table.rival && found.table.rival.reach === found.table.header!.reach) return undefined;
  const table = section(
    { header },
    header.reach,
    records!.slice(1).filter((row) => fits(row, header.reach)),
  );
  return { delimiter: delimiter!, records: records!, table, weight: 0 };
}

/** A last line that could be a header, whose rows are yet to come, under what could be its preamble. */
function awaitedHeader(reading: Reading | undefined, samples: Samples): Sampled | undefined {
  const { header, rows = [], columns = [], width = 1 } = reading?.table ?? {};
  if (width > 1 && (isKeyed(columns) || rows.length === 0 || rows.length > LONGEST_PREAMBLE_LIST)) return undefined;
  for (const [delimiter, records] of samples) {
    // Units may follow it.
    const last = records.findLast((record, index) => index === 0 || !isWordy(record) || !isUnitLine(record));
    if (last === undefined || !isWordy(last) || last.reach < 2 || (width > 1 && last.line === header?.line)) continue;
    if (delimiter === WHITESPACE && width > 1) continue;
    const isTimed = namesTime(last.cells[0]!);
    if (delimiter === reading?.delimiter && last.reach <= width) {
      if (isTimed && columns.some(isValue)) return last;
    } else if (
      isTimed ||
      (delimiter !== WHITESPACE && (!header || rows.length < 2 || last.afterBlank || last.reach > 2))
    ) {
      return last;
    }
  }
  return undefined;
}

/** Waits for a first row, since until then the lines below the header could be its units. */
function accept(reading: Reading | undefined, { final, cramped, isFull }: State, dialect: Dialect): Finding {
  if (reading === undefined) return 'more';
  const { delimiter, records, table } = reading;
  const { header } = table;
  if (records[0]!.unfinished) return 'doubt';
  if (header === undefined) return layoutOf(delimiter, table, records, dialect);
  const below = records.filter(({ line }) => line > header.line && line >= (dialect.dataRow ?? 0));
  if (below.length === 0 && !cramped && !isFull) return 'more';
  if (dialect.tidy && !final && !isFull && !cramped && dialect.dataRow === undefined) {
    const mayDescribe =
      below.every(isWordy) && (below.every(isUnitLine) || (below.length < FEW_ROWS && namesTime(header.cells[0]!)));
    const mayBeTorn =
      table.rows.length === 1 && table.rows[0]!.cells.length < header.reach && dialect.shortRows === undefined;
    if (mayDescribe || mayBeTorn) return 'more';
  }
  return layoutOf(delimiter, table, records, dialect);
}
