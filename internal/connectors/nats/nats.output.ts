import { define } from '../../core/component/define.ts';
import { serversOf } from '../broker/fields.ts';
import { coreOutput, natsOutputSettings } from './publisher.ts';

export default define({
  kind: 'output',
  name: 'nats',
  summary: 'Publishes messages to a NATS subject.',
  details: `
**Delivery** to subscribers is at most once, since core NATS stores nothing. A message counts as delivered when the server
has read it, whether or not anyone is subscribed. For at-least-once delivery, use \`nats_jetstream\`.

A message is refused if it is larger than the server's \`max_payload\`, or if its subject has a space, a wildcard or an
empty part. So is one with a header that NATS cannot carry: a name that is not valid, a line break, or bytes that are not
UTF-8. A subject that the server forbids is an outage, unless it was made from the message and other messages
[go through](../bad-links.md#a-bad-row-or-a-broken-destination).`,
  config: natsOutputSettings,
  target: serversOf,
  create: coreOutput,
});
