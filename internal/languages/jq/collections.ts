/** The built-ins for arrays, objects and numbers. */
import { getField, isArray, isObject, setField, type Value } from '../../core/message/value.ts';
import { add, subtract } from './arithmetic.ts';
import { plainAll, type Builtins } from './filter.ts';
import { index, placesOf } from './paths.ts';
import { asArray, asFloat, asText, compare, expected, isNumber, isTrue, itemsOf, keysOf, typeOf } from './values.ts';

function magnitude(value: Value): Value {
  return asFloat(value) < 0 ? subtract(0, value) : value;
}

function length(value: Value): Value {
  if (value === null) return 0;
  if (typeof value === 'string') return value.length - (value.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
  if (isArray(value)) return value.length;
  return isObject(value) ? Object.keys(value).length : magnitude(value);
}

function has(within: Value, key: Value): boolean {
  if (isObject(within)) return Object.hasOwn(within, asText(key));
  return within !== null && asFloat(key) >= 0 && asFloat(key) < asArray(within).length;
}

function contains(whole: Value, part: Value): boolean {
  if (typeof whole === 'string' && typeof part === 'string') return whole.includes(part);
  if (isArray(whole) && isArray(part)) return part.every((wanted) => whole.some((item) => contains(item, wanted)));
  if (!isObject(whole) || !isObject(part)) return compare(whole, part) === 0;
  return Object.entries(part).every(([key, wanted]) => Object.hasOwn(whole, key) && contains(whole[key]!, wanted));
}

/** As adding them in turn, but without copying the sum at each step. */
function addAll(value: Value): Value {
  const items: Value[] = itemsOf(value).filter((item) => item !== null);
  if (items.length === 0) return null;
  if (items.every(isArray)) return items.flat() as Value[];
  return items.every(isObject)
    ? Object.fromEntries(items.flatMap((item) => Object.entries(item)))
    : items.reduce(add, null);
}

function flatten(items: readonly Value[], depth: number, into: Value[] = []): Value[] {
  for (const item of items) {
    if (isArray(item) && depth !== 0) flatten(item, depth - 1, into);
    else into.push(item);
  }
  return into;
}

function fromEntries(entries: Value): Value {
  const fields: Record<string, Value> = {};
  for (const entry of asArray(entries)) {
    const key = ['key', 'Key', 'name', 'Name'].map((name) => index(entry, name)).find(isTrue) ?? null;
    const given = isObject(entry) ? getField(entry, 'value') : undefined;
    setField(fields, asText(key), given === undefined ? index(entry, 'Value') : given);
  }
  return fields;
}

/** Items with equal keys, in the order of their keys. */
function groups(value: Value, keyList: Value): Value[][] {
  const [items, keys] = [asArray(value), asArray(keyList)];
  const order = items.map((_, at) => at).sort((a, b) => compare(keys[a]!, keys[b]!));
  const found: Value[][] = [];
  order.forEach((at, rank) => {
    if (rank > 0 && compare(keys[order[rank - 1]!]!, keys[at]!) === 0) found.at(-1)!.push(items[at]!);
    else found.push([items[at]!]);
  });
  return found;
}

function best(value: Value, keyList: Value, wins: (order: number) => boolean): Value {
  const keys = asArray(keyList);
  return (
    asArray(value)[keys.reduce((held: number, key, at) => (wins(compare(key, keys[held]!)) ? at : held), 0)] ?? null
  );
}

function indices(within: Value, part: Value): Value {
  if (within === null) return null;
  if (typeof within === 'string') return placesOf(Array.from(within), Array.from(asText(part)));
  return placesOf(asArray(within), isArray(part) ? part : [part]);
}

function search(value: Value, target: Value): number {
  const items = asArray(value);
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (compare(items[middle]!, target) < 0) low = middle + 1;
    else high = middle;
  }
  return low < items.length && compare(items[low]!, target) === 0 ? low : -low - 1;
}

const roundAway = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));
const roundEven = (value: number): number =>
  Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);

const ROUNDING = {
  floor: Math.floor,
  ceil: Math.ceil,
  trunc: Math.trunc,
  round: roundAway,
  rint: roundEven,
  nearbyint: roundEven,
};
const FROM_MATH = [
  'sin',
  'cos',
  'tan',
  'asin',
  'acos',
  'atan',
  'sinh',
  'cosh',
  'tanh',
  'asinh',
  'acosh',
  'atanh',
  'sqrt',
  'cbrt',
  'exp',
  'expm1',
  'log',
  'log2',
  'log10',
  'log1p',
] as const;
const OF_TWO = {
  pow: Math.pow,
  atan2: Math.atan2,
  hypot: Math.hypot,
  fmin: Math.min,
  fmax: Math.max,
  fmod: (a: number, b: number) => a % b,
};

export const COLLECTIONS: Builtins = plainAll({
  ...Object.fromEntries(
    Object.entries(ROUNDING).map(([name, round]) => [
      `${name}/0`,
      (value: Value) => (typeof value === 'bigint' ? value : round(asFloat(value))),
    ]),
  ),
  ...Object.fromEntries(FROM_MATH.map((name) => [`${name}/0`, (value: Value) => Math[name](asFloat(value))])),
  ...Object.fromEntries(
    Object.entries(OF_TWO).map(([name, compute]) => [
      `${name}/2`,
      (_: Value, a: Value, b: Value) => compute(asFloat(a), asFloat(b)),
    ]),
  ),
  'negate/1': (_, value) => subtract(0, isNumber(value) ? value : expected('a number', value)),
  'abs/0': magnitude,
  'infinite/0': () => Infinity,
  'nan/0': () => NaN,
  'isnan/0': (value) => Number.isNaN(asFloat(value ?? 0)),
  'isinfinite/0': (value) => Math.abs(asFloat(value)) === Infinity,
  'not/0': (value) => !isTrue(value),
  'type/0': typeOf,
  'length/0': length,
  'keys/0': keysOf,
  'has/1': has,
  'contains/1': (whole, part) =>
    typeOf(whole) === typeOf(part) ? contains(whole, part) : expected(`a value of type ${typeOf(whole)}`, part),
  'add/0': addAll,
  'flatten/0': (value) => flatten(itemsOf(value), Infinity),
  'flatten/1': (value, depth) =>
    asFloat(depth) < 0 ? expected('a depth of 0 or more', depth) : flatten(itemsOf(value), asFloat(depth)),
  'to_entries/0': (value) => keysOf(value).map((key) => ({ key, value: index(value, key) })),
  'from_entries/0': fromEntries,
  'reverse/0': (value) => asArray(value).toReversed(),
  'sort/0': (value) => asArray(value).toSorted(compare),
  '_groups/1': groups,
  '_least/1': (value, keys) => best(value, keys, (order) => order < 0),
  '_greatest/1': (value, keys) => best(value, keys, (order) => order >= 0),
  'indices/1': indices,
  'bsearch/1': search,
});
