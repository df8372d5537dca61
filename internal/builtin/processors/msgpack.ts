import { z } from 'zod';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { mapLeaves } from '../../core/message/map-leaves.ts';
import type { Message } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { formatMsgpack, parseMsgpack } from '../../formats/msgpack.ts';

export default define({
  kind: 'processor',
  name: 'msgpack',
  summary: 'Turns JSON into [MessagePack](https://msgpack.org), or back.',
  details:
    '64-bit integers, bytes and timestamps are kept exactly. An integer that is the key of a map becomes a string.',
  stateless: true,
  config: z.strictObject({ operator: z.enum(['from_json', 'to_json']).describe('Which way to convert.') }),
  create: ({ operator }, context) => eachMessage(context, operator === 'to_json' ? toJson : fromJson),
});

function toJson(message: Message): Message {
  try {
    return message.withValue(mapLeaves(parseMsgpack(message.bytes), finite));
  } catch (error) {
    throw new Refusal(`failed to convert MsgPack document to JSON: ${describeError(error)}`);
  }
}

function fromJson(message: Message): Message {
  try {
    return message.withPayload(formatMsgpack(message.value));
  } catch (error) {
    throw new Refusal(`failed to parse message as JSON: ${describeError(error)}`);
  }
}

function finite(leaf: Value): Value {
  if (typeof leaf === 'number' && !Number.isFinite(leaf)) throw new Refusal(`JSON cannot hold the number ${leaf}`);
  return leaf;
}
