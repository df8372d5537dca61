import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { mapping } from '../../core/component/fields.ts';
import { FailedMutation } from '../../languages/bloblang/types.ts';

export default define({
  kind: 'processor',
  name: 'mutation',
  summary: 'Edits each message with a Bloblang mapping.',
  details:
    '`root` starts as the document, and `this`, `content()` and `metadata()` see each change as it is made. A message ' +
    'that the mapping fails on is flagged, and keeps the changes made before the failure.',
  stateless: true,
  config: mapping.describe('The mapping, or `from "path"` to read it from a file.'),
  create(compiled, context) {
    const flagEdited: typeof context.flag = (message, error) =>
      context.flag(error instanceof FailedMutation ? error.edited : message, error);
    return eachMessage({ flag: flagEdited }, (_, index, batch) => compiled.mutate(batch, index));
  },
});
