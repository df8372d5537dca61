import type { Value, ValueObject } from './value.ts';

/** Makes an object from the cells that start at `from`. */
export type RowBuilder = (cells: readonly Value[], from: number) => ValueObject;

/**
 * Compiles the step from cells to an object, for a table's worth of rows. An object literal is several times faster than
 * setting keys one by one, and keeps wide rows out of V8's dictionary mode. Of two equal names, the later one wins.
 */
export function rowBuilder(names: readonly string[]): RowBuilder {
  const fields = names.map((name, index) => `${literalKey(name)}: cells[from + ${index}]`);
  // oxlint-disable-next-line typescript/no-implied-eval -- names enter the code as JSON string literals only
  return new Function('cells', 'from', `return { ${fields.join(', ')} };`) as RowBuilder;
}

/** A name as the key of a field in an object literal. */
export function literalKey(name: string): string {
  return name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
}
