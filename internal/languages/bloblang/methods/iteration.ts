/** The methods that run a query on each item. */
import { isArray, isObject, setField, type Value, type ValueObject } from '../../../core/message/value.ts';
import { Failure, orThrow, wrongType } from '../failure.ts';
import { kind } from '../kinds.ts';
import { compare } from '../operators.ts';
import { defineMethod, optional, param, type MethodFamily, type Outcome, type Query } from '../table.ts';
import { DELETED, floatOf, integerOf, isNumeric, isTextual, NOTHING, toText, type Result } from '../values.ts';
import { runsBetween } from './arrays.ts';

function mapItems(items: readonly Value[], query: Query): Outcome {
  const results: Value[] = [];
  for (let index = 0; index < items.length; index++) {
    const result = query(items[index]!);
    if (result instanceof Failure) return result.within(`failed to process element ${index}`);
    if (result !== DELETED) results.push(result === NOTHING ? items[index]! : result);
  }
  return results;
}

function mapFields(object: ValueObject, query: Query): Outcome {
  const results: Record<string, Value> = {};
  for (const key in object) {
    const value = object[key]!;
    const result = query({ key, value });
    if (result instanceof Failure) return result.within(`failed to process element ${key}`);
    if (result !== DELETED) setField(results, key, result === NOTHING ? value : result);
  }
  return results;
}

function filter(target: Result, test: Query): Outcome {
  if (isArray(target)) return target.filter((item) => orThrow(test(item)) === true);
  if (!isObject(target)) return wrongType(target, 'array', 'object');
  const kept: Record<string, Value> = {};
  for (const key in target) if (orThrow(test({ key, value: target[key]! })) === true) setField(kept, key, target[key]!);
  return kept;
}

/** The position of the first item for which `test` gives `sought`, or -1. */
function firstWhere(items: readonly Value[], test: Query, sought: boolean): number | Failure {
  for (let index = 0; index < items.length; index++) {
    const result = test(items[index]!);
    if (result === sought) return index;
    if (typeof result !== 'boolean')
      return (result instanceof Failure ? result : wrongType(result, 'bool')).within(`element ${index}`);
  }
  return -1;
}

function holds(test: Query, item: Value, index: number): boolean {
  const result = test(item);
  if (typeof result === 'boolean') return result;
  if (result instanceof Failure) throw result.within(`query returned an error for index ${index}`);
  throw wrongType(result, 'bool').within(`query returned a non-boolean value for index ${index}`);
}

/** Sorts items by keys that are all numbers or all strings. */
function sortByKeys(items: readonly Value[], keys: readonly Result[], job: string): Outcome {
  if (items.length < 2) return items;
  const numeric = isNumeric(keys[1]);
  if (!numeric && !isTextual(keys[1]!)) return wrongType(keys[1]!, 'number', 'string').within(`${job} element 1`);
  const odd = keys.findIndex((key) => !(numeric ? isNumeric(key) : isTextual(key)));
  if (odd >= 0) return wrongType(keys[odd]!, numeric ? 'number' : 'string').within(`${job} element ${odd}`);
  const order = items.map((_, index) => index).sort((left, right) => compare(keys[left]!, keys[right]!)!);
  return order.map((index) => items[index]!);
}

function sortWith(items: readonly Value[], comesFirst: Query): Outcome {
  const less = (left: Value, right: Value): boolean => {
    const result = orThrow(comesFirst({ left, right }));
    if (typeof result !== 'boolean') throw wrongType(result, 'bool').blame('sort argument');
    return result;
  };
  return items.toSorted((left, right) => (less(left, right) ? -1 : less(right, left) ? 1 : 0));
}

function unique(items: readonly Value[], emit: Query | undefined): Outcome {
  const seen = new Set<string | number | bigint>();
  return items.filter((item, index) => {
    const key = emit ? emit(item) : item;
    if (key instanceof Failure) throw key.within(`index ${index}`);
    if (!isNumeric(key) && !isTextual(key)) throw wrongType(key, 'string', 'number').within(`index ${index}`);
    const { size } = seen;
    return seen.add(isNumeric(key) ? (integerOf(key) ?? floatOf(key)) : toText(key)).size > size;
  });
}

function splitBy(target: Result, predicate: Query): Outcome {
  const separates = (what: string) => (item: Value, index: number) => {
    const result = predicate(item);
    if (result instanceof Failure) throw result.within(`predicate returned an error for ${what} ${index}`);
    return result === true;
  };
  if (isArray(target)) return runsBetween(target, separates('index'));
  if (typeof target === 'string')
    return runsBetween(target, separates('character at position')).map((run) => run.join(''));
  if (!(target instanceof Uint8Array)) return wrongType(target, 'string', 'array', 'bytes');
  return runsBetween(target, separates('byte at position')).map((run) => Buffer.from(run));
}

export const iterationMethods: MethodFamily = {
  title: 'Queries on each item',
  entries: [
    defineMethod({
      name: 'map_each',
      summary: 'Replaces each item of an array, or each value of an object. `deleted()` removes it.',
      target: kind.result,
      params: [
        { ...param.query('query', 'It is given an item, or an object with a `key` and a `value`.'), blamed: true },
      ],
      examples: [
        ['root = this.map_each(n -> if n < 0 { deleted() } else { n * 10 })', '[1,-1,2]', '[10,20]'],
        ['root = this.map_each(field -> field.value.trim())', '{"a":" x "}', '{"a":"x"}'],
      ],
      run(target, query) {
        if (isArray(target)) return mapItems(target, query);
        return isObject(target) ? mapFields(target, query) : wrongType(target, 'array');
      },
    }),
    defineMethod({
      name: 'map_each_key',
      summary: 'Renames each key of an object.',
      target: kind.object,
      params: [param.query('query', 'It is given a key.')],
      examples: [['root = this.map_each_key(key -> key.lowercase())', '{"ID":7}', '{"id":7}']],
      run(object, query) {
        const renamed: Record<string, Value> = {};
        for (const key in object) {
          const result = query(key);
          if (result instanceof Failure) return result;
          if (result !== NOTHING && typeof result !== 'string')
            return wrongType(result, 'string').within('unexpected result from key mapping');
          setField(renamed, result === NOTHING ? key : result, object[key]!);
        }
        return renamed;
      },
    }),
    defineMethod({
      name: 'filter',
      summary: 'The items of an array, or the fields of an object, for which a query is true.',
      target: kind.result,
      params: [param.query('test', 'It is given an item, or an object with a `key` and a `value`.')],
      examples: [['root = this.filter(field -> field.value != "")', '{"a":"","b":"x"}', '{"b":"x"}']],
      run: filter,
    }),
    defineMethod({
      name: 'fold',
      summary: 'Works through an array, carrying a tally from each item to the next.',
      target: kind.array,
      params: [
        param.any('initial', 'The first tally.'),
        param.query('query', 'It is given an object with the `tally` and a `value`, and gives the next tally.'),
      ],
      examples: [['root = this.fold(1, step -> step.tally * step.value)', '[2,3,4]', '24']],
      run(items, initial, query) {
        let outcome: Outcome = initial;
        for (const value of items) {
          outcome = query({ tally: typeof outcome === 'symbol' ? null : outcome, value });
          if (outcome instanceof Failure) break;
        }
        return outcome;
      },
    }),
    defineMethod({
      name: 'all',
      summary: 'Whether a query is true of every item. False for an empty array.',
      target: kind.array,
      params: [param.query('test', 'It is given an item.')],
      examples: [['root = this.all(n -> n > 0)', '[1,0]', 'false']],
      run: (items, test) => items.length > 0 && orThrow(firstWhere(items, test, false)) < 0,
    }),
    defineMethod({
      name: 'any',
      summary: 'Whether a query is true of some item.',
      target: kind.array,
      params: [param.query('test', 'It is given an item.')],
      examples: [['root = this.any(n -> n > 0)', '[1,0]', 'true']],
      run: (items, test) => orThrow(firstWhere(items, test, true)) >= 0,
    }),
    defineMethod({
      name: 'find_by',
      summary: 'The position of the first item for which a query is true, or -1.',
      target: kind.array,
      params: [param.query('query', 'It is given an item.')],
      examples: [['root = this.find_by(n -> n > 5)', '[1,8,9]', '1']],
      run: (items, test) => items.findIndex((item, index) => holds(test, item, index)),
    }),
    defineMethod({
      name: 'find_all_by',
      summary: 'The positions of all items for which a query is true.',
      target: kind.array,
      params: [param.query('query', 'It is given an item.')],
      examples: [['root = this.find_all_by(n -> n > 5)', '[1,8,9]', '[1,2]']],
      run: (items, test) => [...items.keys()].filter((index) => holds(test, items[index]!, index)),
    }),
    defineMethod({
      name: 'sort',
      summary:
        'An array of numbers or of strings in rising order, or any array in the order that a query gives. Equal items keep their order.',
      target: kind.array,
      params: [
        optional(
          param.query(
            'compare',
            'It is given an object with a `left` and a `right`, and says whether `left` comes first.',
          ),
        ),
      ],
      bareErrors: 'but for the target',
      examples: [
        ['root = this.sort()', '[3,1,2]', '[1,2,3]'],
        ['root = this.sort(pair -> pair.left > pair.right)', '[3,1,2]', '[3,2,1]'],
      ],
      run: (items, comesFirst) => (comesFirst ? sortWith(items, comesFirst) : sortByKeys(items, items, 'sort')),
    }),
    defineMethod({
      name: 'sort_by',
      summary:
        'An array in the rising order of a number or string worked out from each item. Equal items keep their order.',
      target: kind.array,
      params: [param.query('query', 'It is given an item.')],
      bareErrors: 'but for the target',
      examples: [['root = this.sort_by(row -> row.at)', '[{"at":2},{"at":1}]', '[{"at":1},{"at":2}]']],
      run: (items, query) =>
        items.length < 2
          ? items
          : sortByKeys(
              items,
              items.map((item) => orThrow(query(item))),
              'sort_by',
            ),
    }),
    defineMethod({
      name: 'unique',
      summary: 'An array of numbers and strings without its repeats.',
      target: kind.array,
      params: [optional(param.query('emit', 'It is given an item, and gives the number or string to compare it by.'))],
      examples: [['root = this.unique(tag -> tag.lowercase())', '["Dry","cold","dry"]', '["Dry","cold"]']],
      run: unique,
    }),
    defineMethod({
      name: 'split_by',
      summary: 'Cuts a string, bytes or an array wherever a query is true.',
      target: kind.result,
      params: [param.query('predicate', 'It is given a character, a byte or an item.')],
      examples: [['root = this.tags.split_by(c -> c == ";" || c == ",")', '{"tags":"a;b,c"}', '["a","b","c"]']],
      run: splitBy,
    }),
  ],
};
