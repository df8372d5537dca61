/**
 * Reads a JetStream consumer. The library's readers fetch whether or not there is room and hand over one message at a
 * time, so this makes the requests itself.
 */
import type { ConsumerConfig, ConsumerInfo } from '@nats-io/jetstream';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import { ExpectedError } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import { Message } from '../../core/message/message.ts';
import { setField, type Value } from '../../core/message/value.ts';
import { closingOnFailure, politely } from '../broker/dial.ts';
import { FetchSize, PAGE_MESSAGES, type Inbox } from '../broker/inbox.ts';
import { keepFetching, type Subscribe } from '../broker/input.ts';
import { Leases, type Lender } from '../broker/leases.ts';
import { nats, type NatsDialer } from './connection.ts';
import { durableName, findConsumer, NANOSECONDS_PER_MS, removeConsumer, type ConsumerSettings } from './consumer.ts';
import { flaggedIf, headersOf } from './headers.ts';

export interface StreamArrival {
  readonly message: Message;
  /** Where its ack goes. */
  readonly reply: string;
  readonly attempt: number;
}

/** Takes in a message, and returns its weight. */
type Accept = (received: Msg) => number;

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

    const accept: Accept = (received) => {
      const arrival = toArrival(received);
      leases.held.add(arrival);
      inbox.add(arrival);
      return arrival.message.weight;
    };
    leases.attach(lender(client, consumer.config, inbox));
    const read = consumer.config.deliver_subject ? receivePushed : pull;
    return {
      stop: read(client, consumer, inbox, accept),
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

/** A request dies with the consumer's leader and nothing says so, so each is short. */
const PULL_MS = 2_000;
const PULL_GRACE_MS = 3_000;

/** Ends of a request that only call for another: no messages, its time ran out, or the cluster is changing. */
const ROUTINE_END = /^(404|408|409 (Leadership Change|Server Shutdown))/;

function pull(
  client: NatsConnection,
  { stream_name, name, config }: ConsumerInfo,
  inbox: Inbox<StreamArrival>,
  accept: Accept,
): () => Promise<unknown> {
  const size = new FetchSize(Math.min(config.max_batch || PAGE_MESSAGES, PAGE_MESSAGES));
  const expires = Math.min(config.max_expires || Infinity, PULL_MS * NANOSECONDS_PER_MS);
  const reply = nats().createInbox();
  let request = { left: 0, bytes: 0, end: (): void => {} };
  let timer: NodeJS.Timeout | undefined;

  const subscription = client.subscribe(reply, {
    callback(error, received) {
      if (error !== null) return inbox.fail(error);
      timer?.refresh();
      if (received.reply) {
        request.bytes += accept(received);
        if (--request.left === 0) request.end();
        return;
      }
      const status = headersOf(received).headers?.status ?? '';
      if (ROUTINE_END.test(status)) request.end();
      else inbox.fail(new ExpectedError(`the consumer ${name} answered: ${status}`));
    },
  });

  const stopFetching = keepFetching(inbox, async () => {
    const batch = size.count;
    timer = setTimeout(
      () => inbox.fail(new ExpectedError(`the consumer ${name} does not answer`)),
      PULL_MS + PULL_GRACE_MS,
    ).unref();
    await new Promise<void>((end) => {
      request = { left: batch, bytes: 0, end };
      client.publish(`$JS.API.CONSUMER.MSG.NEXT.${stream_name}.${name}`, JSON.stringify({ batch, expires }), { reply });
    });
    clearTimeout(timer);
    timer = undefined;
    size.received(batch - request.left, request.bytes);
  });

  return () => {
    void stopFetching();
    request.end();
    return subscription.drain();
  };
}

/** How often to make sure that a consumer that pushes is still there, since its removal is not announced. */
const PUSH_CHECK_MS = 15_000;

/** For a consumer that something else made, such as Bento. Its `max_ack_pending` bounds what arrives. */
function receivePushed(
  client: NatsConnection,
  { stream_name, name, config }: ConsumerInfo,
  inbox: Inbox<StreamArrival>,
  accept: Accept,
): () => Promise<unknown> {
  const subscription = client.subscribe(config.deliver_subject!, {
    queue: config.deliver_group,
    callback(error, received) {
      if (error !== null) return inbox.fail(error);
      if (received.reply?.startsWith('$JS.ACK.')) return void accept(received);
      // Flow control: the server waits for an answer to this before it sends more.
      const waitsOn = received.reply || headersOf(received).headers?.get('Nats-Consumer-Stalled');
      if (waitsOn)
        inbox
          .emptied()
          .then(() => client.publish(waitsOn))
          .catch((cause: unknown) => inbox.fail(cause));
    },
  });
  async function check(): Promise<void> {
    const answer = await client.request(`$JS.API.CONSUMER.INFO.${stream_name}.${name}`, '', { timeout: PUSH_CHECK_MS });
    const { error } = answer.json<{ error?: { description: string } }>();
    if (error !== undefined) throw new ExpectedError(`the consumer ${name} is gone: ${error.description}`);
  }
  const timer = setInterval(() => check().catch((error: unknown) => inbox.fail(error)), PUSH_CHECK_MS);
  void client.closed().then(() => clearInterval(timer));
  return () => subscription.drain();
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
