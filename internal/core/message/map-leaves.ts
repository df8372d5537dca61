import { isArray, isObject, setField, type Value } from './value.ts';

/** Applies `change` to everything that is not an array or object, and copies only those in which something changes. */
export function mapLeaves(value: Value, change: (leaf: Value) => Value): Value {
  if (typeof value !== 'object') return change(value);
  if (isArray(value)) {
    let items: Value[] | undefined;
    for (let index = 0; index < value.length; index++) {
      const item = mapLeaves(value[index]!, change);
      if (item !== value[index]) (items ??= [...value])[index] = item;
    }
    return items ?? value;
  }
  if (!isObject(value)) return change(value);
  let fields: Record<string, Value> | undefined;
  for (const key in value) {
    const field = mapLeaves(value[key]!, change);
    if (field !== value[key]) setField((fields ??= { ...value }), key, field);
  }
  return fields ?? value;
}
