/** One table of a file: which records are its rows, and how they are made. */
import { Refusal } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import type { Value } from '../../core/message/value.ts';
import type { Marks, StoredColumn } from './columns.ts';
import { indexOfName, type Dialect } from './dialect.ts';
import type { Layout } from './layout.ts';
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
    const { tidy, lazyQuotes, decimal = null, nullValues } = dialect;
    const { delimiter, width } = layout;
    this.maker = new RowMaker(
      { delimiter, tidy, lazyQuotes, names: names ?? null, width, typed, decimal, nullValues },
      this.marks,
    );
    this.headerNames = new Set(dialect.tidy ? layout.names : []);
    for (const name of this.headerNames) this.glances[glance(name)] = 1;
  }

  /** The layout, with what the rows so far have added to it. */
  get learnt(): Layout {
    const { layout, dialect, marks } = this;
    const point = dialect.decimal === undefined && layout.delimiter === ';' && !marks.doubtsPoint;
    return point === layout.point ? layout : { ...layout, point };
  }

  get passesTitles(): boolean {
    return this.dialect.headerRow === 'auto' && this.layout.headerLine > 1;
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
    const expected = this.layout.width;
    if (
      width !== expected &&
      expected >= 0 &&
      !(this.dialect.tidy && width > expected && isBlank(cells, expected, width))
    ) {
      return new Refusal(`the row has ${width} ${width === 1 ? 'cell' : 'cells'}, and ${this.describeWidth()}`);
    }
    return this.maker.row(cells, width);
  }

  private describeWidth(): string {
    const { width, headerLine, names } = this.layout;
    if (names === null || headerLine === 0) return `the table has ${width}`;
    return `the header on line ${headerLine} has ${width}`;
  }
}

function glance(text: string): number {
  return text === '' ? 0 : (text.length * 128 + text.charCodeAt(0)) & 0xff;
}

export function isBlank(cells: readonly string[], from: number, to: number): boolean {
  for (let index = from; index < to; index++) if (cells[index] !== '') return false;
  return true;
}

/** Says what the user might not expect of how a file is being read. */
export function describeGuesses({ layout, missing, passesTitles }: Table, path: string, log: Logger): void {
  if (passesTitles)
    log.limited.info(`${path}: line ${layout.headerLine} is taken as the header; header_row overrides that`);
  if (missing.length > 0) log.limited.warn(`${path} has no column ${missing.join(' or ')}, which columns declares`);
}
