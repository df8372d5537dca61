import { after } from '../../base/awaitable.ts';
import { define } from '../../component/define.ts';
import { childProcessors } from '../../component/fields.ts';
import { eachAlone, hasFailed, withoutError } from '../../flow/each-alone.ts';
import type { Batch } from '../../message/message.ts';

export default define({
  kind: 'processor',
  name: 'catch',
  summary: 'Runs processors on each failed message alone, then clears its error flag.',
  details: 'The flag is cleared even if one of these processors fails too. Inside, `error()` gives the reason.',
  stateless: true,
  config: childProcessors.describe('The processors to run.'),
  create(configs, context) {
    const children = context.processors(configs);
    const recover = eachAlone({
      process: (alone, signal, delivery) =>
        hasFailed(alone[0]!) ? after(children.process(alone, signal, delivery), cleared) : [alone],
    });
    return {
      process: (batch, signal, delivery) =>
        batch.some(hasFailed) ? recover.process(batch, signal, delivery) : [batch],
    };
  },
});

function cleared(batches: readonly Batch[]): Batch[] {
  return batches.map((batch) => batch.map(withoutError));
}
