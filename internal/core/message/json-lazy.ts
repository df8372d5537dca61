/**
 * Reads JSON as `parseJson` does, but the long fields of a large object are only checked, and are built when they are
 * first read. Routing and filtering seldom look at them.
 */
import { KIB } from '../base/units.ts';
import { Checked, ExactReader } from './exact-reader.ts';
import { parseKnownShape, parseNewShape } from './json-read.ts';
import { setField, type Value } from './value.ts';

/** In a shorter document, or a shorter field, there is too little to save. */
const LAZY = { document: 4 * KIB, field: 256 };

/** Where a lazy object keeps each long field, as text until it is built. */
const HELD = Symbol('held');
type Held = Map<string, Value | Checked>;

const REMEMBERED_KEYS = 256;
const lazyFields = new Map<string, PropertyDescriptor>();

export function parseJsonLazily(text: string): Value {
  const known = parseKnownShape(text);
  if (known !== undefined) return known;
  const fields = text.length < LAZY.document ? undefined : new ExactReader(text).outline();
  if (fields === undefined) return parseNewShape(text);
  const held: Held = new Map();
  const object: Record<string, Value> = Object.defineProperty({}, HELD, { value: held });
  for (const [key, field] of fields) {
    if (Object.hasOwn(object, key)) return parseNewShape(text);
    if (!(field instanceof Checked)) setField(object, key, field);
    else if (field.text.length < LAZY.field) setField(object, key, field.build());
    else {
      held.set(key, field);
      Object.defineProperty(object, key, lazyField(key));
    }
  }
  return object;
}

/** Objects share their getters. V8 would keep each one's own, and the text that it holds, until a full collection. */
function lazyField(key: string): PropertyDescriptor {
  function get(this: { [HELD]: Held }): Value {
    let field = this[HELD].get(key) as Value | Checked;
    if (field instanceof Checked) this[HELD].set(key, (field = field.build()));
    return field;
  }
  if (lazyFields.size >= REMEMBERED_KEYS) lazyFields.clear();
  if (!lazyFields.has(key)) lazyFields.set(key, { enumerable: true, get });
  return lazyFields.get(key)!;
}
