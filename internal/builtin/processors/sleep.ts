import { z } from 'zod';
import { after } from '../../core/base/awaitable.ts';
import { sleep } from '../../core/base/clock.ts';
import { describeError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { durationOf } from '../../core/component/duration-template.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { interpolation } from '../../core/component/fields.ts';

export default define({
  kind: 'processor',
  name: 'sleep',
  summary: 'Waits for a time for each message.',
  details: 'A duration that cannot be read is logged, and that message does not wait.',
  config: z.strictObject({ duration: interpolation.describe('How long to wait, such as `100ms`.') }),
  create({ duration }, context) {
    const durationFor = durationOf(duration, 'duration');
    return eachMessage(context, (message, index, batch, signal) => {
      try {
        const ms = durationFor(batch, index) ?? 0;
        return ms > 0 ? after(sleep(ms, signal), () => message) : message;
      } catch (error) {
        context.log.limited.error(describeError(error));
        return message;
      }
    });
  },
});
