import { define } from '../../core/component/define.ts';
import { noSettings } from '../../core/component/fields.ts';
import { respond } from '../../runtime/net/sync-response.ts';

export default define({
  kind: 'processor',
  name: 'sync_response',
  summary: 'Makes each message, as it is now, the answer to the request that it came from.',
  details: 'The answer is sent once the message is acknowledged. For an input that takes no answers, it does nothing.',
  config: noSettings,
  create: () => ({
    process(batch) {
      respond(batch);
      return [batch];
    },
  }),
});
