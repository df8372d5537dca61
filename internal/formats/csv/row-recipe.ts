/**
 * The step from a record's cells to a row. A buffer stores a recipe beside the text of its rows, so what a stored recipe
 * makes of a stored text is part of the buffer's format, and may never change.
 */
import { Refusal } from '../../core/base/errors.ts';
import type { Columns } from '../../core/message/columns.ts';
import type { SourceText } from '../../core/message/message.ts';
import { rowBuilder, type RowBuilder } from '../../core/message/row-builder.ts';
import type { Value } from '../../core/message/value.ts';
import { cellReader, type CellReader, type Marks, type StoredColumn } from './columns.ts';
import type { Quoting } from './parser.ts';

export type Recipe = {
  readonly delimiter: string;
  readonly tidy: boolean;
  readonly lazyQuotes: boolean;
  readonly quoting?: Quoting;
  /** The keys of each row; null if rows are arrays. */
  readonly names: readonly string[] | null;
  /** Negative for any. */
  readonly width: number;
  readonly typed: readonly StoredColumn[];
  readonly decimal: '.' | ',' | null;
  readonly nullValues: readonly string[];
};

export class RowMaker {
  readonly columns: Columns | undefined;
  private readonly typed: { readonly index: number; readonly read: CellReader }[];
  private readonly build: RowBuilder | undefined;

  constructor(
    readonly recipe: Recipe,
    marks: Marks = { doubtsPoint: false },
  ) {
    const spelling = { decimal: recipe.decimal ?? undefined, nullValues: recipe.nullValues };
    this.typed = recipe.typed.map(({ index, ...spec }) => ({ index, read: cellReader(spec, spelling, marks) }));
    const types = new Map(recipe.typed.map(({ index, type }) => [index, type === 'number' ? 'float' : type] as const));
    this.columns = recipe.names?.map((name, index) => [name, types.get(index) ?? null]);
    this.build = recipe.names ? rowBuilder(recipe.names) : undefined;
  }

  /** The row, or why these cells are none. Those that are absent at the end are empty. It uses `cells` up. */
  row(cells: string[], width: number): Value | Refusal {
    for (let index = width; index < this.recipe.width; index++) cells[index] = '';
    if (this.build === undefined) return cells.slice(0, this.recipe.width < 0 ? width : this.recipe.width);
    for (const { index, read } of this.typed) {
      const cell = cells[index]!;
      try {
        (cells as Value[])[index] = read(cell);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return new Refusal(
          `column ${this.recipe.names![index]}: ${JSON.stringify(cell.slice(0, 100))} ${error.message}`,
        );
      }
    }
    return this.build(cells, 0);
  }
}

const CELL_BYTES = 16;

/** With no rows yet. */
export function sourceText(recipe: Recipe, text: string): SourceText {
  return { recipe, text, starts: [], ends: [], rowBytes: CELL_BYTES * Math.max(recipe.width, 1) };
}
