import { define } from '../../core/component/define.ts';
import { childProcessors } from '../../core/component/fields.ts';

export default define({
  kind: 'processor',
  name: 'processors',
  summary: 'Runs a list of processors as one, so that they can share a label or be one resource.',
  stateless: true,
  config: childProcessors.describe('The processors to run.'),
  create(configs, context) {
    const children = context.processors(configs);
    return { process: (batch, signal, receipt) => children.process(batch, signal, receipt) };
  },
});
