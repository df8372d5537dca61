/** The differences between two values, as the list that Bento's `diff` gives and its `patch` takes. */
import { Refusal } from '../../core/base/errors.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { sortedKeys } from '../../core/message/shape.ts';
import {
  copyObject,
  getField,
  isArray,
  isObject,
  MAX_DEPTH,
  setField,
  tooDeep,
  type Value,
  type ValueObject,
} from '../../core/message/value.ts';
import { toText, typeName } from './values.ts';

/** Two values have the same identity if they have the same type and the same JSON. */
const identity = (value: Value): string => typeName(value) + jsonText(value);

export function diff(before: Value, after: Value): Value[] {
  const changes: Value[] = [];

  function compare(from: Value | undefined, to: Value | undefined, path: readonly string[]): void {
    if (from === to) return;
    if (path.length > MAX_DEPTH) throw tooDeep();
    if (isArray(from) && isArray(to)) {
      const [gone, added] = [unmatched(from, to), unmatched(to, from)];
      for (const index of new Set([...gone.keys(), ...added.keys()]))
        compare(gone.get(index), added.get(index), [...path, String(index)]);
    } else if (isObject(from) && isObject(to)) {
      const keys = new Set([...sortedKeys(Object.keys(from)), ...sortedKeys(Object.keys(to))]);
      for (const key of keys) compare(getField(from, key), getField(to, key), [...path, key]);
    } else if (from === undefined || to === undefined || identity(from) !== identity(to)) {
      const type = from === undefined ? 'create' : to === undefined ? 'delete' : 'update';
      changes.push({ From: from ?? null, Path: path, To: to ?? null, Type: type });
    }
  }

  compare(before, after === null && isObject(before) ? {} : after, []);
  return changes;
}

/** The items, by index, that have no partner among `others`. Order does not count. */
function unmatched(items: readonly Value[], others: readonly Value[]): Map<number, Value> {
  const spare = new Map<string, number>();
  for (const key of others.map(identity)) spare.set(key, (spare.get(key) ?? 0) + 1);
  const left = new Map<number, Value>();
  items.forEach((item, index) => {
    const key = identity(item);
    const partners = spare.get(key) ?? 0;
    if (partners > 0) spare.set(key, partners - 1);
    else left.set(index, item);
  });
  return left;
}

interface Change {
  readonly type: string;
  readonly path: readonly string[];
  readonly to: Value;
}

export function patch(value: Value, changelog: readonly Value[]): Value {
  return applied(value, changelog.map(readChange), 0) ?? null;
}

function readChange(entry: Value): Change {
  const fields: ValueObject = isObject(entry) ? entry : {};
  const field = (name: string): Value => getField(fields, name) ?? getField(fields, name.toLowerCase()) ?? null;
  const [type, path] = [field('Type'), field('Path') ?? []];
  if ((type !== 'create' && type !== 'update' && type !== 'delete') || !isArray(path)) {
    throw new Refusal('each change needs a Type of create, update or delete, and a Path that is an array');
  }
  if (path.length > MAX_DEPTH) throw tooDeep();
  return { type, path: path.map(toText), to: field('To') };
}

/** Applies changes whose paths all lead, in `depth` steps, to `value`. Undefined if it is deleted. */
function applied(value: Value | undefined, changes: readonly Change[], depth: number): Value | undefined {
  let result = value;
  const inner = new Map<string, Change[]>();
  for (const change of changes) {
    const step = change.path[depth];
    if (step === undefined) {
      result = change.type === 'delete' ? undefined : change.to;
      inner.clear();
    } else if (inner.has(step)) inner.get(step)!.push(change);
    else inner.set(step, [change]);
  }
  if (inner.size === 0) return result;
  if (isArray(result)) return appliedToArray(result, inner, depth + 1);
  const fields = isObject(result) ? copyObject(result) : {};
  for (const [key, below] of inner) {
    const field = applied(getField(fields, key), below, depth + 1);
    if (field === undefined) delete fields[key];
    else setField(fields, key, field);
  }
  return isObject(result) || Object.keys(fields).length > 0 ? fields : result;
}

/** The index of a deletion or an update is in the old array, and that of a creation in the new. */
function appliedToArray(
  items: readonly Value[],
  byIndex: ReadonlyMap<string, readonly Change[]>,
  depth: number,
): Value[] {
  const kept: (Value | undefined)[] = [...items];
  const created: [index: number, Value][] = [];
  for (const [step, changes] of byIndex) {
    if (!/^\d+$/.test(step)) throw new Refusal(`a change has "${step}" for an index of an array`);
    const index = Number(step);
    const isNew =
      index >= items.length || changes.every(({ type, path }) => type === 'create' && path.length === depth);
    const item = applied(isNew ? undefined : items[index], changes, depth);
    if (!isNew) kept[index] = item;
    else if (item !== undefined) created.push([index, item]);
  }
  created.sort(([left], [right]) => right - left);
  const result: Value[] = [];
  for (const item of kept) {
    while ((created.at(-1)?.[0] ?? Infinity) <= result.length) result.push(created.pop()![1]);
    if (item !== undefined) result.push(item);
  }
  return result.concat(created.reverse().map(([, item]) => item));
}
