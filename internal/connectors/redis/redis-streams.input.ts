import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, count, duration, optionalDuration } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { brokerInput } from '../broker/input.ts';
import { redisFields } from './connection.ts';
import { claimAfter, redisReader } from './reader.ts';
import { borrowFromStreams, type StreamEntry } from './stream-borrower.ts';

export default define({
  kind: 'input',
  name: 'redis_streams',
  summary: 'Reads Redis streams as a member of a consumer group.',
  details: `
**Delivery** is at least once. An entry is acknowledged only when it is stored or delivered. At each start the input first
reads what its \`client_id\` was given and never acknowledged. While it holds an entry it keeps renewing its claim, and it
takes over those that any member has left untouched for \`claim_after\`. Without \`auto_replay_nacks\`, an entry that failed
comes back that way too. An entry that is trimmed from the stream before then cannot come back, which is logged as an error.

It needs Redis 6.2 or later. In a cluster, all of \`streams\` must be in one slot. It keeps reading when the server is at
\`maxmemory\`; to make a new group then, its user must be allowed to run scripts.

A claim cannot be renewed while its entry is still on the way. With several instances on a slow link, set \`claim_after\` above
the time that the largest download takes, or another instance delivers that entry too.

**Metadata:** \`redis_stream\`, which is the entry's id, and each field other than the body. An entry with no body becomes an
empty message with its error flag set.`,
  config: z.strictObject({
    ...redisFields,
    streams: z.array(z.string()).min(1).describe('The streams to read.'),
    body_key: z.string().default('body').describe('The field that holds the payload.'),
    consumer_group: z
      .string()
      .default('')
      .describe('The group, whose members share the entries. It is made if missing.'),
    client_id: z.string().default('').describe("This member's name. Give each instance its own."),
    create_streams: z.boolean().default(true).describe('Make a stream that is missing.'),
    start_from_oldest: z
      .boolean()
      .default(true)
      .describe('Have a new group begin at the oldest entry instead of the next.'),
    limit: count
      .optional()
      .describe(
        'Most entries to ask for at once. By default up to 1,000, and fewer when they are large or the link is slow.',
      ),
    timeout: duration.prefault('5s').describe('How long one request waits for new entries, up to 10s.'),
    claim_after: claimAfter,
    commit_period: optionalDuration.describe('Has no effect: entries are acknowledged as soon as they are safe.'),
    auto_replay_nacks: autoReplayNacks,
  }),
  target: serversOf,
  create: (settings, { log }) =>
    brokerInput(
      settings.auto_replay_nacks,
      redisReader<StreamEntry>(settings, (client, held) => borrowFromStreams(settings, client, held, log)),
    ),
});
