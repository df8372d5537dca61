import { z } from 'zod';
import { describeError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Message } from '../../core/message/message.ts';

export default define({
  kind: 'processor',
  name: 'group_by_value',
  summary: 'Cuts a batch into one batch for each value of a piece of text.',
  details:
    'The batches are in the order that their values first appear. A message whose value fails is flagged, and its value is empty.',
  stateless: true,
  config: z.strictObject({ value: interpolation.describe('The text to group by.') }),
  create: ({ value }, context) => ({
    process(batch) {
      const groups = new Map<string, Message[]>();
      function add(key: string, message: Message): void {
        const group = groups.get(key);
        if (group === undefined) groups.set(key, [message]);
        else group.push(message);
      }
      batch.forEach((message, index) => {
        try {
          add(value.key(batch, index), message);
        } catch (error) {
          add('', context.flag(message, `group value interpolation error: ${describeError(error)}`));
        }
      });
      return [...groups.values()];
    },
  }),
});
