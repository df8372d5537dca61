import { after } from '../../base/awaitable.ts';
import { define } from '../../component/define.ts';
import { childProcessors } from '../../component/fields.ts';
import { eachAlone, hasFailed } from '../../flow/each-alone.ts';
import { batchesWhere, type Batch } from '../../message/message.ts';

export default define({
  kind: 'processor',
  name: 'catch',
  summary: 'Runs processors on each failed message alone, then clears its error flag.',
  details: 'The flag is cleared even if one of these processors fails too. Inside, `error()` gives the reason.',
  stateless: true,
  readsFlags: 'given',
  config: childProcessors.describe('The processors to run.'),
  create(configs, context) {
    const children = context.processors(configs);
    const recover = eachAlone({
      process(alone, signal, receipt) {
        const { flag } = alone[0]!;
        flag?.fault.handle();
        return flag ? after(children.process(alone, signal, receipt), cleared) : [alone];
      },
    });
    return {
      process: (batch, signal, receipt) => (batch.some(hasFailed) ? recover.process(batch, signal, receipt) : [batch]),
    };
  },
});

/** A final fault here is that of a message which these processors failed on, and then dropped. */
function cleared(batches: readonly Batch[]): Batch[] {
  const kept = batchesWhere(batches, ({ fault }) => !fault?.isFinal);
  return kept.map((batch) => batch.map((message) => (hasFailed(message) ? message.withError(undefined) : message)));
}
