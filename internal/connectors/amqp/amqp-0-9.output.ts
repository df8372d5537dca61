import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { interpolation, optionalDuration, unsupported } from '../../core/component/fields.ts';
import { excludeFilter } from '../../runtime/net/metadata-filter.ts';
import { maxInFlight, serversOf } from '../broker/fields.ts';
import { amqpFields } from './connection.ts';
import { amqpOutput } from './publisher.ts';

const property = interpolation.prefault('');

export default define({
  kind: 'output',
  name: 'amqp_0_9',
  summary: 'Publishes messages to an exchange of RabbitMQ or another AMQP 0.9.1 broker.',
  details: `
**Delivery** is at least once, and in order: a message counts as delivered when the server has confirmed it. It outlasts a
restart of the server if it is \`persistent\` and its queue is durable.

A message that no queue is bound for is not delivered. If \`exchange\` and \`key\` are fixed, that is an outage, and messages
wait until there is a binding. Otherwise, or if \`exchange_declare.type\` is \`headers\`, that message is refused, so that it
does not hold up those that have a route. With \`mandatory: false\` it is dropped, which is logged and counted
in \`output_unrouted\`.

A message is also refused if it is larger than the server's \`max_message_size\`, or if a property is not valid. A missing
exchange, or a full queue that rejects new messages, is an outage.

Metadata becomes headers, with \`-\` for each \`_\` in a key, and with objects as JSON.`,
  config: z.strictObject({
    ...amqpFields,
    exchange: interpolation.describe('The exchange of each message. The empty one sends to the queue named by `key`.'),
    exchange_declare: z
      .strictObject({
        enabled: z.boolean().default(false).describe('Whether to declare it.'),
        type: z.string().default('direct').describe('`direct`, `fanout`, `topic`, `headers` or that of a plugin.'),
        durable: z.boolean().default(true).describe('Whether it outlasts a restart of the server.'),
      })
      .prefault({})
      .describe('Make the exchange if it is missing. One that exists must match.'),
    key: property.describe('The routing key. Each `/` becomes `.`.'),
    type: property.describe('The type. Each `/` becomes `.`.'),
    content_type: interpolation.prefault('application/octet-stream').describe('The content type.'),
    content_encoding: property.describe('The content encoding.'),
    correlation_id: property.describe('The correlation id.'),
    reply_to: property.describe('The queue that a reply should go to.'),
    expiration: property.describe('Milliseconds after which a queue discards the message.'),
    message_id: property.describe('The message id.'),
    user_id: property.describe('The user id, which must be the name that logged in.'),
    app_id: property.describe('The application id.'),
    priority: property.describe('The priority, from 0 to 255.'),
    metadata: excludeFilter.describe('Metadata to leave out of the headers.'),
    persistent: z
      .boolean()
      .default(true)
      .describe('Have a durable queue write the message to disk before it confirms.'),
    mandatory: z
      .boolean()
      .default(true)
      .describe('Fail a message that reaches no queue, instead of letting the exchange drop it.'),
    immediate: unsupported(false),
    max_in_flight: maxInFlight,
    timeout: optionalDuration.describe(
      'Reconnect when a write has made no progress for this long. By default, wait for as long as heartbeats come.',
    ),
  }),
  target: serversOf,
  create: amqpOutput,
});
