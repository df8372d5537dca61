import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { childProcessor, count } from '../../core/component/fields.ts';
import { eachAlone } from '../../runtime/flow/each-alone.ts';

export default define({
  kind: 'processor',
  name: 'parallel',
  summary: "As `for_each`, but with a batch's messages in progress at the same time.",
  details: 'It helps processors that wait, such as `http`. The results keep the order of the batch.',
  config: z.strictObject({
    cap: count.default(0).describe('Most messages in progress at once; 0 for no limit.'),
    processors: z.array(childProcessor).describe('The processors to run.'),
  }),
  create: ({ cap, processors }, context) => eachAlone(context.processors(processors), cap || Infinity),
});
