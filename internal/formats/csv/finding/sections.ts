/** Divides a sample into tables: rows that are alike, under the header that names them. A preamble gives slight ones. */
import { columnKinds, hasValues, isText, isValue, type Kind } from '../kinds.ts';
import { isNote } from '../notes.ts';
import { couldName, headingOf, type Heading, type Run, type Search } from './heading.ts';
import { fits, namesOf, resembles, type Sampled } from './sample.ts';

export interface Section extends Partial<Heading> {
  readonly width: number;
  /** Without notes and bad rows. */
  readonly rows: readonly Sampled[];
  readonly columns: readonly Kind[];
  /** How much of the sample it explains. */
  readonly weight: number;
}

interface Draft extends Partial<Heading> {
  readonly runs: Run[];
}

/** What a row counts for. Preambles are made of keys and values, and readings of times and numbers. */
const WORTH = { keyed: 1, named: 0.2, pair: 0.03 };

export function sectionsOf(search: Search): Section[] {
  const { records } = search;
  const drafts: Draft[] = [];
  for (const run of runsOf(records)) {
    const heading = headingOf(run, search);
    const owner = heading
      ? (drafts.find(({ header }) => header === heading.header) ?? interrupted(drafts, heading.header, run, search))
      : drafts.findLast((draft) => takes(draft, run, search));
    if (owner) owner.runs.push(run);
    else drafts.push({ ...(heading ?? headingAtTop(run, search)), runs: [run] });
  }
  const owners = new Map(drafts.flatMap((draft) => draft.runs.flatMap(({ rows }) => rows.map((row) => [row, draft]))));
  return drafts.map((draft, index) => {
    const next = drafts.slice(index + 1).find(({ header }) => header && header.line > draft.runs[0]!.rows[0]!.line);
    const own = records.filter((record) => (owners.get(record) ?? draft) === draft);
    return finish(draft, next?.header!.line ?? Infinity, own);
  });
}

export function section(heading: Partial<Heading>, width: number, rows: readonly Sampled[]): Section {
  const columns = columnKinds(rows, width);
  const worth = isKeyed(columns) ? WORTH.keyed : width === 2 ? WORTH.pair : WORTH.named;
  let size = 0;
  for (const { cells, kinds, reach } of rows) {
    size += reach;
    for (let index = 0; index < reach; index++) if (isValue(kinds[index])) size += cells[index]!.length;
  }
  return { header: heading.header, rival: heading.rival, width, rows, columns, weight: size * worth };
}

/** Whether rows start with a number or a time, or have a time among several cells. */
export function isKeyed(columns: readonly Kind[]): boolean {
  const filled = columns.filter((kind) => kind !== 'empty');
  return isValue(filled[0]) || (filled.length > 2 && filled.includes('time') && filled.includes('number'));
}

export function isPairs({ columns, width }: Pick<Section, 'columns' | 'width'>): boolean {
  return width === 2 && !isKeyed(columns);
}

function* runsOf(records: readonly Sampled[]): Generator<Run> {
  for (let start = 0, end = 1; start < records.length; start = end++) {
    const first = records[start]!;
    if (first.malformed || !hasValues(first)) continue;
    while (end < records.length && isAlike(records[end]!, first)) end++;
    const rows = records.slice(start, end);
    const reach = rows.map((row) => row.reach).sort((left, right) => left - right)[rows.length >> 1]!;
    const cells = Math.min(...rows.map((row) => row.cells.length));
    yield { start, rows, reach, cells, columns: columnKinds(rows, cells) };
  }
}

function isAlike(record: Sampled, first: Sampled): boolean {
  if (record.malformed || !hasValues(record)) return false;
  if (record.cells.length !== first.cells.length && record.reach !== first.reach) return false;
  return record.kinds.every((kind, index) => {
    const other = first.kinds[index];
    return isValue(kind) ? kind === other || !(isValue(other) || isText(other)) : !isText(kind) || !isValue(other);
  });
}

function widthOf({ header, runs }: Draft): number {
  return header?.reach ?? runs[0]!.cells;
}

/** Whether a run with no header of its own goes on with an earlier table. */
function takes(draft: Draft, run: Run, { absent }: Search): boolean {
  const width = widthOf(draft);
  if (run.reach > width || run.cells < width - (draft.header ? absent : 0)) return false;
  if (draft.runs.some(({ rows }) => isAlike(run.rows[0]!, rows[0]!))) return true;
  const { columns } = draft.runs[0]!;
  const last = draft.runs.at(-1)!;
  const isNear = run.start - last.start - last.rows.length <= 2;
  if (!isKeyed(run.columns)) return true;
  // Codes may turn from words into numbers. Readings that follow a list of keys are no part of it.
  return (
    isNear &&
    (isKeyed(columns) || (width > 2 && run.columns.every((kind, index) => index === 0 || kind === columns[index])))
  );
}

/** The table of which a seeming header is only a row, whose readings are words. */
function interrupted(drafts: readonly Draft[], header: Sampled, run: Run, search: Search): Draft | undefined {
  const draft = drafts.findLast((other) => other.header);
  if (draft === undefined || header.afterBlank || !takes(draft, run, search)) return undefined;
  if (resembles(header, namesOf(draft.header!))) return undefined;
  const isUniform = draft.runs.every(({ rows }) => isAlike(rows[0]!, run.rows[0]!));
  // With a cell too many for the rows on both sides of it, it is a bad row.
  if (header.reach !== widthOf(draft)) return isUniform && run.cells === widthOf(draft) ? draft : undefined;
  if (isNote(header, draft.runs[0]!.columns)) return undefined;
  const rowsAbove = draft.runs.reduce((sum, { rows }) => sum + rows.length, 0);
  return isUniform || run.rows.length < Math.max(3, rowsAbove) ? draft : undefined;
}

/** However many bad rows follow it, a first line of the right width is the header of a table of three columns. */
function headingAtTop(run: Run, search: Search): Heading | undefined {
  const header = search.records[0]!;
  return !search.isSpaced && run.reach > 2 && !hasValues(header) && couldName(header, run, { ...search, absent: 0 })
    ? { header }
    : undefined;
}

function finish(draft: Draft, endLine: number, records: readonly Sampled[]): Section {
  const { header } = draft;
  // Keys and values between its readings and the next header are the preamble of that.
  const lastKeyed = endLine < Infinity ? draft.runs.findLastIndex(({ columns }) => isKeyed(columns)) : -1;
  const runs = lastKeyed < 0 ? draft.runs : draft.runs.slice(0, lastKeyed + 1);
  const end = draft.runs[runs.length]?.rows[0]!.line ?? endLine;
  const width = widthOf(draft);
  const longest = runs.reduce((best, run) => (run.rows.length >= best.rows.length ? run : best));
  const least = Math.min(width, ...runs.map(({ cells }) => cells));
  const inRuns = new Set(runs.flatMap(({ rows }) => rows));
  const isBelow = (record: Sampled): boolean =>
    header ? record.line > header.line && record.line < end && fits(record, width, least) : inRuns.has(record);
  const rows = records.filter((record) => isBelow(record) && !isNote(record, longest.columns));
  return section(draft, width, rows);
}
