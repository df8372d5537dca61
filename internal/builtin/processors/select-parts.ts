import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import type { Message } from '../../core/message/message.ts';

export default define({
  kind: 'processor',
  name: 'select_parts',
  summary: 'Keeps the messages at the given places in a batch, and drops the others.',
  stateless: true,
  config: z.strictObject({
    parts: z
      .array(z.int())
      .default([])
      .describe(
        'The places, in the order wanted. The first is 0 and the last is -1. Those outside the batch are ignored.',
      ),
  }),
  create: ({ parts }) => ({
    process(batch) {
      const selected: Message[] = [];
      parts.forEach((place, index) => {
        const message = batch.at(place);
        const isFirst = parts.findIndex((other) => batch.at(other) === message) === index;
        if (message !== undefined) selected.push(isFirst ? message : message.asPiece(index));
      });
      return selected.length === 0 ? [] : [selected];
    },
  }),
});
