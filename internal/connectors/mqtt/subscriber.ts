import { ExpectedError } from '../../core/base/errors.ts';
import { Fifo } from '../../core/base/fifo.ts';
import type { Context } from '../../core/component/context.ts';
import { Message, type Metadata } from '../../core/message/message.ts';
import { setField, type Value } from '../../core/message/value.ts';
import { IDLE_MS } from '../../runtime/net/patience.ts';
import { closingOnFailure } from '../broker/dial.ts';
import { wasCutShort, type Subscribe, type Subscription } from '../broker/input.ts';
import type { MqttConnection } from './connection.ts';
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
import { Unreleased } from './unreleased.ts';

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
  readonly keepalive: number;
}

/** MQTT 5's Retain Handling: send retained messages only if the session does not have the subscription yet. */
const IF_NEW = 1;
const PINGS_IN_A_KEEPALIVE = 6;

export function mqttSubscriber(
  settings: SubscriberSettings,
  dial: MqttDialer,
  { stopping, log }: Pick<Context, 'stopping' | 'log'>,
): Subscribe<MqttArrival> {
  const { topics, qos, clean, keepalive } = settings;
  const idleMs = keepalive === 0 ? Infinity : Math.max(IDLE_MS, (1000 * keepalive) / PINGS_IN_A_KEEPALIVE);
  /** Whether the session began in this run and has no subscriptions yet, so that no retained message is a repeat. */
  let isSessionNew = false;
  const unreleased = new Unreleased<MqttArrival>();
  /** The latest connection, and what it has yet to acknowledge. MQTT wants that done in the order of arrival. */
  let latest: { readonly connection: MqttConnection; readonly unacknowledged: Fifo<MqttArrival> };

  function acknowledgeSafe({ connection, unacknowledged }: typeof latest): void {
    while (unacknowledged.peek()?.isSafe) {
      const arrival = unacknowledged.shift()!;
      writeAcknowledgement(connection.out, arrival.qos === 1 ? PUBACK : PUBREC, arrival.id);
    }
  }

  async function subscribe(connection: MqttConnection, repeats: RetainedRepeats): Promise<void> {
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
  }

  return async (inbox, signal) => {
    const unacknowledged = new Fifo<MqttArrival>();
    const repeats = new RetainedRepeats(log);
    const firstArrival = inbox.next();
    let isStopped = false;

    const connection = await dial(signal, (self) => ({
      publication(publication) {
        if (isStopped) return;
        const message = Message.of(publication.payload, metadataOf(publication));
        const isRepeat = repeats.recognize(publication);
        const fresh = { message, qos: publication.qos, id: publication.messageId ?? 0, isSafe: isRepeat };
        const original = publication.dup ? unreleased.originalOf(fresh) : undefined;
        if (fresh.qos > 0) unacknowledged.push(original ?? fresh);
        if (isRepeat || original) return acknowledgeSafe({ connection: self, unacknowledged });
        inbox.add(fresh);
        if (inbox.isFull) self.pauseUntil(() => inbox.emptied());
      },
      acknowledgement(type, id) {
        if (type !== PUBREL) return;
        unreleased.release(id);
        writeAcknowledgement(self.out, PUBCOMP, id);
      },
      lost: (error) => inbox.fail(error),
    }));
    latest = { connection, unacknowledged };
    if (!connection.isResumed) unreleased.clear();

    return closingOnFailure(connection, signal, async (): Promise<Subscription<MqttArrival>> => {
      const subscribed = subscribe(connection, repeats);
      subscribed.catch((error: unknown) => inbox.fail(error));
      // A kept session's backlog comes ahead of the answer, and may take hours on a slow link.
      await Promise.race([subscribed, firstArrival]);
      if (inbox.length === 0) await subscribed;

      return {
        pulse: { sockets: connection.sockets, ping: connection.pong, isExcused: () => connection.isPaused, idleMs },
        async stop() {
          // With no session to keep them in, later messages had better go to the other members of a shared subscription.
          if (clean && !connection.isPaused) {
            await subscribed;
            await connection.request({ cmd: 'unsubscribe', messageId: 2, unsubscriptions: topics }, 'unsuback');
          }
          isStopped = true;
        },
        taken: (page) => qos === 2 && unreleased.add(page),
        settle(page, failures) {
          for (const arrival of page) arrival.isSafe = !wasCutShort(failures?.get(arrival.message), stopping);
          acknowledgeSafe(latest);
          latest.connection.flush();
        },
        close: () => ((isStopped = true), connection.close()),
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
