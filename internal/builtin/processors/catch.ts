import { after } from '../../core/base/awaitable.ts';
import { define } from '../../core/component/define.ts';
import { childProcessors } from '../../core/component/fields.ts';
import { batchesWhere, type Batch } from '../../core/message/message.ts';
import { eachAlone, hasFailed } from '../../runtime/flow/each-alone.ts';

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
