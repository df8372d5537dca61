/** A position that its source cannot read would stop the next start, so a new value must have the shape of the old. */
import { CURSOR } from '../../connectors/sql/cursor/ledger.ts';
import { isArray, isObject, type Value } from '../../core/message/value.ts';
import { tryParseIso } from '../../core/time/iso.ts';
import { asJson } from './terminal.ts';

const A_TIME = 'a time such as "2026-03-05T06:00:00Z"';

/** What `value` should have been, if it is not that. `stored` is the value that it replaces. */
export function misfit(value: Value, stored: Value | undefined, key: string): string | undefined {
  // The only position that is plain text is the time of a polled item.
  if (stored === undefined) return key !== CURSOR && shapeOf(value) === 'text' ? A_TIME : undefined;
  if (key !== CURSOR) return unlike(value, stored);
  const [cells, old] = [[value].flat(), [stored].flat()];
  if (cells.includes(null)) return 'a list with no null in it';
  // An empty key is before the first row.
  if (cells.length === 0 || old.length === 0) return undefined;
  const fits = cells.length === old.length && cells.every((cell, at) => unlike(cell, old[at]!) === undefined);
  return fits ? undefined : `like ${asJson(stored)}`;
}

function unlike(value: Value, stored: Value): string | undefined {
  const shape = shapeOf(stored);
  if (shape === 'text' && shapeOf(value) === A_TIME) return undefined;
  if (shapeOf(value) !== shape) return shape;
  if (!isObject(value) || !isObject(stored)) return undefined;
  for (const [name, old] of Object.entries(stored)) {
    const field = value[name];
    // Fields that may be empty or null may also be left out.
    if (field === null || old === null || isObject(old) || isArray(old)) continue;
    if (field === undefined || unlike(field, old)) return `an object whose "${name}" is ${shapeOf(old)}`;
  }
  return undefined;
}

function shapeOf(value: Value): string {
  if (typeof value === 'string' || value instanceof Uint8Array)
    return typeof value === 'string' && tryParseIso(value) ? A_TIME : 'text';
  if (isArray(value)) return 'a list';
  if (isObject(value)) return 'an object';
  return value === null ? 'null' : typeof value === 'boolean' ? 'true or false' : 'a number';
}
