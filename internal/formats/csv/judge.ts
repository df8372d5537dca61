/** Decides what each record of a table is: a row, a bad one, a note, or the header of the rows that follow. */
import { Refusal } from '../../core/base/errors.ts';
import type { Value } from '../../core/message/value.ts';
import type { Dialect } from './dialect.ts';
import type { Evidence } from './finding/find-layout.ts';
import { lookAhead, type Outlook } from './finding/new-header.ts';
import { isValue } from './kinds.ts';
import type { Layout } from './layout.ts';
import { CsvParser } from './parser.ts';
import type { Cursor } from './records.ts';
import { Table } from './table.ts';

/** What a record is depends on lines that are not there yet. */
export const UNDECIDED = Symbol('undecided');

/** A row, why a record is none, or nothing for one that is passed over. */
export type Outcome = Value | Refusal | undefined;

const UNITS = 'the row seems to hold units, not data; set data_row to the line that the data starts on';
const NOTE =
  'the line seems to be a footer, a total or another note; skip_pattern passes it over, and detect_notes: false makes it a row';
const ABOVE_HEADER = 'the line stands above a new header, and seems to be no row; skip_pattern passes it over';
const SWALLOWS_ROWS =
  'a quoted cell spans lines that look like rows; set quoting to none if they are, or else to double';

export function isNoteReason(reason: string): boolean {
  return [UNITS, NOTE, ABOVE_HEADER].includes(reason);
}

export class Judge {
  private parser!: CsvParser;
  private ends!: Evidence['ends'];
  /** What was seen from `lookedFrom` on. */
  private outlook: Outlook = { until: 0 };
  private lookedFrom = 0;

  constructor(
    public table: Table,
    private readonly dialect: Dialect,
    private readonly cursor: Cursor,
    private readonly onChange: ((table: Table, before: Table) => void) | undefined,
  ) {}

  /** The records that follow are read by this parser. */
  begin(parser: CsvParser, ends: Evidence['ends']): void {
    this.parser = parser;
    this.ends = ends;
    this.outlook = { until: 0 };
    this.lookedFrom = 0;
  }

  /** For the record that the parser has just read, which the cursor is at. */
  outcome(): Outcome | typeof UNDECIDED {
    const { table, parser, outlook } = this;
    const { cells, width, problem } = parser;
    if (problem !== undefined) return new Refusal(problem);
    if (!this.dialect.tidy) return table.row(cells, width);
    if (this.cursor.line === table.layout.unitsLine) return new Refusal(UNITS);
    if (parser.lines > 1 && this.swallowsRows()) return new Refusal(SWALLOWS_ROWS);
    const isForeseen = parser.start - this.lookedFrom < outlook.until;
    if (isForeseen || table.isOdd(cells, width)) return this.examine(isForeseen);
    if (table.layout.kinds === undefined) this.table = table.taughtBy(cells, width);
    return this.table.row(cells, width);
  }

  private examine(isForeseen: boolean): Outcome | typeof UNDECIDED {
    const { table, parser } = this;
    const { cells, width, start, text } = parser;
    if (!isForeseen && this.mayLeadToHeader()) {
      // Files that were joined end to end keep their byte order marks.
      const from = start + Number(text.charCodeAt(start) === 0xfeff);
      const outlook = lookAhead(text.slice(from), this.ends, table, this.dialect);
      if (outlook === 'more') return UNDECIDED;
      [this.outlook, this.lookedFrom] = [outlook, from];
    }
    const { until, asideUntil = 0, header } = this.outlook;
    const place = Math.max(0, start - this.lookedFrom);
    if (place === header?.start) return this.adopt(header.layout);
    if (header && place > header.start && place < until) return undefined;
    const restarted = table.restartedBy(cells, width);
    if (restarted) return this.adopt(restarted.layout);
    if (!table.takes(cells, width)) return table.row(cells, width);
    if (place < asideUntil) return new Refusal(header ? ABOVE_HEADER : NOTE);
    return table.isNote(cells, width) ? new Refusal(NOTE) : table.row(cells, width);
  }

  /** A row with a gap in it, or with `NaN`, is told from a header without a look ahead. */
  private mayLeadToHeader(): boolean {
    const { table, parser } = this;
    const { cells, width } = parser;
    if (table.layout.names === null) return false;
    if (!table.takes(cells, width) || table.hasAnyName(cells, width) || table.isNote(cells, width)) return true;
    return table.layout.headerLine > 1 && isValue(table.columns[0]) && /^\p{L}/u.test(cells[0]!);
  }

  private adopt(found: Layout): undefined {
    const before = this.table;
    const { names, point, kinds } = before.learnt;
    const isSame = JSON.stringify(found.names) === JSON.stringify(names);
    if (isSame && kinds !== undefined) return;
    const headerLine = isSame ? before.layout.headerLine : this.cursor.line || 0;
    this.table = new Table(
      { ...found, headerLine, dataLine: headerLine + 1, unitsLine: 0, point: point || found.point },
      this.dialect,
    );
    if (!isSame) this.onChange?.(this.table, before);
  }

  /** A writer that never quotes may have a stray quote in one row, and another some rows on. */
  private swallowsRows(): boolean {
    const { table } = this;
    // Two lines of two cells are too little to tell from a cell with a line break and a comma.
    if (
      this.dialect.quoting !== undefined ||
      !table.columns.some(isValue) ||
      this.parser.lines * table.layout.width <= 4
    )
      return false;
    const lines = new CsvParser(this.parser.source, { ...table.maker.recipe, quoting: 'none' });
    while (!lines.done) {
      lines.read();
      if (lines.width !== table.layout.width || table.isOdd(lines.cells, lines.width)) return false;
    }
    return true;
  }
}
