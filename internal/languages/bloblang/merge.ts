import {
  copyObject,
  getField,
  isArray,
  isObject,
  setField,
  type Value,
  type ValueObject,
} from '../../core/message/value.ts';

/** What becomes of two values for one key, unless both are objects. */
export type Clash = (first: Value, second: Value) => Value;

export const keepBoth: Clash = (first, second) => [
  ...(isArray(first) ? first : [first]),
  ...(isArray(second) ? second : [second]),
];

export function mergeObjects(first: ValueObject, second: Value, clash: Clash): ValueObject {
  return mergeInto(copyObject(first), second, clash);
}

/** Adds to `into`, which is a copy. */
export function mergeInto(into: Record<string, Value>, from: Value, clash: Clash): Record<string, Value> {
  if (!isObject(from)) return into;
  for (const key in from) {
    const first = getField(into, key);
    const second = from[key]!;
    if (first === undefined) setField(into, key, second);
    else
      setField(
        into,
        key,
        isObject(first) && isObject(second) ? mergeObjects(first, second, clash) : clash(first, second),
      );
  }
  return into;
}
