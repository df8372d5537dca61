import { define } from '../../core/component/define.ts';
import { childProcessors } from '../../core/component/fields.ts';
import { eachAlone } from '../../runtime/flow/each-alone.ts';

export default define({
  kind: 'processor',
  name: 'for_each',
  summary: 'Runs processors on each message as if it were a batch of its own, and joins the results into one batch.',
  stateless: true,
  config: childProcessors.describe('The processors to run.'),
  create: (configs, context) => eachAlone(context.processors(configs)),
});
