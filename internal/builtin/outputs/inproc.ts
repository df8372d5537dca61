import { z } from 'zod';
import { PartialFailure } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { deliver } from '../../runtime/flow/retrying.ts';
import { Pressure } from '../../runtime/flow/sinks.ts';
import { Channel } from '../shared/channel.ts';

export default define({
  kind: 'output',
  name: 'inproc',
  summary: 'Hands messages to an `inproc` input with this name, in any stream of the process.',
  details: 'They count as delivered when that input is acknowledged.',
  // The stream that it feeds may.
  readsFlags: 'given',
  config: z.string(),
  create(name, context) {
    const channel = Channel.named(name, context);
    channel.addWriter(context);
    const pressure = new Pressure();
    return {
      // The other stream may need many writes to fill a batch before it acknowledges any.
      maxInFlight: 1024,
      pressure: () => pressure.wait(),
      async write(batches, signal) {
        const finding = channel.nextReader(signal);
        pressure.add(finding.then(() => {}));
        const reader = await finding;
        if (reader === undefined) throw new Error(`no inproc input is named ${name}`);
        const failures = await deliver((transaction) => pressure.add(reader(transaction)), batches);
        if (failures) throw new PartialFailure(failures);
      },
    };
  },
});
