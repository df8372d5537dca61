/** Reads a JetStream consumer, and acknowledges its messages. */
import type { ConsumerConfig } from '@nats-io/jetstream';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import type { Logger } from '../../core/component/context.ts';
import { Message } from '../../core/message/message.ts';
import { setField, type Value } from '../../core/message/value.ts';
import { closingOnFailure, politely } from '../broker/dial.ts';
import type { Inbox } from '../broker/inbox.ts';
import type { Subscribe } from '../broker/input.ts';
import { Leases, type Lender } from '../broker/leases.ts';
import type { NatsDialer } from './connection.ts';
import { durableName, findConsumer, NANOSECONDS_PER_MS, removeConsumer, type ConsumerSettings } from './consumer.ts';
import { pull, receivePushed } from './delivery.ts';
import { flaggedIf, headersOf } from './headers.ts';

export interface StreamArrival {
  readonly message: Message;
  /** Where its ack goes. */
  readonly reply: string;
  readonly attempt: number;
}

export function streamReader(settings: ConsumerSettings, dial: NatsDialer, log: Logger): Subscribe<StreamArrival> {
  const leases = new Leases<StreamArrival>();
  let previous: string | undefined;

  return async (inbox, signal) => {
    const link = await dial(signal, (error) => inbox.fail(error));
    const { client } = link;
    const consumer = await closingOnFailure(link, signal, () => findConsumer(client, settings, previous));
    previous = consumer.name;
    if (consumer.config.ack_policy === 'none') {
      log.warn(`the consumer ${consumer.name} takes no acks, so delivery is at most once`);
    }

    const accept = (received: Msg): number => {
      const arrival = toArrival(received);
      leases.held.add(arrival);
      inbox.add(arrival);
      return arrival.message.weight;
    };
    leases.attach(lender(client, consumer.config, inbox));
    const read = consumer.config.deliver_subject ? receivePushed : pull;
    return {
      pulse: { sockets: link.sockets, ping: () => client.flush() },
      stop: read({ client, consumer, inbox, leases, accept }),
      settle: leases.settle,
      async close() {
        await leases.detach();
        if (durableName(settings) === '' && inbox.failure === undefined)
          await politely(removeConsumer(client, consumer));
        await link.close();
        leases.abandon(inbox);
      },
    };
  };
}

/** The reply is `$JS.ACK.[domain.account.]stream.consumer.attempt.stream_seq.consumer_seq.time.pending[.token]`. */
function toArrival(received: Msg): StreamArrival {
  const reply = received.reply!;
  const parts = reply.split('.');
  const hasDomain = parts.length > 9;
  const at = hasDomain ? 6 : 4;
  const metadata: Record<string, Value> = {
    nats_subject: received.subject,
    nats_num_delivered: parts[at] ?? '',
    nats_sequence_stream: parts[at + 1] ?? '',
    nats_sequence_consumer: parts[at + 2] ?? '',
    nats_timestamp_unix_nano: parts[at + 3] ?? '',
    nats_num_pending: parts[at + 4] ?? '',
  };
  if (hasDomain && parts[2] !== '_') metadata.nats_domain = parts[2]!;
  const { headers, problem } = headersOf(received);
  for (const [name, [value]] of headers ?? []) if (value) setField(metadata, name, value);
  return { message: flaggedIf(problem, Message.of(received.data, metadata)), reply, attempt: Number(parts[at]) };
}

const ACK = Buffer.alloc(0);
const IN_PROGRESS = Buffer.from('+WPI');
const LONGEST_NAK_DELAY_MS = 5_000;

/** The first retry is immediate. A message that keeps failing then waits longer each time. */
function nak(attempt: number): string {
  if (!(attempt > 1)) return '-NAK';
  return `-NAK {"delay":${Math.min(25 * 2 ** attempt, LONGEST_NAK_DELAY_MS) * NANOSECONDS_PER_MS}}`;
}

function lender(client: NatsConnection, config: ConsumerConfig, inbox: Inbox<StreamArrival>): Lender<StreamArrival> {
  return {
    leaseMs: (config.ack_wait || 30e9) / NANOSECONDS_PER_MS,
    async renew(held) {
      for (const { reply } of held) client.publish(reply, IN_PROGRESS);
    },
    async settle(page, failures) {
      for (const { message, reply, attempt } of page)
        client.publish(reply, failures?.has(message) ? nak(attempt) : ACK);
      await client.flush();
    },
    fail: (error) => inbox.fail(error),
  };
}
