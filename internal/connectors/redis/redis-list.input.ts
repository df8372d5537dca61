import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, count, duration } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { brokerInput } from '../broker/input.ts';
import { redisFields } from './connection.ts';
import { borrowFromList, type ListItem } from './list-borrower.ts';
import { claimAfter, redisReader } from './reader.ts';

export default define({
  kind: 'input',
  name: 'redis_list',
  summary: 'Takes items from one end of a Redis list.',
  details: `
**Delivery** is at least once. Items are not popped but moved, to keys that begin with \`KEY:tiffin:loans\` (in a cluster,
\`{KEY}:tiffin:loans\`), and are deleted from there when they are stored or delivered. What a dead instance held goes back to
the list after \`claim_after\`, by way of any instance that reads it. Without \`auto_replay_nacks\`, an item that failed is
dropped.

It needs Redis 6.2 or later, and a user that may run scripts and write those keys. It keeps reading when the server is at
\`maxmemory\`.`,
  config: z.strictObject({
    ...redisFields,
    key: z.string().describe('The list.'),
    command: z
      .enum(['blpop', 'brpop'])
      .default('blpop')
      .describe('`blpop` takes from the head, and `brpop` from the tail.'),
    max_in_flight: count.default(0).describe('Most items that are taken and not yet safe; 0 for no limit of its own.'),
    timeout: duration.prefault('5s').describe('How long one request waits for new items, up to 10s.'),
    claim_after: claimAfter,
    auto_replay_nacks: autoReplayNacks,
  }),
  target: serversOf,
  create(settings, { stopping }) {
    const arriving = new Set<string>();
    return brokerInput(
      settings.auto_replay_nacks,
      redisReader<ListItem>(settings, (client, held) => borrowFromList(settings, stopping, client, held, arriving)),
    );
  },
});
