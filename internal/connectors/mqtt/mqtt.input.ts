import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, optionalDuration } from '../../core/component/fields.ts';
import { serversOf } from '../broker/fields.ts';
import { brokerInput } from '../broker/input.ts';
import { mqttDialer } from './dialer.ts';
import { chooseClientId, mqttFields, qos } from './settings.ts';
import { mqttSubscriber } from './subscriber.ts';
import { filterProblem } from './topics.ts';

const NEVER_EXPIRES = 0xffff_ffff;

const filter = z
  .string()
  .min(1)
  .superRefine((text, context) => {
    const problem = filterProblem(text);
    if (problem) context.addIssue(`the filter ${problem}`);
  });

export default define({
  kind: 'input',
  name: 'mqtt',
  summary: 'Subscribes to topics on an MQTT broker.',
  details: `
**Delivery** is at least once with \`qos\` 1 or 2 and a fixed \`client_id\`. A message is acknowledged only when it is
stored or delivered, and the broker keeps the session while Tiffin is away. With \`qos: 0\`, no \`client_id\` or
\`clean_session: true\`, the broker forgets what was in flight when a connection ends, so delivery is at most once.
\`qos: 2\` prevents a repeat after a lost connection, but not after a crash. A message that was published at QoS 0 is delivered at most once
whatever \`qos\` is, and so is every message if the broker grants only QoS 0, which is logged as a warning.

A kept session gets a topic's retained message once, not at every start. Under MQTT 3.1.1 nothing tells a new subscription
from an old one, so a filter that is added to \`topics\` later begins with the next message that is published; a new
\`client_id\` gets the retained ones too. MQTT 3.1 does not say whether a session was kept, so there they repeat.

A session also keeps its subscriptions. To be rid of one that is no longer in \`topics\`, start once with
\`clean_session: true\`, or change \`client_id\`.

Under back-pressure the input stops reading and stays connected. The broker then queues messages up to a limit of its
own, and drops the rest: Mosquitto's \`max_queued_messages\` is 1,000 unless raised.

A broker that has sent nothing for a sixth of \`keepalive\`, and at least 5 seconds, is pinged. The connection is replaced after
20 more seconds of silence. On a metered link, raise \`keepalive\` for fewer pings.

To share a topic among instances, give each its own \`client_id\` and subscribe to \`$share/GROUP/TOPIC\`. What a dead
member had not acknowledged stays in its session until it returns, unless the broker hands it on.

**Metadata:** \`mqtt_topic\`, \`mqtt_qos\`, \`mqtt_retained\`, \`mqtt_duplicate\` and \`mqtt_message_id\`. Under MQTT 5 also
each user property and, where the message has them, \`mqtt_content_type\`, \`mqtt_response_topic\` and
\`mqtt_correlation_data\`.`,
  config: z
    .strictObject({
      ...mqttFields,
      topics: z.array(filter).min(1).describe('Topic filters to subscribe to.'),
      qos: qos.default(1).describe('The highest quality of service to receive at.'),
      clean_session: z
        .boolean()
        .optional()
        .describe(
          'Have the broker forget this client when it disconnects. By default, only without a fixed `client_id`.',
        ),
      session_expiry: optionalDuration.describe('MQTT 5: how long the broker keeps the session. By default, for ever.'),
      receive_maximum: z
        .int()
        .min(1)
        .max(65_535)
        .default(1024)
        .describe('MQTT 5: most messages that the broker may send ahead of their acknowledgements.'),
      auto_replay_nacks: autoReplayNacks,
    })
    .refine(
      (settings) => settings.clean_session !== false || settings.client_id + settings.dynamic_client_id_suffix !== '',
      { path: ['clean_session'], error: 'a session that is kept needs a client_id' },
    ),
  target: serversOf,
  create(settings, context) {
    const { session_expiry = Infinity, receive_maximum } = settings;
    const clean = settings.clean_session ?? (settings.client_id === '' || settings.dynamic_client_id_suffix !== '');
    const sessionExpiryInterval = clean ? 0 : Math.min(Math.ceil(session_expiry / 1000), NEVER_EXPIRES);
    const session = {
      clientId: chooseClientId(settings),
      clean,
      properties: { sessionExpiryInterval, receiveMaximum: receive_maximum },
    };
    const dial = mqttDialer(settings, session, context.log);
    return brokerInput(settings.auto_replay_nacks, mqttSubscriber({ ...settings, clean }, dial, context));
  },
});
