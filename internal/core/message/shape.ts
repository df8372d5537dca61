/** What is known about objects with one list of keys. A stream's objects have few such lists. */
import type { ByteWriter } from '../base/bytes.ts';
import { rowBuilder, type RowBuilder } from './row-builder.ts';
import { compareText, setField, type Value, type ValueObject } from './value.ts';

/** Compiling a builder costs as much as building this many objects without one. */
const BUILDS_BEFORE_COMPILING = 64;
const REMEMBERED_FIRST_KEYS = 1024;
const REMEMBERED_FOR_EACH = 8;

export type ObjectWriter = (out: ByteWriter, object: ValueObject, depth: number) => void;

export class Shape {
  /** How often it has been written as JSON, and the code made for that once it has come often. */
  writes = 0;
  writer: ObjectWriter | undefined;
  private builds = 0;
  private builder: RowBuilder | undefined;
  private inOrder: readonly string[] | undefined;

  constructor(readonly keys: readonly string[]) {}

  get sorted(): readonly string[] {
    return (this.inOrder ??= this.keys.toSorted(compareText));
  }

  /** An object of the values that start at `from`. */
  build(values: readonly Value[], from: number): ValueObject {
    if (this.builder !== undefined) return this.builder(values, from);
    if (++this.builds === BUILDS_BEFORE_COMPILING) this.builder = rowBuilder(this.keys);
    const object: Record<string, Value> = {};
    this.keys.forEach((key, index) => setField(object, key, values[from + index]!));
    return object;
  }
}

const byFirstKey = new Map<string | undefined, Shape[]>();

export function shapeOf(keys: readonly string[]): Shape {
  const known = byFirstKey.get(keys[0]) ?? [];
  for (const shape of known) if (sameKeys(shape.keys, keys)) return shape;
  const shape = new Shape(keys);
  if (byFirstKey.size >= REMEMBERED_FIRST_KEYS) byFirstKey.clear();
  byFirstKey.set(keys[0], [shape, ...known.slice(0, REMEMBERED_FOR_EACH - 1)]);
  return shape;
}

/** `likely` is tried first, which needs no list of the object's keys. */
export function shapeOfObject(object: ValueObject, likely: Shape | undefined): Shape {
  if (likely === undefined) return shapeOf(Object.keys(object));
  const { keys } = likely;
  let count = 0;
  for (const key in object) if (key !== keys[count++]) return shapeOf(Object.keys(object));
  return count === keys.length ? likely : shapeOf(Object.keys(object));
}

export function sortedKeys(keys: readonly string[]): readonly string[] {
  return keys.length < 2 ? keys : shapeOf(keys).sorted;
}

export function sameKeys(left: readonly string[], right: readonly string[]): boolean {
  if (left.length !== right.length) return false;
  for (let index = 0; index < left.length; index++) if (left[index] !== right[index]) return false;
  return true;
}
