/** How the rows that have one list of fields go into a table as it is now. */
import { asError, Refusal } from '../../../core/base/errors.ts';
import type { Columns } from '../../../core/message/columns.ts';
import type { Value, ValueObject } from '../../../core/message/value.ts';
import type { Cell, SqlDialect } from '../driver.ts';
import type { Row } from '../row-statements.ts';
import { fitterFor, type TableColumn } from './fit.ts';
import { fittedName, shown } from './names.ts';
import type { Table } from './table.ts';

export interface RowKind {
  readonly fields: readonly string[];
  readonly source: Columns | undefined;
  readonly isDelete: boolean;
}

interface Step {
  readonly field: string;
  readonly isKey: boolean;
  fit(this: void, value: Exclude<Value, null>): Cell;
}

export class Plan {
  /** The fields that have no column, each with the name that one would have. */
  readonly unplaced = new Map<string, string>();
  /** Those of each row, in the table's order. */
  readonly columns: readonly TableColumn[];
  /** Why no such row can be written, if none can. */
  problem: Error | undefined;
  private readonly steps: Step[];

  /** `key` has the names of the key's columns. */
  constructor(table: Table, { fields, source, isDelete }: RowKind, key: readonly string[], dialect: SqlDialect) {
    const placed = new Map<TableColumn, string>();
    const taken = new Map<string, string>();
    const isKey = (name: string): boolean => key.some((part) => part.toLowerCase() === name.toLowerCase());
    for (const field of fields) {
      try {
        const name = fittedName(field, dialect);
        if (isDelete && !isKey(name)) continue;
        const column = table.find(name);
        const id = column?.name ?? name.toLowerCase();
        if (taken.has(id))
          throw new Refusal(`the fields ${shown(taken.get(id)!)} and ${shown(field)} differ only in letter case`);
        taken.set(id, field);
        if (column) placed.set(column, field);
        else this.unplaced.set(field, name);
      } catch (error) {
        this.problem ??= asError(error);
      }
    }
    const lacking = key.find((part) => ![...taken.keys()].some((name) => name.toLowerCase() === part.toLowerCase()));
    if (lacking !== undefined)
      this.problem ??= new Refusal(`the row has no field ${shown(lacking)}, which is in the key`);

    const types = new Map(source);
    this.columns = table.columns.filter((column) => placed.has(column));
    this.steps = this.columns.map((column) => {
      const field = placed.get(column)!;
      return { field, isKey: isKey(column.name), fit: fitterFor(column, types.get(field) ?? null, dialect.tables!) };
    });
  }

  /** Throws a `Refusal`. `noColumn` says why a field has none. */
  row(document: ValueObject, noColumn: (field: string) => Error): Row {
    if (this.problem) throw this.problem;
    if (this.unplaced.size > 0)
      for (const field of this.unplaced.keys()) if (document[field] !== null) throw noColumn(field);
    if (this.steps.length === 0) throw new Refusal('the row has no value to write');
    const { steps } = this;
    // oxlint-disable-next-line unicorn/no-new-array -- `map` would make a closure for each row
    const cells = new Array<Cell>(steps.length);
    for (let at = 0; at < steps.length; at++) {
      const { field, isKey, fit } = steps[at]!;
      const value = document[field]!;
      cells[at] = value === null ? null : fit(value);
      if (isKey && cells[at] === null) throw new Refusal(`the field ${shown(field)} of the key has no value`);
    }
    return cells;
  }
}
