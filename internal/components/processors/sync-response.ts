import { define } from '../../component/define.ts';
import { noSettings } from '../../component/fields.ts';
import { respond } from '../../net/sync-response.ts';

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
