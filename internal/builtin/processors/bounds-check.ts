import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { count } from '../../core/component/fields.ts';
import type { Message } from '../../core/message/message.ts';

export default define({
  kind: 'processor',
  name: 'bounds_check',
  summary: 'Drops each batch that has too many or too few messages, or a message that is too large or too small.',
  details: 'One message out of bounds drops its whole batch. Put it inside `for_each` to drop that message alone.',
  stateless: true,
  config: z.strictObject({
    max_part_size: count.default(2 ** 30).describe('Most bytes in a message.'),
    min_part_size: count.default(1).describe('Fewest bytes in a message.'),
    max_parts: count.default(100).describe('Most messages in a batch.'),
    min_parts: count.default(1).describe('Fewest messages in a batch.'),
  }),
  create({ max_part_size, min_part_size, max_parts, min_parts }, { log }) {
    const fits = ({ byteLength }: Message): boolean => byteLength >= min_part_size && byteLength <= max_part_size;
    return {
      process(batch) {
        if (batch.length >= min_parts && batch.length <= max_parts && batch.every(fits)) return [batch];
        log.limited.debug(`Dropped a batch of ${batch.length} that was out of bounds`);
        return [];
      },
    };
  },
});
