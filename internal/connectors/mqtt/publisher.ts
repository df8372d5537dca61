import { Doubt, ExpectedError, Objection, Refusal } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { selectMetadata, type KeyFilter } from '../../runtime/net/metadata-filter.ts';
import { metadataText } from '../../runtime/net/metadata-text.ts';
import { quoted, tooLarge, type Answers, type OpenPublisher, type Publisher } from '../broker/output.ts';
import { checkWhenIdle } from '../broker/pulse.ts';
import { TurnedAway, type Listen, type MqttConnection } from './connection.ts';
import type { MqttDialer } from './dialer.ts';
import { HangUps } from './hang-ups.ts';
import {
  describeReason,
  FAULTS_OF_THE_MESSAGE,
  FIRST_FAILURE,
  LARGEST_PACKET,
  LAST_PACKET_ID,
  NOT_AUTHORIZED,
  PUBREC,
  PUBREL,
  TOPIC_NOT_VALID,
  writeAcknowledgement,
  writePublish,
} from './packets.ts';
import type { MqttSettings, Qos } from './settings.ts';
import { stringProblem, topicProblem } from './topics.ts';
import { Unanswered } from './unanswered.ts';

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
/** Reasons that could be about one message or about all: an unspecified error, and one of the broker's own. */
const VAGUE_REASONS = new Set([0x80, 0x83]);
const NO_RETAINING = 'the broker does not retain messages';
/** As in Bento, anything that is not a spelling of true counts as false. */
const TRUE = /^(1|t|true)$/i;

export function mqttPublisher(settings: PublisherSettings, dial: MqttDialer, log: Logger): OpenPublisher {
  const hangUps = new HangUps(settings.keepalive, log);
  return (answers, signal) =>
    openPublisher(settings, hangUps, answers, (listen) =>
      dial(signal, listen, hangUps.keepalive).catch((error: Error) => {
        if (Array.isArray(error.cause) && error.cause.some((cause) => cause instanceof TurnedAway))
          hangUps.turnedAway();
        throw error;
      }),
    );
}

async function openPublisher(
  settings: PublisherSettings,
  hangUps: HangUps,
  answers: Answers,
  connect: (listen: Listen) => Promise<MqttConnection>,
): Promise<Publisher> {
  const { qos, keepalive } = settings;
  const unanswered = new Unanswered();
  /** When a write last began, or got an answer. */
  let movedAt = 0;

  function settle(answered: number, error?: Error): void {
    const bytes = unanswered.remove(answered);
    if (error === undefined) hangUps.taken(bytes);
    answers.settle(answered, error);
  }

  const connection = await connect((self) => ({
    acknowledgement(type, answered, reason) {
      if (reason >= FIRST_FAILURE) settle(answered, turnedDown(reason, settings));
      else if (type === PUBREC) writeAcknowledgement(self.out, PUBREL, answered);
      else settle(answered);
    },
    lost(error) {
      const waiting = unanswered.oldestFirst();
      const doubt = hangUps.explain(error, self, waiting, performance.now() - movedAt);
      if (doubt) settle(waiting[0]!.id, doubt);
      answers.fail(error);
    },
  }));

  const { out, version, limits, sockets } = connection;
  const mismatch = settingAtFault(settings, limits);
  if (mismatch !== undefined) {
    await connection.close();
    throw new ExpectedError(mismatch);
  }
  const largest = Math.min(settings.max_packet_size || LARGEST_PACKET, limits.maximumPacketSize ?? LARGEST_PACKET);
  const unannounced = version < 5 && qos === 2 ? UNANNOUNCED_QOS_2_WINDOW : LAST_PACKET_ID;
  const brokerWindow = qos === 0 ? LAST_PACKET_ID : (limits.receiveMaximum ?? unannounced);
  const window = Math.min(settings.max_in_flight, brokerWindow);
  // A write is timed by its own progress.
  const pulse = {
    sockets,
    ping: connection.pong,
    isExcused: () => unanswered.count > 0,
    idleMs: 1000 * keepalive || Infinity,
  };
  const endChecks = checkWhenIdle(pulse, (error) => answers.fail(error));

  const publisher: Publisher & { window: number } = {
    window,
    timeoutMs: settings.write_timeout || Infinity,
    sockets,

    publish(batch, index) {
      const message = batch[index]!;
      const topic = checkedTopic(settings.topic.text(batch, index));
      const retain = isRetained(settings, batch, index);
      if (retain && limits.retainAvailable === false) throw new Objection(NO_RETAINING, 'retain');
      const userProperties = version === 5 ? propertiesOf(message, settings.metadata) : undefined;
      const id = unanswered.freeId();
      const start = out.length;
      try {
        writePublish(out, { topic, qos, retain, id, userProperties }, message);
        if (out.length - start > largest) throw tooLarge(out.length - start, largest);
      } catch (error) {
        out.length = start;
        throw error;
      }
      unanswered.add(id, message, out.length - start);
      publisher.window = hangUps.isSuspect(message) ? 1 : window;
      return id;
    },

    flush(ids) {
      movedAt = performance.now();
      if (qos === 0) return connection.ping(() => ids.forEach((each) => settle(each)));
      if (ids.length > 0) return connection.flush();
      // A broker that uses Nagle's algorithm, as Mosquitto does, holds its last answers until TCP has acknowledged the
      // earlier ones. With nothing to carry that, it would take 40 ms.
      const last = unanswered.lastId;
      // An answer that arrives behind later messages holds theirs back in the same way.
      connection.ping(() => unanswered.lastId !== last && answers.heard());
    },

    close: () => (endChecks(), connection.close()),
  };
  return publisher;
}

/** No message is to blame for a setting that is the same for all, so they wait as in any outage. */
function settingAtFault(settings: PublisherSettings, limits: MqttConnection['limits']): string | undefined {
  const { qos, retained, retained_interpolated: byMessage } = settings;
  if (qos > (limits.maximumQoS ?? 2)) return `qos is ${qos}, and the broker takes at most ${limits.maximumQoS}`;
  const retainsAll = byMessage.fixed === '' ? retained : TRUE.test(byMessage.fixed ?? '');
  if (!retainsAll || limits.retainAvailable !== false) return undefined;
  return `${byMessage.fixed === '' ? 'retained' : 'retained_interpolated'} is true, and ${NO_RETAINING}`;
}

function turnedDown(reason: number, { topic }: PublisherSettings): Error {
  const text = `the broker turned the message down: ${describeReason(reason)}`;
  if ((reason === NOT_AUTHORIZED || reason === TOPIC_NOT_VALID) && topic.fixed !== undefined)
    return new ExpectedError(`${text}, for the topic ${quoted(topic.fixed)}`);
  if (FAULTS_OF_THE_MESSAGE.has(reason)) return new Refusal(text);
  return reason === NOT_AUTHORIZED || VAGUE_REASONS.has(reason)
    ? new Doubt(text, String(reason))
    : new ExpectedError(text);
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
  return TRUE.test(retained_interpolated.text(batch, index));
}
