import { asBuffer } from '../../../core/base/bytes.ts';
import { isArray, isObject, type Value } from '../../../core/message/value.ts';
import { Failure, orThrow, wrongType } from '../failure.ts';
import { goTypeName } from '../go-format.ts';
import { kind } from '../kinds.ts';
import { equals } from '../operators.ts';
import { defineMethod, optional, param, type MethodFamily, type Outcome } from '../table.ts';
import { splitText } from '../text.ts';
import { isAscii, toBytes, toText, type Result } from '../values.ts';

function asArrays(values: readonly Value[]): (readonly Value[])[] {
  return values.map((value) => orThrow(kind.array.read(value)));
}

function slice(target: Result, low: number, high: number | undefined): Outcome {
  const items = typeof target === 'string' && !isAscii(target) ? Buffer.from(target) : target;
  if (typeof items !== 'string' && !isArray(items) && !(items instanceof Uint8Array))
    return wrongType(items, 'array', 'string');
  const { length } = items;
  const end = high === undefined ? length : high < 0 ? Math.max(length + high, 0) : Math.min(high, length);
  const start = low < 0 ? Math.max(length + low, 0) : low;
  if (start > end) {
    return new Failure(
      `lower slice bound ${start} must be lower than or equal to upper bound (${end}) and target length (${length})`,
    );
  }
  return typeof target === 'string' ? toText(items.slice(start, end)) : items.slice(start, end);
}

/** The runs between the items that are separators. */
export function runsBetween<T>(items: Iterable<T>, isSeparator: (item: T, index: number) => boolean): T[][] {
  const runs: T[][] = [[]];
  let index = 0;
  for (const item of items) {
    if (isSeparator(item, index++)) runs.push([]);
    else runs.at(-1)!.push(item);
  }
  return runs;
}

function split(target: Result, delimiter: Value): Outcome {
  if (isArray(target)) return runsBetween(target, (item) => equals(delimiter, item));
  if (typeof target !== 'string' && !(target instanceof Uint8Array))
    return wrongType(target, 'string', 'array', 'bytes');
  if (typeof delimiter !== 'string' && !(delimiter instanceof Uint8Array)) {
    return new Failure(
      `delimiter type: ${goTypeName(delimiter)} must match type of list elements: ${goTypeName(target)}`,
    );
  }
  if (typeof target === 'string') return splitText(target, toText(delimiter));
  if (delimiter.length === 0) return splitText(toText(target), '').map(toBytes);
  const pieces = asBuffer(target).toString('latin1').split(toBytes(delimiter).toString('latin1'));
  return pieces.map((piece) => Buffer.from(piece, 'latin1'));
}

export const arrayMethods: MethodFamily = {
  title: 'Arrays',
  entries: [
    defineMethod({
      name: 'length',
      summary: 'The number of items in an array, keys in an object, or bytes in a string.',
      target: kind.result,
      examples: [['root = [this.tags.length(), this.name.length()]', '{"tags":["a"],"name":"né"}', '[1,3]']],
      run(value) {
        if (typeof value === 'string') return isAscii(value) ? value.length : Buffer.byteLength(value);
        if (isArray(value) || value instanceof Uint8Array) return value.length;
        return isObject(value) ? Object.keys(value).length : wrongType(value, 'string', 'array', 'object');
      },
    }),
    defineMethod({
      name: 'index',
      summary: 'An item of an array, or one of some bytes.',
      target: kind.result,
      params: [param.integer('index', 'Its position, from 0. A negative one counts from the end.')],
      examples: [['root = this.stops.index(-1)', '{"stops":["Leeds","York"]}', 'York']],
      run(items, index) {
        if (!isArray(items) && !(items instanceof Uint8Array)) return wrongType(items, 'array');
        const position = index < 0 ? index + items.length : index;
        if (position >= 0 && position < items.length) return items[position]!;
        return new Failure(`index '${position}' was out of bounds for array size: ${items.length}`);
      },
    }),
    defineMethod({
      name: 'slice',
      summary: 'Part of an array, or of the bytes of a string. A negative position counts from the end.',
      target: kind.result,
      params: [
        param.integer('low', 'Where it starts.'),
        optional(param.integer('high', 'The position after its end.')),
      ],
      examples: [['root = [this.day.slice(0, 4), this.day.slice(-2)]', '{"day":"2024-03-05"}', '["2024","05"]']],
      prepare(low, high) {
        if (high !== undefined && high > 0 && low >= high)
          throw new Failure(`lower slice bound ${low} must be lower than upper (${high})`);
        return (target) => slice(target, low, high);
      },
    }),
    defineMethod({
      name: 'contains',
      summary: 'Whether a string has another in it, or an array or object has this value.',
      target: kind.result,
      params: [param.any('value', 'What to look for.')],
      examples: [
        [
          'root = [this.tags.contains("dry"), this.note.contains("late")]',
          '{"tags":["dry"],"note":"ok"}',
          '[true,false]',
        ],
      ],
      run(within, sought) {
        if (typeof within === 'string') return within.includes(toText(sought));
        if (within instanceof Uint8Array) return asBuffer(within).includes(toBytes(sought));
        const items = isObject(within) ? Object.values(within) : within;
        return isArray(items)
          ? items.some((item) => equals(sought, item))
          : wrongType(within, 'string', 'array', 'object');
      },
    }),
    defineMethod({
      name: 'find',
      summary: 'The position of the first item that equals a value, or -1.',
      target: kind.array,
      params: [param.any('value', 'What to look for.')],
      examples: [['root = this.stops.find("York")', '{"stops":["Leeds","York"]}', '1']],
      run: (items, sought) => items.findIndex((item) => equals(sought, item)),
    }),
    defineMethod({
      name: 'find_all',
      summary: 'The positions of all items that equal a value.',
      target: kind.array,
      params: [param.any('value', 'What to look for.')],
      examples: [['root = this.find_all(0)', '[0,4,0]', '[0,2]']],
      run: (items, sought) =>
        items.map((item, index) => (equals(sought, item) ? index : -1)).filter((index) => index >= 0),
    }),
    defineMethod({
      name: 'split',
      summary: 'Cuts a string, bytes or an array at each delimiter.',
      target: kind.result,
      params: [param.any('delimiter', 'A string, or for an array any value. An empty string cuts between characters.')],
      examples: [['root = this.tags.split(";")', '{"tags":"cold;dry"}', '["cold","dry"]']],
      run: split,
    }),
    defineMethod({
      name: 'append',
      summary: 'An array with more items at its end.',
      target: kind.array,
      variadic: true,
      params: [param.array('items', 'The items to add.')],
      examples: [['root = this.append(3, 4)', '[1,2]', '[1,2,3,4]']],
      run: (items, more) => items.concat(more),
    }),
    defineMethod({
      name: 'concat',
      summary: 'An array followed by the items of others.',
      target: kind.array,
      variadic: true,
      params: [param.array('arrays', 'The arrays to add.')],
      bareErrors: true,
      examples: [['root = this.am.concat(this.pm)', '{"am":[1],"pm":[2,3]}', '[1,2,3]']],
      prepare(values) {
        const others = asArrays(values);
        return (items) => items.concat(...others);
      },
    }),
    defineMethod({
      name: 'zip',
      summary: 'Groups the items of several arrays of one length by their positions.',
      target: kind.array,
      variadic: true,
      params: [param.array('arrays', 'The other arrays.')],
      bareErrors: true,
      examples: [['root = this.x.zip(this.y)', '{"x":[1,2],"y":[8,9]}', '[[1,8],[2,9]]']],
      prepare(values) {
        const others = asArrays(values);
        return (items) => {
          if (others.length === 0) return new Failure('zip requires at least one argument');
          if (others.some(({ length }) => length !== items.length))
            return new Failure("can't zip different length array values");
          return items.map((item, index) => [item, ...others.map((other) => other[index]!)]);
        };
      },
    }),
    defineMethod({
      name: 'flatten',
      summary: 'Replaces each array inside an array with its items, one level deep.',
      target: kind.array,
      examples: [['root = this.flatten()', '[1,[2,[3]]]', '[1,2,[3]]']],
      run(items) {
        // `Array.prototype.flat` is several times slower.
        const flat: Value[] = [];
        for (const item of items) for (const inner of isArray(item) ? item : [item]) flat.push(inner);
        return flat;
      },
    }),
    defineMethod({
      name: 'enumerated',
      summary: 'Each item of an array as an object with its `index` and `value`.',
      target: kind.array,
      examples: [['root = this.enumerated()', '["a"]', '[{"index":0,"value":"a"}]']],
      run: (items) => items.map((value, index) => ({ index, value })),
    }),
  ],
};
