import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { optionalDuration, unsupported } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { brokerInput } from '../broker/input.ts';
import { natsDialer, natsFields } from './connection.ts';
import { streamReader } from './stream-reader.ts';

const name = z
  .string()
  .regex(/^[^\s.*>/\\]*$/, 'a name cannot hold a space or any of . * > / \\')
  .default('');

export default define({
  kind: 'input',
  name: 'nats_jetstream',
  summary: 'Reads a NATS JetStream stream.',
  details: `
**Delivery** is at least once with \`durable\` or \`queue\`. A message is acknowledged only when it is stored or delivered,
and one that fails is handed back to the server. Without either name, each start makes a new consumer and begins where
\`deliver\` says.

Instances with the same name share the work. While one holds a message it keeps telling the server so, however long that
takes. What a dead instance held goes to the others after \`ack_wait\`. What was on its way when a connection failed also
comes again after that time, and so after later messages.

On a slow link the input asks for only as many messages as arrive in a few seconds. The server counts \`ack_wait\` from when
it sends a message. With several instances or a push consumer, set it above the time that the largest download takes, or that
message is delivered twice.

A consumer that Tiffin makes is a pull consumer. One that exists already, pull or push, is used as it is: \`deliver\`,
\`ack_wait\` and \`max_ack_pending\` apply only when it is made. Tiffin never makes the stream. It does not read a consumer
whose ack policy is \`all\`, since one ack would discard earlier messages that failed. Under \`none\`, delivery is at most once.

**Metadata:** \`nats_subject\`, \`nats_sequence_stream\`, \`nats_sequence_consumer\`, \`nats_num_delivered\`,
\`nats_num_pending\`, \`nats_domain\`, \`nats_timestamp_unix_nano\` and each header, as text and only where not empty. A
message whose headers cannot be read has its error flag set.`,
  config: z
    .strictObject({
      ...natsFields,
      subject: z
        .string()
        .regex(/^\S*$/)
        .default('')
        .describe('The subjects to read, with wildcards. By default, the whole stream.'),
      stream: name.describe('The stream. By default, the one that holds `subject`.'),
      durable: name.describe('The name of a consumer that keeps its place between starts.'),
      queue: name.describe('A group whose members share the messages. It names the consumer unless `durable` does.'),
      bind: z.boolean().default(false).describe('Wait for the named consumer to exist instead of making it.'),
      deliver: z
        .enum(['all', 'last', 'last_per_subject', 'new'])
        .default('all')
        .describe('Where a new consumer begins.'),
      ack_wait: optionalDuration.prefault('30s').describe('How long the server waits on a silent instance.'),
      max_ack_pending: z
        .int()
        .min(-1)
        .default(1024)
        .describe('Most messages in flight, across all instances; -1 for no limit.'),
      extract_tracing_map: unsupported('root = @'),
      new_root_span_with_link: unsupported(false),
    })
    .refine(({ subject, stream }) => subject !== '' || stream !== '', 'give a subject or a stream'),
  target: serversOf,
  create: (settings, { label, log }) => brokerInput(false, streamReader(settings, natsDialer(settings, label), log)),
});
