/** Reads and stores fields whose names are known, as plain property accesses wherever that is safe. */
import { getField, isObject, NumberText, setField, WholeFloat } from '../../../core/message/value.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { appliesToArrays, getPath, type Path } from '../paths.ts';
import type { Code } from './code.ts';

/** One of each value that is no object to Bloblang, but has properties to JavaScript. */
const NOT_OBJECTS: readonly object[] = [
  ...['', 0, 0n, true, Symbol()].map((primitive) => Object(primitive) as object),
  [],
  Buffer.alloc(0),
  new WholeFloat(0),
  new NumberText(''),
  new Timestamp(0),
];

/** An expression for a field of what is known to be an object; undefined if it is missing. */
export function ownField(code: Code, object: string, key: string): string {
  return key in Object.prototype ? code.call(getField, object, code.value(key)) : `${object}[${code.value(key)}]`;
}

export function storeField(code: Code, object: string, key: string, value: string): string {
  if (key === '__proto__') return `${code.call(setField, object, code.value(key), value)};`;
  return `${object}[${code.value(key)}] = ${value};`;
}

/** Follows `path` from any value, and gives null if there is nothing there. */
export function readPath(code: Code, start: string, path: Path): string {
  let value = start;
  for (const [depth, key] of path.entries()) {
    if (appliesToArrays(key))
      return code.variable(`${code.call(getPath, value, code.value(path.slice(depth)))} ?? null`);
    const ambiguous = NOT_OBJECTS.some((other) => key in other);
    value = code.variable(
      ambiguous
        ? `${code.call(isObject, value)} ? ${ownField(code, value, key)} ?? null : null`
        : `${value}?.[${code.value(key)}] ?? null`,
    );
  }
  return value;
}
