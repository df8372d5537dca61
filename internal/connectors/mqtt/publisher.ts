import { ExpectedError, Refusal } from '../../core/base/errors.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { selectMetadata, type KeyFilter } from '../../runtime/net/metadata-filter.ts';
import { metadataText } from '../../runtime/net/metadata-text.ts';
import { quoted, tooLarge, type Answers, type Publisher } from '../broker/output.ts';
import type { MqttDialer } from './dialer.ts';
import {
  describeReason,
  FIRST_FAILURE,
  LARGEST_PACKET,
  LAST_PACKET_ID,
  PUBREC,
  PUBREL,
  writeAcknowledgement,
  writePublish,
} from './packets.ts';
import type { MqttSettings, Qos } from './settings.ts';

export interface PublisherSettings extends MqttSettings {
  readonly topic: Interpolation;
  readonly qos: Qos;
  readonly retained: boolean;
  readonly retained_interpolated: Interpolation;
  readonly metadata: KeyFilter;
  readonly write_timeout: number;
  readonly max_in_flight: number;
  readonly max_packet_size: number;
}

/** Before MQTT 5 a broker cannot say how many it takes at QoS 2, and past its limit Mosquitto confirms what it drops. */
const UNANNOUNCED_QOS_2_WINDOW = 20;
/** An invalid topic, too large a packet and an invalid payload. */
const FAULTS_OF_THE_MESSAGE = new Set([0x90, 0x95, 0x99]);

export async function openMqttPublisher(
  settings: PublisherSettings,
  dial: MqttDialer,
  answers: Answers,
  signal: AbortSignal,
): Promise<Publisher> {
  const { qos } = settings;
  const idsInUse = new Uint8Array(LAST_PACKET_ID + 1);
  let id = 0;

  function settle(answered: number, error?: Error): void {
    idsInUse[answered] = 0;
    answers.settle(answered, error);
  }

  const connection = await dial(signal, (self) => ({
    acknowledgement(type, answered, reason) {
      if (reason >= FIRST_FAILURE) {
        const Failure = FAULTS_OF_THE_MESSAGE.has(reason) ? Refusal : ExpectedError;
        settle(answered, new Failure(`the broker turned the message down: ${describeReason(reason)}`));
      } else if (type === PUBREC) writeAcknowledgement(self.out, PUBREL, answered);
      else settle(answered);
    },
    lost: (error) => answers.fail(error),
  }));

  const { out, version, limits } = connection;
  const largest = Math.min(settings.max_packet_size || LARGEST_PACKET, limits.maximumPacketSize ?? LARGEST_PACKET);
  const unannounced = version < 5 && qos === 2 ? UNANNOUNCED_QOS_2_WINDOW : LAST_PACKET_ID;
  const brokerWindow = qos === 0 ? LAST_PACKET_ID : (limits.receiveMaximum ?? unannounced);

  return {
    window: Math.min(settings.max_in_flight, brokerWindow),
    timeoutMs: settings.write_timeout || Infinity,
    sockets: () => connection.sockets,

    publish(batch, index) {
      const message = batch[index]!;
      const topic = checkedTopic(settings.topic.text(batch, index));
      const retain = isRetained(settings, batch, index);
      const userProperties = version === 5 ? propertiesOf(message, settings.metadata) : undefined;
      do id = (id % LAST_PACKET_ID) + 1;
      while (idsInUse[id] === 1);
      const start = out.length;
      try {
        writePublish(out, { topic, qos, retain, id, userProperties }, message);
        if (out.length - start > largest) throw tooLarge(out.length - start, largest);
      } catch (error) {
        out.length = start;
        throw error;
      }
      idsInUse[id] = 1;
      return id;
    },

    flush(ids) {
      if (qos === 0) return connection.ping(() => ids.forEach((each) => settle(each)));
      if (ids.length > 0) return connection.flush();
      // A broker that uses Nagle's algorithm, as Mosquitto does, holds its last answers until TCP has acknowledged the
      // earlier ones. With nothing to carry that, it would take 40 ms.
      const last = id;
      // An answer that arrives behind later messages holds theirs back in the same way.
      connection.ping(() => id !== last && answers.heard());
    },

    close: () => connection.close(),
  };
}

const LONGEST_STRING = 65_535;
/** Mosquitto's limit. It hangs up on more, as any broker may on these characters. */
const MOST_LEVELS = 200;
const UNFIT_CHARACTER = /[\p{Control}\p{Noncharacter_Code_Point}]/u;

function stringProblem(text: string): string | undefined {
  if (text.length * 3 > LONGEST_STRING && Buffer.byteLength(text) > LONGEST_STRING) return 'is too long';
  return UNFIT_CHARACTER.test(text) ? 'holds a control character' : undefined;
}

function topicProblem(topic: string): string | undefined {
  if (topic === '') return 'is empty';
  if (topic.includes('+') || topic.includes('#')) return 'holds a wildcard';
  if (topic.startsWith('$SYS') || topic.startsWith('$share')) return "is the broker's own";
  if (topic.length >= MOST_LEVELS && topic.split('/').length > MOST_LEVELS) return 'has too many levels';
  return stringProblem(topic);
}

export function checkedTopic(topic: string): string {
  const problem = topicProblem(topic);
  if (problem !== undefined) throw new Refusal(`the topic ${quoted(topic)} ${problem}`);
  return topic;
}

function propertiesOf(message: Message, filter: KeyFilter): [string, string][] {
  return selectMetadata(message, filter).map(([name, value]) => {
    const text = metadataText(name, value);
    const problem = stringProblem(name) ?? stringProblem(text);
    if (problem !== undefined) throw new Refusal(`the metadata ${quoted(name)} ${problem}`);
    return [name, text];
  });
}

function isRetained({ retained, retained_interpolated }: PublisherSettings, batch: Batch, index: number): boolean {
  if (retained_interpolated.fixed === '') return retained;
  // As in Bento, anything that is not a spelling of true counts as false.
  return /^(1|t|true)$/i.test(retained_interpolated.text(batch, index));
}
