/** The steps of a JSONPath, and how a path follows them. */
import { sortedKeys } from '../../../core/message/shape.ts';
import { getField, isArray, isObject, MAX_DEPTH, tooDeep, type Value } from '../../../core/message/value.ts';
import { Failure } from '../failure.ts';
import { goTypeName } from '../go-format.ts';
import { MAX_RANGE } from '../limits.ts';
import { floatOf, isNumeric, toText } from '../values.ts';

/** `current` is `@` and `root` is `$`. */
export type Term = (current: Value, root: Value) => Value | Failure;

/** A step that leads to one value or fails, or one that leads to any number of them. */
export type Step = { readonly one: Term } | { readonly many: (current: Value, root: Value, found: Value[]) => void };

function childrenOf(value: Value): readonly Value[] {
  if (isArray(value)) return value;
  return isObject(value) ? sortedKeys(Object.keys(value)).map((key) => value[key]!) : [];
}

function select(container: Value, key: Value): Value | Failure {
  if (isObject(container)) {
    const field = getField(container, toText(key));
    return field === undefined ? new Failure(`unknown key ${toText(key)}`) : field;
  }
  if (!isArray(container)) {
    return new Failure(
      `unsupported value type ${goTypeName(container)} for select, expected map[string]interface{} or []interface{}`,
    );
  }
  const index = Math.trunc(numberOf(key));
  if (Number.isNaN(index))
    return new Failure(
      `could not select value, invalid key: expected number but got ${toText(key)} (${goTypeName(key)})`,
    );
  const item = container[index];
  return item === undefined ? new Failure(`index ${index} out of bounds`) : item;
}

/** A number, or a string that spells one. Anything else is NaN. */
export function numberOf(value: Value): number {
  if (isNumeric(value)) return floatOf(value);
  return typeof value === 'string' && /^[-+.\d]\S*$/.test(value) ? Number(value) : NaN;
}

export function truthOf(value: Value | Failure): boolean | undefined {
  if (typeof value === 'boolean') return value;
  if (value === 'true' || value === 'false') return value === 'true';
  return isNumeric(value) ? floatOf(value) !== 0 : undefined;
}

export function child(key: Term): Step & { one: Term } {
  return {
    one(current, root) {
      const name = key(current, root);
      return name instanceof Failure ? name : select(current, name);
    },
  };
}

export function union(keys: readonly Term[]): Step {
  const steps = keys.map(child);
  return { many: (current, root, found) => steps.forEach(({ one }) => keep(one(current, root), found)) };
}

function keep(outcome: Value | Failure, found: Value[]): void {
  if (outcome instanceof Failure) return;
  if (found.push(outcome) > MAX_RANGE) throw new Failure(`the path matches more than ${MAX_RANGE} values`);
}

export function filter(test: Term): Step {
  return {
    many(current, root, found) {
      for (const item of childrenOf(current)) if (truthOf(test(item, root))) keep(item, found);
    },
  };
}

export const WILDCARD: Step = filter(() => true);

function descend(value: Value, found: Value[], depth: number): void {
  if (depth > MAX_DEPTH) throw tooDeep();
  keep(value, found);
  for (const item of childrenOf(value)) if (typeof item === 'object') descend(item, found, depth + 1);
}

/** A value and all the arrays and objects inside it. */
export const DESCENT: Step = { many: (current, _, found) => descend(current, found, 0) };

export function slice(bounds: readonly (Term | undefined)[]): Step {
  return {
    many(current, root, found) {
      if (!isArray(current)) return;
      const [low = 0, high = current.length, stride = 1] = bounds.map((bound) => {
        const value = bound?.(current, root);
        return value === undefined ? undefined : value instanceof Failure ? NaN : Math.trunc(numberOf(value));
      });
      const items = current.slice(low, high);
      if (stride < 0) items.reverse();
      for (let index = 0; index < items.length; index += Math.abs(stride) || 1) keep(items[index]!, found);
    },
  };
}

/** A path gives one value if each of its steps does. Otherwise it gives an array, and passes over what is missing. */
export function path(start: Term, steps: readonly Step[]): Term {
  if (steps.every((step) => 'one' in step)) {
    return (current, root) => {
      let value = start(current, root);
      for (const { one } of steps) if (!(value instanceof Failure)) value = one(value, root);
      return value;
    };
  }
  return (current, root) => {
    let values: Value[] = [];
    keep(start(current, root), values);
    for (const step of steps) {
      const found: Value[] = [];
      for (const value of values) {
        if ('one' in step) keep(step.one(value, root), found);
        else step.many(value, root, found);
      }
      values = found;
    }
    return values;
  };
}
