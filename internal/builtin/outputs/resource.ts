import { z } from 'zod';
import { define } from '../../core/component/define.ts';

export default define({
  kind: 'output',
  name: 'resource',
  summary: 'The output in `output_resources` that has this label.',
  config: z.string(),
  create: (label, context) => context.resource('output', label),
});
