import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { count, unsupported } from '../../core/component/fields.ts';
import { pattern } from '../../runtime/net/metadata-filter.ts';
import { serversOf } from '../broker/fields.ts';
import { brokerInput } from '../broker/input.ts';
import { amqpFields } from './connection.ts';
import { consumeQueue, type AmqpArrival } from './consumer.ts';

export default define({
  kind: 'input',
  name: 'amqp_0_9',
  summary: 'Consumes a queue of RabbitMQ or another AMQP 0.9.1 broker.',
  details: `
**Delivery** is at least once, unless \`auto_ack\` is set. A message is acknowledged only when it is stored or delivered, and
one that fails goes back to the queue. Instances on one queue share it, and what a dead one held goes to the others.

\`prefetch_count\` sets the pace: raise it to some hundreds unless messages are large or slow. AMQP has no way to ask for
more time, so all that an instance holds must be done within RabbitMQ's \`consumer_timeout\`. Behind a SQLite buffer it is.

**Metadata,** as text and only where not empty: \`amqp_content_type\`, \`amqp_content_encoding\`, \`amqp_delivery_mode\`,
\`amqp_priority\`, \`amqp_correlation_id\`, \`amqp_reply_to\`, \`amqp_expiration\`, \`amqp_message_id\`, \`amqp_timestamp\`,
\`amqp_type\`, \`amqp_user_id\`, \`amqp_app_id\`, \`amqp_consumer_tag\`, \`amqp_delivery_tag\`, \`amqp_redelivered\`,
\`amqp_exchange\`, \`amqp_routing_key\` and each header. In a header's name \`-\` becomes \`_\`, and the parts of a table or list
become \`NAME_KEY\`. A byte array that is not UTF-8 stays bytes. The AMQP library rounds a header's integer beyond
2^53, so have the publisher send such a number as text.`,
  config: z.strictObject({
    ...amqpFields,
    queue: z.string().describe('The queue.'),
    queue_declare: z
      .strictObject({
        enabled: z.boolean().default(false).describe('Whether to declare it.'),
        durable: z.boolean().default(true).describe('Whether it outlasts a restart of the server.'),
        auto_delete: z.boolean().default(false).describe('Whether it goes away with its last consumer.'),
      })
      .prefault({})
      .describe('Make the queue if it is missing. One that exists must match.'),
    bindings_declare: z
      .array(
        z.strictObject({
          exchange: z.string().default('').describe('The exchange.'),
          key: z.string().default('').describe('The binding key.'),
        }),
      )
      .prefault([])
      .describe('Bindings to give the queue.'),
    consumer_tag: z.string().default('').describe("This consumer's name. By default the server chooses one."),
    auto_ack: z
      .boolean()
      .default(false)
      .describe('Acknowledge each message as it enters the pipeline, so that a crash loses it.'),
    nack_reject_patterns: z
      .array(pattern)
      .prefault([])
      .describe("A message whose error matches one of these is dropped, or goes to the queue's dead-letter exchange."),
    prefetch_count: count
      .max(65_535)
      .default(10)
      .describe('Most messages that are received and not yet acknowledged; 0 for 1,000.'),
    prefetch_size: unsupported(0),
  }),
  target: serversOf,
  create: (settings) => brokerInput<AmqpArrival>(false, (inbox, signal) => consumeQueue(settings, inbox, signal)),
});
