import { z } from 'zod';
import { define } from '../../core/component/define.ts';

export default define({
  kind: 'processor',
  name: 'resource',
  summary: 'Runs a processor from `processor_resources`.',
  config: z.string().describe('Its label.'),
  create(label, context) {
    const resource = context.resource('processor', label);
    return { process: (batch, signal, receipt) => resource.process(batch, signal, receipt) };
  },
});
