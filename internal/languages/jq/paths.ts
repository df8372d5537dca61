/** Reading and changing the parts of a value. A key is a string, a number or, for a slice, `{ start, end }`. */
import { Refusal } from '../../core/base/errors.ts';
import { getField, isArray, isObject, setField, type Value, type ValueObject } from '../../core/message/value.ts';
import { MOST_ITEMS, tooMany, type Filter, type Frame, type Trail } from './filter.ts';
import { asArray, asFloat, compare, expected, isNumber, preview } from './values.ts';

export type Path = readonly Value[];

export function index(within: Value, key: Value): Value {
  if (typeof key === 'string') {
    return isObject(within) ? (getField(within, key) ?? null) : within === null ? null : expected('an object', within);
  }
  if (!isNumber(key) && !isArray(key) && !isObject(key))
    throw new Refusal(`cannot index ${preview(within)} with: ${preview(key)}`);
  if (within === null) return null;
  if (isArray(key)) return placesOf(asArray(within), key);
  if (typeof within === 'string') {
    const part = index(Array.from(within), key);
    return isArray(part) ? (part as string[]).join('') : part;
  }
  const items = asArray(within);
  return isNumber(key) ? (items.at(Number(key)) ?? null) : items.slice(...boundsOf(key, items.length));
}

/** Where `part` starts, each time that it occurs. */
export function placesOf(items: readonly Value[], part: readonly Value[]): number[] {
  const places: number[] = [];
  for (let start = 0; part.length > 0 && start + part.length <= items.length; start++) {
    if (part.every((item, offset) => compare(items[start + offset]!, item) === 0)) places.push(start);
  }
  return places;
}

function boundsOf({ start = null, end = null }: ValueObject, length: number): [number, number] {
  const clamp = (place: number): number => Math.min(Math.max(place < 0 ? place + length : place, 0), length);
  const from = clamp(Math.trunc(asFloat(start ?? 0)));
  return [from, Math.max(clamp(Math.trunc(asFloat(end ?? length))), from)];
}

export function getPath(value: Value, path: Path): Value {
  return path.reduce(index, value);
}

export function eachPath(filter: Filter, input: Value, frame: Frame, visit: (path: Path) => void): void {
  filter(input, null, frame, (value, trail) => {
    if (trail === undefined) throw new Refusal(`invalid path against: ${preview(value)}`);
    const path: Value[] = [];
    for (let step: Trail = trail; step !== null; step = step.before) path.push(step.key);
    visit(path.reverse());
  });
}

/** Stands in for a part until all deletions are known, so that one does not shift the places of the others. */
const HOLE: Value = new Uint8Array();

/** A series of changes to a value. Each array or object on their way is copied once, however many pass through it. */
export class Edit {
  private readonly copies = new Set<Value>();
  private readonly deletions: Path[] = [];

  constructor(private root: Value) {}

  get(path: Path): Value {
    const value = getPath(this.root, path);
    // The caller may keep it, so it and the copies inside it must not change again.
    if (this.copies.has(value) || isObject(path.at(-1))) this.copies.clear();
    return value;
  }

  set(path: Path, value: Value): void {
    this.root = this.setWithin(this.root, path, 0, value);
  }

  delete(path: Path): void {
    this.deletions.push(path);
  }

  finish(): Value {
    if (this.deletions.length === 0) return this.root;
    for (const path of this.deletions) if (this.holds(path)) this.set(path, HOLE);
    return this.root === HOLE ? null : this.withoutHoles(this.root);
  }

  private holds(path: Path): boolean {
    let value = this.root;
    for (const key of path) {
      if (value === HOLE || value === null) return false;
      const within = value;
      value = index(within, key);
      if (
        value === null &&
        (isArray(within) ? within.at(Number(key)) : getField(within as ValueObject, key as string)) === undefined
      )
        return false;
    }
    return true;
  }

  private withoutHoles(value: Value): Value {
    if (!this.copies.has(value)) return value;
    if (isArray(value)) return value.filter((item) => item !== HOLE).map((item) => this.withoutHoles(item));
    const kept: Record<string, Value> = {};
    for (const [key, field] of Object.entries(value as ValueObject))
      if (field !== HOLE) setField(kept, key, this.withoutHoles(field));
    return kept;
  }

  private setWithin(within: Value, path: Path, depth: number, value: Value): Value {
    if (depth === path.length) return value;
    const key = path[depth]!;
    const old = index(within, key);
    const part = this.setWithin(old, path, depth + 1, value);
    if (typeof key === 'string') {
      const fields = this.copies.has(within)
        ? (within as Record<string, Value>)
        : this.own({ ...(within as ValueObject) });
      setField(fields, key, part);
      return fields;
    }
    const items = this.copies.has(within) ? (within as Value[]) : this.own([...asArray(within ?? [])]);
    if (isObject(key)) {
      const [start, end] = boundsOf(key, items.length);
      const middle = part === HOLE ? asArray(old).map(() => HOLE) : asArray(part);
      return this.own(items.slice(0, start).concat(middle, items.slice(end)));
    }
    const written = Math.trunc(asFloat(key));
    const place = written < 0 ? written + items.length : written;
    if (!(place >= 0)) throw new Refusal(`array index should not be negative: ${written}`);
    if (place >= MOST_ITEMS) throw tooMany();
    while (items.length < place) items.push(null);
    items[place] = part;
    return items;
  }

  private own<T extends Value>(copy: T): T {
    this.copies.add(copy);
    return copy;
  }
}
