/**
 * Values as cells: MessagePack's scalars and arrays, and nothing else. An array's first item says what it holds: the
 * place of an object's shape, or one of the tags below. With no maps and no extensions, no key is special.
 */
import { shapeOf, type Shape } from '../core/message/shape.ts';
import {
  isArray,
  isObject,
  isPlainNumber,
  MAX_DEPTH,
  NumberText,
  WholeFloat,
  type Value,
  type ValueObject,
} from '../core/message/value.ts';
import { Timestamp } from '../core/time/timestamp.ts';

export type Cell = null | boolean | string | number | bigint | Uint8Array | Cell[];

const ARRAY = -1;
const NUMBER_TEXT = -2;
const WHOLE_FLOAT = -3;
const TIMESTAMP = -4;

/** In metadata: the value that the message before had under this name. */
const DITTO: Cell = [];

/** A mapping may nest a document deeper than JSON allows, and a later one take it out again. */
export const DEEPEST = MAX_DEPTH + 200;

/** Turns the values of one record into cells, and collects their shapes. */
export class Flattener {
  /** Each with its place. */
  readonly shapes = new Map<Shape, number>();
  /** Whether anything deeper than `DEEPEST` was left out. */
  cut = false;
  /** Whether any value will come back as another. */
  changed = false;

  /** With `asJson`, it comes back as if it had been written as JSON and read again, except that bytes stay bytes. */
  cell(value: Value, asJson: boolean, depth = 1): Cell {
    if (typeof value === 'string') return value;
    if (typeof value === 'number')
      return value !== 0 && (!asJson || isPlainNumber(value)) ? value : this.oddNumber(value);
    if (typeof value !== 'object' || value === null) return value;
    if (depth > DEEPEST) {
      this.cut = true;
      return null;
    }
    if (isObject(value)) {
      const cells = this.cellsFor(value);
      let next = 1;
      for (const name in value) cells[next++] = this.cell(value[name]!, asJson, depth + 1);
      return cells;
    }
    if (!isArray(value)) {
      this.changed ||= asJson && (value instanceof WholeFloat || value instanceof Timestamp);
      return leafCell(value, asJson);
    }
    const cells: Cell[] = [ARRAY];
    for (const item of value) cells.push(this.cell(item, asJson, depth + 1));
    return cells;
  }

  metadata(metadata: ValueObject, previous: ValueObject): Cell {
    const cells = this.cellsFor(metadata);
    let next = 1;
    for (const name in metadata) {
      const value = metadata[name]!;
      cells[next++] = value === previous[name] ? DITTO : this.cell(value, false);
    }
    return cells;
  }

  /** A zero, whose sign msgpackr drops, or a float that keeps its spelling once it has been JSON. */
  private oddNumber(value: number): Cell {
    if (Object.is(value, 0) || !Number.isFinite(value)) return value;
    this.changed = true;
    return value === 0 ? 0 : [NUMBER_TEXT, String(value)];
  }

  private cellsFor(object: ValueObject): Cell[] {
    const shape = shapeOf(Object.keys(object));
    if (!this.shapes.has(shape)) this.shapes.set(shape, this.shapes.size);
    // oxlint-disable-next-line unicorn/no-new-array -- growing it a cell at a time is several times slower
    const cells = new Array<Cell>(shape.keys.length + 1);
    cells[0] = this.shapes.get(shape)!;
    return cells;
  }
}

function leafCell(value: Uint8Array | NumberText | WholeFloat | Timestamp, asJson: boolean): Cell {
  if (value instanceof NumberText) return [NUMBER_TEXT, value.text];
  if (value instanceof WholeFloat) {
    if (Object.is(value.value, -0)) return [asJson ? NUMBER_TEXT : WHOLE_FLOAT, '-0'];
    return asJson ? value.value : [WHOLE_FLOAT, String(value.value)];
  }
  if (!(value instanceof Timestamp)) return value;
  return asJson ? value.toString() : [TIMESTAMP, value.seconds, value.nanos, value.offset, value.zone];
}

/** Uses `cell` up. */
export function revive(cell: Cell, shapes: readonly Shape[], previous?: ValueObject): Value {
  if (!Array.isArray(cell)) return cell;
  const tag = cell[0] as number;
  if (tag === NUMBER_TEXT) return new NumberText(cell[1] as string);
  if (tag === WHOLE_FLOAT) return new WholeFloat(Number(cell[1]));
  if (tag === TIMESTAMP) return new Timestamp(...(cell.slice(1) as [number, number, number, string]));

  const values: Value[] = cell;
  for (let index = 1; index < cell.length; index++) {
    const item = cell[index]!;
    if (!Array.isArray(item)) continue;
    values[index] = item.length > 0 ? revive(item, shapes) : previous![shapes[tag]!.keys[index - 1]!]!;
  }
  return tag === ARRAY ? values.slice(1) : shapes[tag]!.build(values, 1);
}
