import { Refusal } from '../../core/base/errors.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import type { Origin } from '../../core/message/identity.ts';
import type { Batch } from '../../core/message/message.ts';
import { rowBuilder, type RowBuilder } from '../../core/message/row-builder.ts';
import { integer, isArray, isObject, type ValueObject } from '../../core/message/value.ts';
import type { Timestamp } from '../../core/time/timestamp.ts';
import { distinctNames } from '../../formats/csv/parser.ts';
import type { Cell, Column, RowPage } from './driver.ts';

/** What an `args_mapping` makes of one message. Throws a `Refusal`. */
export function argumentsOf(mapping: Mapping | undefined, batch: Batch, index: number): readonly Cell[] {
  if (mapping === undefined) return [];
  const args = mapping.query(batch, index);
  if (!isArray(args)) throw new Refusal('args_mapping must give an array');
  for (let at = 0; at < args.length; at++) {
    const arg = args[at];
    if (typeof arg === 'object' && (isArray(arg) || isObject(arg))) {
      const kind = isArray(arg) ? 'array' : 'object';
      throw new Refusal(`item ${at} of args_mapping is an ${kind}; add .string() to store it as JSON`);
    }
  }
  return args as readonly Cell[];
}

export function integerFromText(text: string): number | bigint {
  return text.length <= 15 ? Number(text) : integer(BigInt(text));
}

/** Such as `2024-03-05 06:07:08.12`, as the clocks of its own zone show it. */
export function wallClockText(time: Timestamp): string {
  return time
    .toString()
    .replace('T', ' ')
    .replace(/(?:Z|[-+]\d\d:\d\d)$/, '');
}

export function cellBytes(cell: unknown): number {
  return typeof cell === 'string' || cell instanceof Uint8Array ? 8 + cell.length : 8;
}

/** A join may give two columns one name, and a row must keep both. */
export function distinctColumns(columns: readonly Column[]): Column[] {
  return distinctNames(columns.map(({ name }) => name)).map((name, index) => ({ ...columns[index], name }));
}

/** Changes the page's cells into what messages hold. */
export function present({ columns, cells }: RowPage): void {
  columns.forEach((column, first) => {
    if (column.present === undefined) return;
    for (let at = first; at < cells.length; at += columns.length) {
      const cell = cells[at]!;
      if (cell !== null) cells[at] = column.present(cell);
    }
  });
}

/** After `present`: the rows that hold text which could not be decoded, each with the reason. */
export function undecodedRows({ columns, cells }: RowPage): Map<number, string> {
  const reasons = new Map<number, string>();
  columns.forEach(({ name, undecodable }, first) => {
    if (undecodable === undefined) return;
    for (let at = first, row = 0; at < cells.length; at += columns.length, row++) {
      if (cells[at] instanceof Uint8Array && !reasons.has(row)) reasons.set(row, `the text in ${name} ${undecodable}`);
    }
  });
  return reasons;
}

/** Remembers the names and the builder for a query's columns, which seldom change between its results. */
export class RowShape {
  /** The same array for as long as the columns are the same. */
  names: readonly string[] = [];
  build: RowBuilder = () => ({});
  origin: Origin = {};

  fit(columns: readonly Column[]): this {
    const known = this.origin.columns ?? [];
    const differs = ({ name, type }: Column, at: number): boolean =>
      name !== known[at]![0] || (type ?? null) !== known[at]![1];
    if (columns.length !== known.length || columns.some(differs)) {
      this.origin = { columns: columns.map(({ name, type }) => [name, type ?? null]) };
      this.names = columns.map(({ name }) => name);
      this.build = rowBuilder(this.names);
    }
    return this;
  }

  /** Throws a `Refusal` if any of the text cannot be decoded. */
  rows(page: RowPage): ValueObject[] {
    const rows = this.allRows(page);
    for (const reason of undecodedRows(page).values()) throw new Refusal(reason);
    return rows;
  }

  allRows(page: RowPage): ValueObject[] {
    present(page);
    const { build } = this.fit(page.columns);
    const rows: ValueObject[] = [];
    for (let at = 0; at < page.cells.length; at += page.columns.length) rows.push(build(page.cells, at));
    return rows;
  }
}
