import { z } from 'zod';
import { define } from '../../core/component/define.ts';

export default define({
  kind: 'input',
  name: 'resource',
  summary: 'The input in `input_resources` that has this label.',
  config: z.string(),
  create: (label, context) => ({ source: context.resource('input', label) }),
});
