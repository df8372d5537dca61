import type { Processor } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { childProcessors } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { chain, processAll } from '../../runtime/flow/chain.ts';
import { eachAlone, hasFailed } from '../../runtime/flow/each-alone.ts';

export default define({
  kind: 'processor',
  name: 'try',
  summary: 'Runs processors on each message alone, and skips the rest of them once the message has failed.',
  details: 'A message that had already failed skips them all. It keeps its error flag, for a `catch` to handle.',
  stateless: true,
  config: childProcessors.describe('The processors to run.'),
  create: (configs, context) => eachAlone(chain(configs.map((config) => unlessFailed(context.processors([config]))))),
});

function unlessFailed(child: Processor): Processor {
  const guarded: Processor = {
    process(batch, signal, receipt) {
      if (!batch.some(hasFailed)) return child.process(batch, signal, receipt);
      return batch.every(hasFailed) ? [batch] : processAll(guarded, runsOfAlike(batch), signal, receipt);
    },
  };
  return guarded;
}

/** Cuts a batch wherever a failed message and a sound one meet. */
function runsOfAlike(batch: Batch): Batch[] {
  const runs: Message[][] = [];
  for (const message of batch) {
    const run = runs.at(-1);
    if (run !== undefined && hasFailed(run[0]!) === hasFailed(message)) run.push(message);
    else runs.push([message]);
  }
  return runs;
}
