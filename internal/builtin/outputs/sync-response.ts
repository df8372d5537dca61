import { define } from '../../core/component/define.ts';
import { noSettings } from '../../core/component/fields.ts';
import { respond } from '../../runtime/net/sync-response.ts';

export default define({
  kind: 'output',
  name: 'sync_response',
  summary: 'Makes each message the answer to the request that it came from.',
  details: 'A message that nobody waits for is dropped. That includes any from behind a buffer, which answers at once.',
  config: noSettings,
  create: () => ({ write: (batches) => batches.forEach(respond) }),
});
