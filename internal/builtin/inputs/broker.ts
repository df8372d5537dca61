import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { batchPolicy, childInput } from '../../core/component/fields.ts';
import { batchedSource, sourceOver } from '../../runtime/flow/sources.ts';

export default define({
  kind: 'input',
  name: 'broker',
  summary: 'Reads several inputs at once, and ends when all have ended.',
  config: z.strictObject({
    copies: z.int().min(1).default(1).describe('How many of each input to make.'),
    inputs: z.array(childInput).min(1).describe('The children.'),
    batching: batchPolicy,
  }),
  create({ copies, inputs, batching }, context) {
    // Each further copy is a config of its own, so that two cannot claim one stored position.
    const children = Array.from({ length: copies }, (_, copy) =>
      inputs.map((config) => context.input(copy === 0 ? config : { ...config })),
    ).flat();
    const merged = sourceOver(children, async (emit, signal) => {
      await Promise.all(children.map((child) => child.run(emit, signal)));
    });
    return { source: batchedSource(merged, batching, context) };
  },
});
