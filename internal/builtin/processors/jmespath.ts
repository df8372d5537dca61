import {
  compile,
  registerFunction,
  TreeInterpreter,
  TYPE_ARRAY_NUMBER,
  TYPE_ARRAY_STRING,
  type JSONValue,
} from '@jmespath-community/jmespath';
import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { jsonText } from '../../core/message/json-write.ts';
import { mapLeaves } from '../../core/message/map-leaves.ts';
import { compareText, type Value } from '../../core/message/value.ts';
import { floatOf, isNumeric, toText } from '../../languages/bloblang/values.ts';

export default define({
  kind: 'processor',
  name: 'jmespath',
  summary: 'Replaces each JSON document with the result of a [JMESPath](https://jmespath.org) query.',
  details:
    'Numbers are compared and computed as 64-bit floats. An integer too large for one stays exact as long as it is only copied.',
  stateless: true,
  config: z.strictObject({ query: z.string().describe('The query.') }),
  create({ query }, context) {
    const tree = compile(query);
    // The library's own sorts numbers as text.
    registerFunction(
      'sort' as string,
      ([items]) => sorted(items as Sortable),
      [{ types: [TYPE_ARRAY_NUMBER, TYPE_ARRAY_STRING] }],
      { override: true },
    );
    return eachMessage(context, (message) => {
      const standIns = new Map<number, Value>();
      const document = mapLeaves(message.value, (leaf) => plain(leaf, standIns));
      const result = (TreeInterpreter.search(tree, document as JSONValue) ?? null) as Value;
      // The library finds an object's inherited methods as if they were its fields.
      return message.withValue(
        mapLeaves(result, (leaf) => (typeof leaf === 'function' ? null : (standIns.get(leaf as number) ?? leaf))),
      );
    });
  },
});

type Sortable = (number | string)[];

function sorted(items: Sortable): Sortable {
  return items.toSorted((a, b) => (typeof a === 'number' ? a - (b as number) : compareText(a, b as string)));
}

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
