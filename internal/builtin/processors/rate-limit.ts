import { z } from 'zod';
import { after } from '../../core/base/awaitable.ts';
import { define } from '../../core/component/define.ts';
import { askingServer, eachMessage } from '../../core/component/each-message.ts';
import { waitForTurn } from '../../core/component/rate-limit.ts';

export default define({
  kind: 'processor',
  name: 'rate_limit',
  summary: 'Holds each message until a rate limit lets it through.',
  config: z.strictObject({ resource: z.string().describe('The label of a rate limit in `rate_limit_resources`.') }),
  create({ resource }, context) {
    const limit = context.resource('rate_limit', resource);
    return eachMessage(askingServer(context), (message, _index, _batch, signal) =>
      after(waitForTurn(limit, signal, message), () => message),
    );
  },
});
