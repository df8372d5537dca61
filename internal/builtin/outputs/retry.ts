import { z } from 'zod';
import { Backoff } from '../../core/base/backoff.ts';
import { define } from '../../core/component/define.ts';
import { backoffField, childOutput, count } from '../../core/component/fields.ts';
import { retrying } from '../../runtime/flow/retrying.ts';
import { sinkOver } from '../../runtime/flow/sinks.ts';

export default define({
  kind: 'output',
  name: 'retry',
  summary: 'Sends failed messages to its child again, without processing them again.',
  details:
    'With no limit set, the child retries an outage in place, in order, and a message that it refuses is not retried if a `fallback` above or the dead letters can take it. With a limit, what still fails after it is a failure of this output.',
  config: z.strictObject({
    max_retries: count.default(0).describe('Give up after this many retries; 0 for no limit.'),
    backoff: backoffField('500ms', '3s', '0s').describe('The waits between tries.'),
    output: childOutput.describe('The child.'),
  }),
  create({ max_retries, backoff, output }, context) {
    const isLimited = max_retries > 0 || backoff.max_elapsed_time > 0;
    const { refusals } = context.catches;
    const child = context.output(output, { outages: isLimited, refusals });

    function* delays(): Iterator<number> {
      const waits = new Backoff(backoff.initial_interval, backoff.max_interval);
      const end = performance.now() + (backoff.max_elapsed_time || Infinity);
      for (let left = max_retries || Infinity; left > 0 && performance.now() < end; left--) yield waits.nextDelay();
    }

    const rule = { applies: (): boolean => isLimited || !refusals, delays };
    return sinkOver([child], retrying(child.send, rule, context.stopped, context.ackWaits));
  },
});
