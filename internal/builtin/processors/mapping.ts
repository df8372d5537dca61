import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { mapping } from '../../core/component/fields.ts';

export default define({
  kind: 'processor',
  name: 'mapping',
  summary: 'Makes a new document from each message with a Bloblang mapping.',
  details:
    '`this` is the message as it arrived, and `root` starts empty. `root = deleted()` drops the message, and a mapping ' +
    'that never assigns `root` keeps the payload. A message that the mapping fails on is flagged and left as it was.',
  stateless: true,
  config: mapping.describe('The mapping, or `from "path"` to read it from a file.'),
  create: (compiled, context) => eachMessage(context, (_, index, batch) => compiled.mapWaiting(batch, index)),
});
