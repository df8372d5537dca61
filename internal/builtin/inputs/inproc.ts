import { z } from 'zod';
import { aborted } from '../../core/base/clock.ts';
import { define } from '../../core/component/define.ts';
import { Channel } from '../shared/channel.ts';

export default define({
  kind: 'input',
  name: 'inproc',
  summary: 'Takes messages from the `inproc` output with this name, in any stream of the process.',
  details:
    'Acks and nacks go back to that output. Several inputs with one name take turns. At shutdown it reads on until the streams that write to it have ended.',
  config: z.string(),
  create(name, context) {
    const channel = Channel.named(name, context);
    return {
      async run(emit, signal) {
        const leave = channel.join(emit);
        await aborted(signal);
        await context.ackWaits.during(channel.writersDone(context));
        leave();
      },
    };
  },
});
