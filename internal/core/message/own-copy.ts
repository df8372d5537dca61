import { isArray, isObject, MAX_DEPTH, NumberText, setField, type Value } from './value.ts';

/** An equal value that stands alone. Text or bytes that were cut from something larger keep all of that in memory. */
export function ownCopy<T extends Value>(value: T, depth?: number): T;
export function ownCopy(value: Value, depth = 0): Value {
  // V8 copies the characters to slice a joined string.
  if (typeof value === 'string') return ` ${value}`.slice(1);
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (value instanceof NumberText) return new NumberText(ownCopy(value.text));
  if (depth > MAX_DEPTH) return value;
  if (isArray(value)) return value.map((item) => ownCopy(item, depth + 1));
  if (!isObject(value)) return value;
  const fields: Record<string, Value> = {};
  for (const key in value) setField(fields, key, ownCopy(value[key]!, depth + 1));
  return fields;
}
