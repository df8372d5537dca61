import { turnOffMaglev } from '../base/optimizer.ts';
import type { Value, ValueObject } from './value.ts';

/** Makes an object from the cells that start at `from`. */
export type RowBuilder = (cells: readonly Value[], from: number) => ValueObject;

/** V8 makes a literal of more fields than this into a hash table, which is several times slower to make and to read. */
const WIDEST_LITERAL = 127;
/** Over all the code made here, since a chain of mutations has a wide builder for each step. */
const MOST_FIELDS_FOR_MAGLEV = 2000;
let compiledFields = 0;

/**
 * Compiles the step from cells to an object, for a table's worth of rows. That is several times faster than setting keys
 * one by one. Of two equal names, the later one wins.
 */
export function rowBuilder(names: readonly string[]): RowBuilder {
  const fields = names.map((name, index): Field => [name, `cells[from + ${index}]`]);
  const blanks: string[] = [];
  const row = objectCode(fields, blanks);
  // oxlint-disable-next-line typescript/no-implied-eval -- names enter the code as JSON string literals only
  return (new Function(`${blanks.join('')} return (cells, from) => ${row};`) as () => RowBuilder)();
}

export type Field = readonly [name: string, expression: string];

/** An expression that makes an object. It adds to `blanks` any declarations that must run once, before it. */
export function objectCode(fields: readonly Field[], blanks: string[]): string {
  if ((compiledFields += fields.length) > MOST_FIELDS_FOR_MAGLEV) turnOffMaglev();
  const literal = (own: readonly Field[]): string =>
    `({ ${own.map(([name, value]) => `${literalKey(name)}: ${value}`).join(', ')} })`;
  if (fields.length <= WIDEST_LITERAL) return literal(fields);
  // A spread gives an ordinary object, whose copies are then filled in.
  const [blank, copy] = [`blank${blanks.length}`, `copy${blanks.length}`];
  blanks.push(`const ${blank} = { ...${literal(fields.map(([name]) => [name, 'undefined']))} };`);
  const stores = fields.map(([name, value]) => `${copy}[${JSON.stringify(name)}] = ${value};`);
  return `((${copy}) => { ${stores.join(' ')} return ${copy}; })({ ...${blank} })`;
}

/** A name as the key of a field in an object literal. */
function literalKey(name: string): string {
  return name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
}
