import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { duration, secret } from '../../core/component/fields.ts';
import { tlsField } from '../../runtime/net/tls.ts';
import { urlsField } from '../broker/fields.ts';
import { topicProblem } from './topics.ts';

export const qos = z.literal([0, 1, 2]);

export type Qos = z.output<typeof qos>;

export const mqttFields = {
  urls: urlsField({
    tcp: 1883,
    mqtt: 1883,
    ssl: 8883,
    tls: 8883,
    mqtts: 8883,
    tcps: 8883,
    'mqtt+ssl': 8883,
    ws: 80,
    wss: 443,
  }),
  client_id: z.string().default('').describe('What the broker knows this client by. No two may share one.'),
  dynamic_client_id_suffix: z
    .enum(['', 'nanoid'])
    .default('')
    .describe('`nanoid` adds 21 random characters to `client_id` at each start.'),
  protocol_version: z
    .preprocess(String, z.enum(['auto', '3.1', '3.1.1', '5']))
    .default('auto')
    .describe(
      '`auto` takes the newest that the broker speaks, and logs it if that is not 5. While Tiffin runs, it never falls back from a version that has worked.',
    ),
  connect_timeout: duration.prefault('30s').describe('How long one attempt to connect may take.'),
  will: z
    .strictObject({
      enabled: z.boolean().default(false).describe('Whether to leave a will.'),
      qos: qos.default(0).describe('Its quality of service.'),
      retained: z.boolean().default(false).describe('Whether the broker retains it.'),
      topic: z.string().default('').describe('Its topic.'),
      payload: z.string().default('').describe('Its payload.'),
    })
    .superRefine(({ enabled, topic }, context) => {
      const problem = enabled && topicProblem(topic);
      if (problem) context.addIssue(`the topic of the will ${problem}`);
    })
    .prefault({})
    .describe('A message that the broker publishes if this client vanishes.'),
  user: z.string().default('').describe('The name to log in with.'),
  password: secret.prefault('').describe('The password to log in with.'),
  keepalive: z
    .int()
    .min(0)
    .max(65_535)
    .default(30)
    .describe('Most seconds between packets to the broker; 0 for no pings.'),
  tls: tlsField,
};

export type MqttSettings = z.output<z.ZodObject<typeof mqttFields>>;

/** Call it once for each start, so that reconnecting keeps the id. */
export function chooseClientId({ client_id, dynamic_client_id_suffix }: MqttSettings): string {
  return dynamic_client_id_suffix === '' ? client_id : client_id + randomBytes(16).toString('base64url').slice(0, 21);
}
