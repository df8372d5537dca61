import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { count } from '../../core/component/fields.ts';
import { inBatches, type Batch, type Message } from '../../core/message/message.ts';

export default define({
  kind: 'processor',
  name: 'split',
  summary: 'Cuts each batch into smaller ones.',
  stateless: true,
  config: z.strictObject({
    size: count.default(1).describe('Most messages in a piece; 0 for no limit.'),
    byte_size: count
      .default(0)
      .describe('Most bytes in a piece; 0 for no limit. A larger message is a piece of its own.'),
  }),
  create({ size, byte_size }) {
    const most = size || Infinity;
    return { process: (batch) => (byte_size === 0 ? inBatches(batch, most) : cutByBytes(batch, most, byte_size)) };
  },
});

function cutByBytes(batch: Batch, mostMessages: number, mostBytes: number): Batch[] {
  const pieces: Message[][] = [];
  let bytes = 0;
  for (const message of batch) {
    const piece = pieces.at(-1);
    const { byteLength } = message;
    if (piece !== undefined && piece.length < mostMessages && bytes + byteLength <= mostBytes) {
      piece.push(message);
      bytes += byteLength;
    } else {
      pieces.push([message]);
      bytes = byteLength;
    }
  }
  return pieces;
}
