/** Looks ahead from a line that is no plain row, for a header that the rows after it go by. */
import type { Dialect } from '../dialect.ts';
import { hasValues, isValue } from '../kinds.ts';
import { layoutOf, linesBelowHeader, type Layout } from '../layout.ts';
import { isNote, strangersIn } from '../notes.ts';
import type { Table } from '../table.ts';
import type { Evidence } from './find-layout.ts';
import { searchOf } from './heading.ts';
import { isUnitLine, isWordy, namesOf, namesTime, resembles, sampled, sharedNames, type Sampled } from './sample.ts';
import { isKeyed, section, sectionsOf, type Section } from './sections.ts';

/** No preamble between two tables is longer. */
const MOST_RECORDS = 200;
/** So many rows below a header show their kinds. */
const ENOUGH_ROWS = 3;
/** A table of names with fewer rows than this, under one of readings, is their summary. */
const LONGEST_SUMMARY = 20;
const EVENT = /^(?:err(?:or)?|warn(?:ing)?|alarm|fault|info|note)\b/i;

/** What lies ahead. Places are in the text that was given. */
export interface Outlook {
  /** Nothing before this place needs another look. */
  readonly until: number;
  /** The records before this place are no rows. */
  readonly asideUntil?: number;
  /** At `start`, with the lines below it up to `until`. Its lines count from that of the text. */
  readonly header?: { readonly start: number; readonly layout: Layout };
}

/** `text` starts with the line in question. Gives `more` while that depends on what is not there yet. */
export function lookAhead(text: string, ends: Evidence['ends'], table: Table, dialect: Dialect): Outlook | 'more' {
  const { delimiter, headerLine } = table.layout;
  const names = table.layout.names!;
  const free: Dialect = { ...dialect, headerRow: 'auto', dataRow: undefined };
  const records: Sampled[] = [];
  let plain = 0;
  let firstPlain: Sampled | undefined;
  for (const record of sampled(text, delimiter, 1, free, ends === 'for good')) {
    const isPlain = records.length > 0 && !table.isOdd(record.cells, record.cells.length);
    if (record.unfinished || (firstPlain && !isPlain)) break;
    if (isPlain) firstPlain ??= record;
    if (records.push(record) === MOST_RECORDS || (isPlain && ++plain === ENOUGH_ROWS)) break;
  }
  const isOpen = firstPlain === undefined && records.length < MOST_RECORDS;

  function adopt(next: Section): Outlook {
    const header = next.header!;
    const above = records.slice(0, records.indexOf(header));
    // A writer that began with a preamble repeats it. Otherwise such lines are rows, or bad ones, as ever.
    if (headerLine <= 1 && above.some(hasValues)) return { until: header.start };
    const last = linesBelowHeader(next, records).at(-1) ?? header;
    const layout = layoutOf(delimiter, next, records, free);
    return { until: last.start + 1, asideUntil: header.start, header: { start: header.start, layout } };
  }

  const sections = sectionsOf(searchOf(records, names, delimiter, dialect));
  const headed = sections.filter(
    ({ header, columns }) => header && header.start < (firstPlain?.start ?? Infinity) && columns.some(isValue),
  );
  const next =
    headed.find(({ header }) => isRevision(header!, table)) ?? headed.find((found) => isSuccessor(found, table));
  if (next) return isOpen && ends === 'later' && next.rows.length < ENOUGH_ROWS ? 'more' : adopt(next);
  if (isOpen && ends === 'later') return 'more';

  const revision = records.find(
    (record) => isRevision(record, table) && record.start < (firstPlain?.start ?? Infinity),
  );
  const rest = revision ? records.slice(records.indexOf(revision) + 1) : [];
  if (revision && (!isOpen || ends === 'for good' || !table.columns.some(isValue) || rest.some(hasValues))) {
    return adopt(
      section(
        { header: revision },
        revision.reach,
        rest.filter(({ cells }) => cells.length === revision.reach),
      ),
    );
  }
  const waiting = records
    .slice(records.findLastIndex(hasValues) + 1)
    .find((record) => record === revision || isFreshHeader(record, table));
  if (isOpen && waiting && ends === 'for now')
    return waiting === records[0] || headerLine > 1 ? 'more' : { until: waiting.start };

  const summary = headed.find(
    (found) => found.header === records[0] && !isKeyed(found.columns) && isKeyed(table.columns),
  );
  const asideUntil = summary && isNote(summary.header!, table.columns) ? summary.rows.at(-1)!.start + 1 : 0;
  const seenUntil = firstPlain?.start ?? records[isOpen ? records.length - 1 : MOST_RECORDS >> 1]?.start ?? 0;
  return { until: Math.max(seenUntil, asideUntil), asideUntil };
}

/** Whether a record is the header with some of its names changed, or none. */
function isRevision(record: Sampled, { layout, columns }: Table): boolean {
  const names = layout.names!;
  if (record.malformed || !resembles(record, names) || (record.reach === 1 && names.length > 1)) return false;
  if (isValue(record.kinds[0]) && record.cells[0] !== names[0]) return false;
  const shared = sharedNames(record, names);
  const isUnlike = strangersIn(record, columns).length > 0 && !hasValues(record);
  return (
    isUnlike ||
    (shared * 2 > Math.min(record.reach, names.length) && (shared > 1 || namesOf(record).join() === names.join()))
  );
}

/** Whether a record could be a header with new names, rather than a row, a remark or a line of units. */
function isFreshHeader(record: Sampled, table: Table): boolean {
  const { columns } = table;
  const { cells, kinds, reach } = record;
  if (!isWordy(record) || reach < 2 || isUnitLine(record) || kinds.includes('mark') || EVENT.test(cells[0]!))
    return false;
  if (cells.slice(1, reach).includes('')) return false;
  // Among rows that start with a name, a line of words is more likely one of them.
  if (table.takes(cells, cells.length) && !(isKeyed(columns) && isNote(record, columns))) return false;
  return reach > 2 || (kinds[0] === 'word' && columns[0] !== 'time') || namesTime(cells[0]!);
}

function isSuccessor({ header, rows, columns }: Section, table: Table): boolean {
  if (!isFreshHeader(header!, table) || !rows.some(({ cells }) => cells.length >= header!.reach)) return false;
  return isKeyed(columns) || rows.length >= LONGEST_SUMMARY || (!isKeyed(table.columns) && header!.reach > 2);
}
