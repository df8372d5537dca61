import { compile, TreeInterpreter, type JSONValue } from '@jmespath-community/jmespath';
import { z } from 'zod';
import { floatOf, isNumeric, toText } from '../../bloblang/values.ts';
import { define } from '../../component/define.ts';
import { eachMessage } from '../../component/each-message.ts';
import { jsonText } from '../../message/json-write.ts';
import { isArray, isObject, setField, type Value } from '../../message/value.ts';

export default define({
  kind: 'processor',
  name: 'jmespath',
  summary: 'Replaces each JSON document with the result of a [JMESPath](https://jmespath.org) query.',
  details:
    'Numbers are compared and computed as 64-bit floats. An integer too large for one stays exact as long as it is only copied.',
  config: z.strictObject({ query: z.string().describe('The query.') }),
  create({ query }, context) {
    const tree = compile(query);
    return eachMessage(context, (message) => {
      const standIns = new Map<number, Value>();
      const document = mapLeaves(message.value, (leaf) => plain(leaf, standIns));
      const result = (TreeInterpreter.search(tree, document as JSONValue) ?? null) as Value;
      return message.withValue(
        standIns.size === 0 ? result : mapLeaves(result, (leaf) => standIns.get(leaf as number) ?? leaf),
      );
    });
  },
});

/** The library knows only JavaScript's own JSON types. Each large integer gets a float of its own to stand in for it. */
function plain(leaf: Value, standIns: Map<number, Value>): Value {
  if (typeof leaf !== 'bigint' && (typeof leaf !== 'object' || leaf === null)) return leaf;
  if (!isNumeric(leaf)) return JSON.parse(jsonText(leaf)) as string;
  let float = floatOf(leaf);
  const digits = toText(leaf);
  if (Number.isSafeInteger(float) || !Number.isFinite(float) || !/^-?\d+$/.test(digits)) return float;
  while (standIns.has(float) && toText(standIns.get(float)!) !== digits) float *= 1 + Number.EPSILON;
  standIns.set(float, leaf);
  return float;
}

/** Copies only the arrays and objects in which something changes. */
function mapLeaves(value: Value, change: (leaf: Value) => Value): Value {
  if (isArray(value)) {
    const items = value.map((item) => mapLeaves(item, change));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isObject(value)) return change(value);
  let copy: Record<string, Value> | undefined;
  for (const key in value) {
    const field = mapLeaves(value[key]!, change);
    if (field !== value[key]) setField((copy ??= { ...value }), key, field);
  }
  return copy ?? value;
}
