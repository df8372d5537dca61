import { define } from '../../core/component/define.ts';
import { serversOf } from '../broker/fields.ts';
import { natsOutputSettings, streamOutput } from './publisher.ts';

export default define({
  kind: 'output',
  name: 'nats_jetstream',
  summary: 'Publishes messages to a NATS JetStream stream.',
  details: `
**Delivery** is at least once: a message counts as delivered when the stream has stored it. Messages are sent in order,
though when a stream changes its leader, one that is sent again can land behind a later one.

Behind a SQLite buffer or \`csv_tail\`, each message gets a \`Nats-Msg-Id\` that is the same on every attempt, unless \`headers\` or
\`metadata\` gives it one. The stream then drops what a crash or a lost connection repeats, if the repeat comes within its
\`duplicate_window\`, which is two minutes by default.

A message is refused if it is larger than the server's \`max_payload\` or the stream's \`max_msg_size\`, or if its subject
has a space, a wildcard or an empty part. So is one with a header that NATS cannot carry: a name that is not valid, a line
break, or bytes that are not UTF-8. A full stream is an outage. So is a subject that no stream takes or that the server
forbids, unless it was made from the message and other messages [go through](../bad-links.md#a-bad-row-or-a-broken-destination).
Tiffin never makes the stream.`,
  config: natsOutputSettings,
  target: serversOf,
  create: streamOutput,
});
