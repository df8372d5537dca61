import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { duration, interpolation, size } from '../../core/component/fields.ts';
import { includeFilter } from '../../runtime/net/metadata-filter.ts';
import { maxInFlight, serversOf } from '../broker/fields.ts';
import { brokerOutput } from '../broker/output.ts';
import { mqttDialer } from './dialer.ts';
import { checkedTopic, mqttPublisher } from './publisher.ts';
import { chooseClientId, mqttFields, qos } from './settings.ts';

export default define({
  kind: 'output',
  name: 'mqtt',
  summary: 'Publishes messages to an MQTT broker.',
  details: `
**Delivery** is at least once, and in order, with \`qos\` 1 or 2: a message counts as delivered when the broker has
confirmed it. \`qos: 2\` does not prevent a repeat after a lost connection. With \`qos: 0\` it counts once the broker has
answered a ping sent after it, which shows that the broker read it and no more.

A message is refused if its topic is empty or holds a wildcard or a control character, if it is too large, or if
\`retained_interpolated\` asks for it to be retained where the broker retains nothing. A message whose topic the broker's
access rules forbid is refused once the broker has taken another. A setting that is the same for every message is never a
message's fault: with a forbidden \`topic\`, a \`qos\` above the broker's highest, or \`retained\` where nothing is retained,
the messages wait and the log names the setting.

Only MQTT 5 lets a broker state its limits or turn a message down. Under older versions it may confirm a forbidden message and
drop it, or it may hang up. A message is refused if the broker keeps hanging up as soon as it is sent, while it takes others.
A broker that first reads all of a slow upload looks like a broken link, so set \`max_packet_size\` for such a one.

One of the stated limits is how many messages may be in flight. Mosquitto's is 20, which caps the rate of small messages:
raise its \`max_inflight_messages\`.

A broker may drop a client whose message takes longer to send than \`keepalive\` allows. The output then connects with a
longer keepalive, and keeps that until it stops, so the broker also takes longer to publish its \`will\`. If the broker
imposes a keepalive of its own and says that this ran out, the message is refused as for a hang-up.`,
  config: z.strictObject({
    ...mqttFields,
    topic: interpolation.describe('The topic of each message.'),
    qos: qos.default(1).describe('The quality of service.'),
    retained: z.boolean().default(false).describe('Have the broker keep the last message of each topic.'),
    retained_interpolated: interpolation
      .prefault('')
      .describe('`true` or `false` for each message, in place of `retained`.'),
    metadata: includeFilter.describe('Metadata to send as user properties. It needs MQTT 5.'),
    write_timeout: duration.prefault('20s').describe('Reconnect when a write has made no progress for this long.'),
    max_in_flight: maxInFlight,
    max_packet_size: size.prefault(0).describe("Refuse a larger packet; 0 for the broker's stated limit."),
  }),
  target: serversOf,
  create(settings, { log, health }) {
    if (settings.topic.fixed !== undefined) checkedTopic(settings.topic.fixed);
    const needsVersion5 = !settings.metadata.isEmpty;
    if (needsVersion5 && settings.protocol_version.startsWith('3')) throw new Error('metadata needs MQTT 5');
    const resolved = needsVersion5 ? { ...settings, protocol_version: '5' as const } : settings;
    const dial = mqttDialer(resolved, { clientId: chooseClientId(settings), clean: true }, log);
    return brokerOutput(health, mqttPublisher(resolved, dial, log));
  },
});
