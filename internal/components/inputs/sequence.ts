import { z } from 'zod';
import { define } from '../../component/define.ts';
import { childInput, unsupported } from '../../component/fields.ts';
import { sourceOver } from '../../flow/sources.ts';

export default define({
  kind: 'input',
  name: 'sequence',
  summary: 'Reads inputs one after another, each to its end.',
  config: z.strictObject({
    sharded_join: unsupported({ type: 'none', id_path: '', iterations: 1, merge_strategy: 'array' }),
    inputs: z.array(childInput).min(1).describe('The children, in order.'),
  }),
  create({ inputs }, context) {
    const children = inputs.map((config) => context.input(config));
    return {
      source: sourceOver(children, async (emit, signal) => {
        for (const child of children) if (!signal.aborted) await child.run(emit, signal);
      }),
    };
  },
});
