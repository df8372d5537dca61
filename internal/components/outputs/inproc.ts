import { z } from 'zod';
import { PartialFailure } from '../../component/contracts.ts';
import { define } from '../../component/define.ts';
import { Channel } from '../../flow/channel.ts';
import { deliver } from '../../flow/retrying.ts';

export default define({
  kind: 'output',
  name: 'inproc',
  summary: 'Hands messages to an `inproc` input with this name, in any stream of the process.',
  details: 'They count as delivered when that input is acknowledged.',
  config: z.string(),
  create(name, context) {
    const channel = Channel.named(name, context);
    channel.addWriter(context);
    return {
      // The other stream may need many writes to fill a batch before it acknowledges any.
      maxInFlight: 1024,
      async write(batches, signal) {
        const reader = await channel.nextReader(signal);
        if (reader === undefined) throw new Error(`no inproc input is named ${name}`);
        const failures = await deliver(reader, batches);
        if (failures) throw new PartialFailure(failures);
      },
    };
  },
});
