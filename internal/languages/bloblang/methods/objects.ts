import { sortedKeys } from '../../../core/message/shape.ts';
import { getField, isArray, isObject, setField, type Value, type ValueObject } from '../../../core/message/value.ts';
import { Failure, orThrow, wrongType } from '../failure.ts';
import { kind, readAll } from '../kinds.ts';
import { keepBoth, mergeInto, mergeObjects, type Clash } from '../merge.ts';
import { deletePath, getPath, parsePath, setPath } from '../paths.ts';
import { defineMethod, param, type MethodFamily, type Outcome } from '../table.ts';
import { DELETED, NOTHING, typeName, type Result } from '../values.ts';

const pathParam = param.string('path', 'A dot path. In it, `~1` stands for a dot and `~0` for a tilde.');

/** Several paths by their first keys. `whole` marks a key where one of them ends. */
type Selection = Map<string, { whole: boolean; readonly inside: Selection }>;

function selectionOf(paths: readonly Value[]): Selection {
  const top: Selection = new Map();
  for (const path of orThrow(readAll(kind.string, paths, (index) => `argument ${index}`))) {
    let entry = { whole: false, inside: top };
    for (const key of parsePath(path)) {
      if (!entry.inside.has(key)) entry.inside.set(key, { whole: false, inside: new Map() });
      entry = entry.inside.get(key)!;
    }
    entry.whole = true;
  }
  return top;
}

function keep(object: ValueObject, selection: Selection): ValueObject {
  const kept: Record<string, Value> = {};
  for (const [key, { inside }] of selection) {
    const value = getField(object, key);
    if (value !== undefined) setField(kept, key, inside.size > 0 && isObject(value) ? keep(value, inside) : value);
  }
  return kept;
}

function drop(object: ValueObject, selection: Selection): ValueObject {
  const kept: Record<string, Value> = {};
  for (const key in object) {
    const value = object[key]!;
    const entry = selection.get(key);
    if (!entry?.whole) setField(kept, key, entry && isObject(value) ? drop(value, entry.inside) : value);
  }
  return kept;
}

function merge(target: Result, other: Value, clash: Clash): Outcome {
  if (isArray(target)) return keepBoth(target, other);
  return isObject(target) ? mergeObjects(target, other, clash) : wrongType(target, 'object', 'array');
}

/** Grows the arrays that it made itself in place, or many objects would take quadratic time. */
function squash(objects: readonly Value[]): Value {
  const made = new Set<Value>();
  const clash: Clash = (first, second) => {
    const both = (made.has(first) ? first : keepBoth(first, [])) as Value[];
    for (const item of isArray(second) ? second : [second]) both.push(item);
    made.add(both);
    return both;
  };
  return objects.reduce<Record<string, Value>>((all, object) => mergeInto(all, object, clash), {});
}

function collapseInto(flat: Record<string, Value>, path: string, value: Value, includeEmpty: boolean): void {
  const entries = isArray(value) || isObject(value) ? Object.entries(value) : undefined;
  if (entries === undefined || (includeEmpty && entries.length === 0)) return setField(flat, path, value);
  for (const [key, item] of entries) collapseInto(flat, path === '' ? key : `${path}.${key}`, item, includeEmpty);
}

export const objectMethods: MethodFamily = {
  title: 'Objects',
  entries: [
    defineMethod({
      name: 'get',
      summary: 'The value at a path, or null. On an array, a number picks an item and `*` stands for each.',
      target: kind.any,
      params: [pathParam],
      examples: [['root = this.rates.get(this.currency)', '{"currency":"EUR","rates":{"EUR":1.1}}', '1.1']],
      run: (value, path) => getPath(value, parsePath(path)) ?? null,
    }),
    defineMethod({
      name: 'exists',
      summary: 'Whether there is a value, even null, at a path.',
      target: kind.any,
      params: [pathParam],
      examples: [['root = [this.exists("a.b"), this.exists("c")]', '{"a":{"b":null}}', '[true,false]']],
      prepare(text) {
        const path = parsePath(text);
        return (value) => getPath(value, path) !== undefined;
      },
    }),
    defineMethod({
      name: 'set',
      summary: 'A copy with a value put at a path. `deleted()` removes what is there.',
      target: kind.any,
      params: [pathParam, param.result('value', 'What to put there.')],
      bareErrors: true,
      examples: [['root = {}.set(this.name, this.value)', '{"name":"pump.rpm","value":900}', '{"pump":{"rpm":900}}']],
      run: (within, path, value) =>
        value === DELETED
          ? deletePath(within, parsePath(path))
          : setPath(within, parsePath(path), value === NOTHING ? null : value),
    }),
    defineMethod({
      name: 'keys',
      summary: 'The keys of an object, in order.',
      target: kind.object,
      examples: [['root = this.keys()', '{"b":1,"a":2}', '["a","b"]']],
      run: (object) => sortedKeys(Object.keys(object)),
    }),
    defineMethod({
      name: 'values',
      summary: 'The values of an object, in the order of their keys.',
      target: kind.object,
      examples: [['root = this.values()', '{"b":1,"a":2}', '[2,1]']],
      run: (object) => sortedKeys(Object.keys(object)).map((key) => object[key]!),
    }),
    defineMethod({
      name: 'key_values',
      summary: 'Each field of an object as an object with its `key` and `value`, in the order of the keys.',
      target: kind.object,
      examples: [['root = this.key_values()', '{"a":2}', '[{"key":"a","value":2}]']],
      run: (object) => sortedKeys(Object.keys(object)).map((key) => ({ key, value: object[key]! })),
    }),
    defineMethod({
      name: 'with',
      summary: 'An object with only the fields at these paths.',
      target: kind.object,
      variadic: true,
      params: [param.array('paths', 'Dot paths to keep.')],
      bareErrors: true,
      examples: [
        [
          'root = this.with("id", "user.name")',
          '{"id":7,"ip":"x","user":{"name":"Al","pin":1}}',
          '{"id":7,"user":{"name":"Al"}}',
        ],
      ],
      prepare(paths) {
        const selection = selectionOf(paths);
        return (object) => keep(object, selection);
      },
    }),
    defineMethod({
      name: 'without',
      summary: 'An object without the fields at these paths.',
      target: kind.object,
      variadic: true,
      params: [param.array('paths', 'Dot paths to remove.')],
      examples: [
        ['root = this.without("ip", "user.pin")', '{"ip":"x","user":{"name":"Al","pin":1}}', '{"user":{"name":"Al"}}'],
      ],
      prepare(paths) {
        const selection = selectionOf(paths);
        return (object) => drop(object, selection);
      },
    }),
    defineMethod({
      name: 'merge',
      summary:
        'Joins two objects, at every depth. Where both have a value, the result has an array of both. On an array, it appends.',
      target: kind.result,
      params: [param.any('with', 'The other object.')],
      examples: [['root = this.merge({"tag": "new", "n": 1})', '{"tag":"old"}', '{"n":1,"tag":["old","new"]}']],
      run: (target, other) => merge(target, other, keepBoth),
    }),
    defineMethod({
      name: 'assign',
      summary: "As `merge`, but where both have a value the argument's wins.",
      target: kind.result,
      params: [param.any('with', 'The other object.')],
      examples: [['root = this.assign({"tag": "new", "n": 1})', '{"tag":"old"}', '{"n":1,"tag":"new"}']],
      run: (target, other) => merge(target, other, (_, second) => second),
    }),
    defineMethod({
      name: 'squash',
      summary: 'Merges an array of objects into one, as `merge` does.',
      target: kind.array,
      bareErrors: true,
      examples: [['root = this.squash()', '[{"a":1},{"a":2,"b":3}]', '{"a":[1,2],"b":3}']],
      run: squash,
    }),
    defineMethod({
      name: 'collapse',
      summary: 'Makes a flat object of a nested object or array, with dot paths as its keys.',
      target: kind.any,
      params: [param.bool('include_empty', 'Keep empty objects and arrays.', false)],
      examples: [['root = this.collapse()', '{"a":{"b":[7]}}', '{"a.b.0":7}']],
      run(value, includeEmpty) {
        if (!isArray(value) && !isObject(value)) return new Failure('not an object or array');
        const flat: Record<string, Value> = {};
        collapseInto(flat, '', value, includeEmpty);
        return flat;
      },
    }),
    defineMethod({
      name: 'explode',
      summary: 'A copy of an object for each item of the array, or each field of the object, at a path.',
      target: kind.object,
      params: [pathParam],
      examples: [['root = this.explode("sku")', '{"id":7,"sku":["a","b"]}', '[{"id":7,"sku":"a"},{"id":7,"sku":"b"}]']],
      run(object, text) {
        const path = parsePath(text);
        const found = getPath(object, path) ?? null;
        const withItem = (item: Value): Value => orThrow(setPath(object, path, item));
        if (isArray(found)) return found.map(withItem);
        if (isObject(found))
          return Object.fromEntries(Object.entries(found).map(([key, item]) => [key, withItem(item)]));
        return new Failure(`expected array or object value at path '${text}', found: ${typeName(found)}`);
      },
    }),
  ],
};
