/** Dot paths. Changing a value copies the objects and arrays along the path, and shares the rest. */
import {
  copyObject,
  getField,
  isArray,
  isObject,
  setField,
  type Value,
  type ValueObject,
} from '../../core/message/value.ts';
import { Failure } from './failure.ts';
import { typeName, type Result } from './values.ts';

export type Path = readonly string[];

/** In the text of a path, `~1` stands for a dot and `~0` for a tilde. */
export function parsePath(text: string): Path {
  const segments = text.split('.');
  return text.includes('~') ? segments.map((key) => key.replaceAll('~1', '.').replaceAll('~0', '~')) : segments;
}

export function pathText(path: Path): string {
  return path.map((key) => key.replaceAll('~', '~0').replaceAll('.', '~1')).join('.');
}

const INDEX = /^[-+]?\d+$/;

/** Whether this segment of a path means anything on an array. */
export function appliesToArrays(key: string): boolean {
  return key === '*' || INDEX.test(key);
}

/** Undefined if there is nothing there. On an array, `*` gathers what the rest of the path finds in each item. */
export function getPath(start: Result, path: Path, from: number = 0): Value | undefined {
  let value = start as Value | undefined;
  for (let depth = from; depth < path.length && value !== undefined; depth++) {
    const key = path[depth]!;
    if (!isArray(value)) value = isObject(value) ? getField(value, key) : undefined;
    else if (key !== '*') value = INDEX.test(key) ? value[Number(key)] : undefined;
    else if (depth === path.length - 1) return value;
    else {
      const found = value.map((item) => getPath(item, path, depth + 1)).filter((item) => item !== undefined);
      return found.length > 0 ? found : undefined;
    }
  }
  return value;
}

/** A copy without one field. `delete` would put the object in V8's slow dictionary mode. */
export function omitField(object: ValueObject, omitted: string): Record<string, Value> {
  const copy: Record<string, Value> = {};
  for (const key in object) if (key !== omitted) setField(copy, key, object[key]!);
  return copy;
}

const COLLISION = new Failure('encountered value collision whilst building path');

/** Makes objects where the path meets null or nothing. On an array, `-` appends. */
export function setPath(within: Result, path: Path, value: Value, depth: number = 0): Value | Failure {
  if (depth === path.length) return value;
  const key = path[depth]!;
  if (within === null || isObject(within)) {
    const child = setPath(within && (getField(within, key) ?? null), path, value, depth + 1);
    if (child instanceof Failure) return child;
    const copy = within === null ? {} : copyObject(within);
    setField(copy, key, child);
    return copy;
  }
  if (!isArray(within)) return COLLISION;
  const index = key === '-' ? within.length : Number(key);
  const problem = key === '-' ? undefined : indexProblem(key, within.length);
  if (problem) return new Failure(`failed to resolve path segment '${depth}': found array but ${problem}`);
  const child = setPath(within[index] ?? null, path, value, depth + 1);
  return child instanceof Failure ? child : within.toSpliced(index, 1, child);
}

function indexProblem(key: string, length: number): string | undefined {
  if (!INDEX.test(key)) {
    return `segment value '${key}' could not be parsed into array index: ${notAnIndex(key)}`;
  }
  if (Number(key) < 0) return `index '${key}' is invalid`;
  return Number(key) < length ? undefined : `index '${key}' exceeded target array size of '${length}'`;
}

function notAnIndex(key: string): string {
  return `strconv.Atoi: parsing "${key}": invalid syntax`;
}

/** As `setPath`, in the words of an assignment to `root`. */
export function assignPath(root: Result, path: Path, value: Value): Value | Failure {
  const changed = setPath(root, path, value);
  if (!(changed instanceof Failure)) return changed;
  const job = `unable to set target path ${pathText(path)}`;
  if (changed !== COLLISION) return changed.within(job);
  let depth = 0;
  for (; isObject(root); depth++) root = getField(root, path[depth]!) ?? null;
  const culprit = depth === 0 ? 'the root' : pathText(path.slice(0, depth));
  return new Failure(`${job} as the value of ${culprit} was a non-object type (${typeName(root)})`);
}

export function deletePath(within: Result, path: Path): Value | Failure {
  const key = path.at(-1)!;
  const above = path.slice(0, -1);
  const parent = above.includes('*') ? undefined : getPath(within, above);
  if (isObject(parent)) {
    return Object.hasOwn(parent, key) ? setPath(within, above, omitField(parent, key)) : new Failure('field not found');
  }
  if (!isArray(parent)) return new Failure('not an object or array');
  if (above.length === 0) return new Failure('unable to delete array index at root of path');
  if (!INDEX.test(key)) return new Failure(`failed to parse array index '${key}': ${notAnIndex(key)}`);
  if (parent[Number(key)] === undefined) return new Failure('out of bounds');
  return setPath(within, above, parent.toSpliced(Number(key), 1));
}
