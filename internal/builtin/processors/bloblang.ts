import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { mapping } from '../../core/component/fields.ts';

export default define({
  kind: 'processor',
  name: 'bloblang',
  summary: 'An older name for `mapping`.',
  stateless: true,
  config: mapping.describe('The mapping, or `from "path"` to read it from a file.'),
  create: (compiled, context) => eachMessage(context, (_, index, batch) => compiled.mapWaiting(batch, index)),
});
