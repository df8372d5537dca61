/**
 * V8 is slow to grow a wide object a field at a time, and may turn it into a hash table. So a wide `root` is made in one
 * step, with a blank (an undefined field) for each key that the mapping is going to assign.
 */
import { rowBuilder, type RowBuilder } from '../../../core/message/row-builder.ts';
import { shapeOfObject, type Shape } from '../../../core/message/shape.ts';
import { isObject, type ValueObject } from '../../../core/message/value.ts';
import { NOTHING, type Result } from '../values.ts';

const WIDE = 16;
/** A builder is compiled for a shape that comes this many times in a row. */
const USES_TO_COMPILE = 50;

/** Gives a copy of `root` with blanks, or undefined if it is narrow, or of a shape that has not kept coming. */
export type Widener = (root: Result) => ValueObject | undefined;

export function widener(assigned: readonly string[]): Widener {
  let latest: Shape | undefined;
  let uses = 0;
  let known: { readonly shape: Shape; readonly build: RowBuilder } | undefined;
  let empty: ValueObject | undefined;
  return (root) => {
    if (root === NOTHING) return assigned.length > WIDE ? { ...(empty ??= rowBuilder(assigned)([], 0)) } : undefined;
    if (!isObject(root)) return undefined;
    const shape = shapeOfObject(root, latest);
    uses = shape === latest ? uses + 1 : 0;
    latest = shape;
    if (shape.keys.length + assigned.length <= WIDE) return undefined;
    if (known?.shape === shape) return known.build(Object.values(root), 0);
    if (uses === USES_TO_COMPILE) known = { shape, build: rowBuilder([...new Set([...shape.keys, ...assigned])]) };
    return undefined;
  };
}

export function withoutBlanks(root: Result): Result {
  if (!isObject(root) || !hasBlanks(root)) return root;
  return Object.fromEntries(Object.entries(root).filter(([, value]) => value !== undefined));
}

function hasBlanks(object: ValueObject): boolean {
  for (const key in object) if (object[key] === undefined) return true;
  return false;
}
