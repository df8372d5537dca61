import { sameKeys } from '../core/message/json-write.ts';
import { rowBuilder, type RowBuilder } from '../core/message/row-builder.ts';
import { setField, type Value, type ValueObject } from '../core/message/value.ts';

/** Compiling a builder costs as much as building this many objects without one. */
const USES_BEFORE_COMPILING = 64;
const REMEMBERED_FIRST_NAMES = 1024;
const REMEMBERED_FOR_EACH = 8;

/** The names of an object's fields, in order. A record holds them once, however many objects have them. */
export class Shape {
  /** The last list of shapes that this one was added to, and its place there. */
  listedIn: Shape[] | undefined;
  place = 0;
  private uses = 0;
  private compiled: RowBuilder | undefined;

  constructor(readonly names: readonly string[]) {}

  /** The values start at `cells[1]`. */
  build(cells: readonly Value[]): ValueObject {
    if (this.compiled !== undefined) return this.compiled(cells, 1);
    if (++this.uses === USES_BEFORE_COMPILING) this.compiled = rowBuilder(this.names);
    const object: Record<string, Value> = {};
    this.names.forEach((name, index) => setField(object, name, cells[index + 1]!));
    return object;
  }
}

/** Recently seen shapes. A stream's objects have few. */
export class Shapes {
  private readonly byFirstName = new Map<string | undefined, Shape[]>();

  of(names: readonly string[]): Shape {
    const known = this.byFirstName.get(names[0]) ?? [];
    for (const shape of known) if (sameKeys(shape.names, names)) return shape;
    const shape = new Shape(names);
    if (this.byFirstName.size >= REMEMBERED_FIRST_NAMES) this.byFirstName.clear();
    this.byFirstName.set(names[0], [shape, ...known.slice(0, REMEMBERED_FOR_EACH - 1)]);
    return shape;
  }
}
