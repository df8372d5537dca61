/** One table of a file: which records are its rows, and how they are made. */
import { Refusal } from '../../core/base/errors.ts';
import { counted } from '../../core/base/wording.ts';
import type { Value } from '../../core/message/value.ts';
import type { Marks, StoredColumn } from './columns.ts';
import { indexOfName, type Dialect } from './dialect.ts';
import { columnKinds, isValue, kindOf, readKinds, spellKinds, type Kind, type Shape } from './kinds.ts';
import type { Layout } from './layout.ts';
import { isNote, isTotalLabel } from './notes.ts';
import { distinctNames } from './parser.ts';
import { Unreadable } from './records.ts';
import { RowMaker } from './row-recipe.ts';

/** As many as a spreadsheet has. */
const MOST_COLUMNS = 16_384;

export class Table {
  /** The keys of each row, in the file's order; undefined if rows are arrays. */
  readonly names: readonly string[] | undefined;
  /** Declared columns that the header lacks. */
  readonly missing: readonly string[];
  readonly maker: RowMaker;
  /** The kind of each column, or none if lines are not to be told apart by them. */
  readonly columns: readonly Kind[];
  /** The first column of values, or -1. */
  private readonly anchor: number;
  private readonly least: number;
  private readonly marks: Marks;
  /** Set at the `glance` of each name, which rules out most rows as a repeated header at no cost. */
  private readonly glances: Uint8Array = new Uint8Array(256);
  private readonly headerNames: ReadonlySet<string>;

  constructor(
    readonly layout: Layout,
    private readonly dialect: Dialect,
  ) {
    if (layout.width > MOST_COLUMNS) throw new Unreadable(`the table has more than ${MOST_COLUMNS} columns`);
    this.marks = { doubtsPoint: dialect.decimal === undefined && layout.delimiter === ';' && !layout.point };
    const declared = [...dialect.columns.keys()];
    const written = layout.names ?? (declared.length > 0 ? declared : undefined);
    const names = written && distinctNames(written);
    const typed: StoredColumn[] = [];
    for (const [name, spec] of dialect.columns) {
      const index = indexOfName(names!, name);
      if (index < 0) continue;
      names![index] = name;
      typed.push({ index, ...spec });
    }
    this.names = names;
    this.missing = declared.filter((name) => !names!.includes(name));
    const { tidy, lazyQuotes, quoting, shortRows, decimal = null, nullValues } = dialect;
    const { delimiter, width } = layout;
    this.maker = new RowMaker(
      {
        delimiter,
        tidy,
        lazyQuotes,
        ...(quoting && { quoting }),
        names: names ?? null,
        width,
        typed,
        decimal,
        nullValues,
      },
      this.marks,
    );
    this.columns = readKinds((dialect.detectsNotes && layout.kinds) || '');
    this.anchor = this.columns.findIndex(isValue);
    this.least = shortRows ? 1 : shortRows === undefined ? (layout.least ?? width) : width;
    this.headerNames = new Set(dialect.tidy ? layout.names : []);
    for (const name of this.headerNames) this.glances[glance(name)] = 1;
  }

  /** The layout, with what the rows so far have added to it. */
  get learnt(): Layout {
    const { layout, dialect, marks } = this;
    const point = dialect.decimal === undefined && layout.delimiter === ';' && !marks.doubtsPoint;
    return point === layout.point ? layout : { ...layout, point };
  }

  /** This table, with the kinds that a row shows. */
  taughtBy(cells: readonly string[], width: number): Table {
    const kinds = spellKinds(columnKinds([shapeOf(cells, width)], this.layout.width));
    return new Table({ ...this.learnt, kinds }, this.dialect);
  }

  /** Whether a record needs a closer look before it is taken for a row. This runs for each, so it only glances. */
  isOdd(cells: readonly string[], width: number): boolean {
    const { anchor } = this;
    if (!this.takes(cells, width)) return true;
    const first = cells[0]!;
    if (this.glances[glance(first)] === 1 && first !== '' && this.headerNames.has(first)) return true;
    if (anchor < 0) return width > 1 && (cells[1] === '' || this.headerNames.has(cells[1]!));
    if (anchor >= width || !startsAsValue(cells[anchor]!)) return anchor >= width || !isValue(kindOf(cells[anchor]!));
    return anchor > 0 && isTotalLabel(first);
  }

  hasAnyName(cells: readonly string[], width: number): boolean {
    return cells.some((cell, index) => index < width && cell !== '' && this.headerNames.has(cell));
  }

  isNote(cells: readonly string[], width: number): boolean {
    return this.columns.length > 0 && isNote(shapeOf(cells, width), this.columns);
  }

  /** Whether so many cells can be a row. */
  takes(cells: readonly string[], width: number): boolean {
    const expected = this.layout.width;
    if (width === expected || expected < 0) return true;
    return width < expected ? width >= this.least : this.dialect.tidy && isBlank(cells, expected, width);
  }

  /** If these cells are the header again, perhaps in another order, the table that they begin. */
  restartedBy(cells: readonly string[], width: number): Table | undefined {
    const { layout } = this;
    if (width < layout.width) return undefined;
    // Files that were joined end to end keep their byte order marks.
    const joined = cells[0] !== '' && cells[0]!.charCodeAt(0) === 0xfeff;
    for (let index = joined ? 1 : 0; index < layout.width; index++) {
      if (this.glances[glance(cells[index]!)] === 0 || !this.headerNames.has(cells[index]!)) return undefined;
    }
    const names = cells.slice(0, layout.width);
    if (joined) names[0] = names[0]!.slice(1).replace(/^"(.*)"$/, '$1');
    if (layout.names === null || !isBlank(cells, layout.width, width)) return undefined;
    if (names.every((name, index) => name === layout.names![index])) return this;
    const reordered = names.toSorted().join('\0') === layout.names.toSorted().join('\0');
    return reordered ? new Table({ ...layout, names }, this.dialect) : undefined;
  }

  /** The row, or why these cells are none. */
  row(cells: string[], width: number): Value | Refusal {
    if (this.takes(cells, width)) return this.maker.row(cells, width);
    const advice = this.dialect.tidy && width > 1 && width < this.layout.width ? '; short_rows allows fewer' : '';
    return new Refusal(`the row has ${counted(width, 'cell')}, and ${this.describeWidth()}${advice}`);
  }

  private describeWidth(): string {
    const { width, headerLine, names } = this.layout;
    if (names === null || headerLine === 0) return `the table has ${width}`;
    return `the header on line ${headerLine} has ${width}`;
  }
}

function shapeOf(reused: readonly string[], width: number): Shape {
  const cells = reused.slice(0, width);
  return { cells, kinds: cells.map(kindOf) };
}

/** With a digit, or a sign and a digit. */
function startsAsValue(cell: string): boolean {
  if (cell.length === 0) return false;
  const code = cell.charCodeAt(cell.length > 1 && cell.charCodeAt(0) === 0x2d ? 1 : 0);
  return code >= 0x30 && code <= 0x39;
}

function glance(text: string): number {
  return text === '' ? 0 : (text.length * 128 + text.charCodeAt(0)) & 0xff;
}

export function isBlank(cells: readonly string[], from: number, to: number): boolean {
  for (let index = from; index < to; index++) if (cells[index] !== '') return false;
  return true;
}
