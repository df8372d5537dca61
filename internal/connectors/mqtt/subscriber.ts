import type { ByteWriter } from '../../core/base/bytes.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import { Fifo } from '../../core/base/fifo.ts';
import type { Context } from '../../core/component/context.ts';
import { Message, type Metadata } from '../../core/message/message.ts';
import { setField, type Value } from '../../core/message/value.ts';
import { closingOnFailure } from '../broker/dial.ts';
import { wasCutShort, type Subscribe, type Subscription } from '../broker/input.ts';
import type { MqttDialer } from './dialer.ts';
import {
  describeReason,
  FIRST_FAILURE,
  PUBACK,
  PUBCOMP,
  PUBREC,
  PUBREL,
  writeAcknowledgement,
  type Publication,
} from './packets.ts';
import { RetainedRepeats } from './retained.ts';
import type { Qos } from './settings.ts';

export interface MqttArrival {
  readonly message: Message;
  readonly qos: number;
  readonly id: number;
  isSafe: boolean;
}

export interface SubscriberSettings {
  readonly topics: string[];
  readonly qos: Qos;
  readonly clean: boolean;
}

/** MQTT 5's Retain Handling: send retained messages only if the session does not have the subscription yet. */
const IF_NEW = 1;

export function mqttSubscriber(
  settings: SubscriberSettings,
  dial: MqttDialer,
  { stopping, log }: Pick<Context, 'stopping' | 'log'>,
): Subscribe<MqttArrival> {
  const { topics, qos, clean } = settings;
  /** Whether the session began in this run and has no subscriptions yet, so that no retained message is a repeat. */
  let isSessionNew = false;

  return async (inbox, signal) => {
    /** MQTT wants acknowledgements in the order of arrival. */
    const unacknowledged = new Fifo<MqttArrival>();
    let phase: 'subscribing' | 'reading' | 'stopped' = 'subscribing';
    const repeats = new RetainedRepeats(log);

    function acknowledgeSafe(out: ByteWriter): void {
      while (unacknowledged.peek()?.isSafe) {
        const arrival = unacknowledged.shift()!;
        writeAcknowledgement(out, arrival.qos === 1 ? PUBACK : PUBREC, arrival.id);
      }
    }

    const connection = await dial(signal, (self) => ({
      publication(publication) {
        if (phase === 'stopped') return;
        const message = Message.of(publication.payload, metadataOf(publication));
        const isRepeat = repeats.recognize(publication);
        const arrival = { message, qos: publication.qos, id: publication.messageId ?? 0, isSafe: isRepeat };
        if (arrival.qos > 0) unacknowledged.push(arrival);
        if (isRepeat) return acknowledgeSafe(self.out);
        inbox.add(arrival);
        if (inbox.isFull && phase === 'reading') self.pauseUntil(() => inbox.emptied());
      },
      acknowledgement(type, id) {
        if (type === PUBREL) writeAcknowledgement(self.out, PUBCOMP, id);
      },
      lost: (error) => inbox.fail(error),
    }));

    return closingOnFailure(connection, signal, async (): Promise<Subscription<MqttArrival>> => {
      isSessionNew ||= !connection.isResumed;
      if (connection.version < 5 && !isSessionNew) {
        // What the session has kept comes ahead of this answer, and so is not taken for a repeat.
        await connection.request({ cmd: 'pingreq' }, 'pingresp');
        repeats.expect();
      }
      const subscriptions = topics.map((topic) => ({ topic, qos, rh: IF_NEW }));
      const { granted } = await connection.request({ cmd: 'subscribe', messageId: 1, subscriptions }, 'suback');
      for (const [index, code] of (granted as number[]).entries()) {
        if (code >= FIRST_FAILURE)
          throw new ExpectedError(`the broker refused the subscription to ${topics[index]}: ${describeReason(code)}`);
        if (code === 0 && qos > 0) {
          log.warn(
            `the broker granted only QoS 0 for ${topics[index]}, so delivery is at most once: ` +
              'what is in flight or published while Tiffin is disconnected can be lost',
          );
        }
      }
      isSessionNew = false;
      phase = 'reading';

      return {
        async stop() {
          // With no session to keep them in, later messages had better go to the other members of a shared subscription.
          if (clean && !connection.isPaused) {
            await connection.request({ cmd: 'unsubscribe', messageId: 2, unsubscriptions: topics }, 'unsuback');
          }
          phase = 'stopped';
        },
        settle(page, failures) {
          for (const arrival of page) arrival.isSafe = !wasCutShort(failures?.get(arrival.message), stopping);
          acknowledgeSafe(connection.out);
          connection.flush();
        },
        close: () => ((phase = 'stopped'), connection.close()),
      };
    });
  };
}

function metadataOf({ topic, qos, dup, retain, messageId, properties }: Publication): Metadata {
  const standard = {
    mqtt_duplicate: dup,
    mqtt_qos: qos,
    mqtt_retained: retain,
    mqtt_topic: topic,
    mqtt_message_id: messageId ?? 0,
  };
  if (properties === undefined) return standard;
  const metadata: Record<string, Value> = {};
  for (const [name, value] of Object.entries(properties.userProperties ?? {})) setField(metadata, name, value);
  if (properties.contentType !== undefined) metadata.mqtt_content_type = properties.contentType;
  if (properties.responseTopic !== undefined) metadata.mqtt_response_topic = properties.responseTopic;
  if (properties.correlationData !== undefined) metadata.mqtt_correlation_data = properties.correlationData;
  return Object.assign(metadata, standard);
}
