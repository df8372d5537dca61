/**
 * The two ways in which a JetStream consumer delivers. The library's readers fetch whether or not there is room and hand
 * over one message at a time, so this makes the requests itself.
 */
import type { ConsumerInfo } from '@nats-io/jetstream';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import { FetchSize, PAGE_MESSAGES, type Arrival, type Inbox } from '../broker/inbox.ts';
import { keepFetching } from '../broker/input.ts';
import type { Leases } from '../broker/leases.ts';
import { nats } from './connection.ts';
import { answeredWithin, NANOSECONDS_PER_MS } from './consumer.ts';
import { headersOf } from './headers.ts';

export interface Reading<A extends Arrival> {
  readonly client: NatsConnection;
  readonly consumer: ConsumerInfo;
  readonly inbox: Inbox<A>;
  readonly leases: Leases<A>;
  /** Takes in a message, and returns its weight. */
  accept(this: void, received: Msg): number;
}

/** Asks for no more, and resolves when the last has arrived. */
type Stop = () => Promise<unknown>;

/** A request dies with the consumer's leader and nothing says so, so each is short. */
const PULL_MS = 4_000;
const PULL_GRACE_MS = 3_000;

/** Ends of a request that only call for another: no messages, its time ran out, or the cluster is changing. */
const ROUTINE_END = /^(404|408|409 (Leadership Change|Server Shutdown))/;

export function pull<A extends Arrival>({ client, consumer, inbox, leases, accept }: Reading<A>): Stop {
  const { stream_name, name, config } = consumer;
  const size = new FetchSize(Math.min(config.max_batch || PAGE_MESSAGES, PAGE_MESSAGES));
  const expires = Math.min(config.max_expires || Infinity, PULL_MS * NANOSECONDS_PER_MS);
  const reply = nats().createInbox();
  let request = { left: 0, bytes: 0, end: (): void => {} };

  const subscription = client.subscribe(reply, {
    callback(error, received) {
      if (error !== null) return inbox.fail(error);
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

  async function fetch(): Promise<void> {
    const [batch, began] = [size.count, performance.now()];
    const ended = new Promise<void>((end) => (request = { left: batch, bytes: 0, end }));
    client.publish(`$JS.API.CONSUMER.MSG.NEXT.${stream_name}.${name}`, JSON.stringify({ batch, expires }), { reply });
    await answeredWithin(PULL_MS + PULL_GRACE_MS, client, `the consumer ${name}`, ended);
    size.received(batch - request.left, request.bytes, began);
  }

  const stopFetching = keepFetching(inbox, () => leases.outlast(fetch));
  return () => {
    void stopFetching();
    request.end();
    return subscription.drain();
  };
}

/** How often to make sure that a consumer that pushes is still there, since its removal is not announced. */
const PUSH_CHECK_MS = 15_000;

/** For a consumer that something else made, such as Bento. Its `max_ack_pending` bounds what arrives. */
export function receivePushed<A extends Arrival>({ client, consumer, inbox, accept }: Reading<A>): Stop {
  const { stream_name, name, config } = consumer;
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
    const asking = client.request(`$JS.API.CONSUMER.INFO.${stream_name}.${name}`, '', { timeout: LONGEST_TIMER_MS });
    const answer = await answeredWithin(PUSH_CHECK_MS, client, `the consumer ${name}`, asking);
    const { error } = answer.json<{ error?: { description: string } }>();
    if (error !== undefined) throw new ExpectedError(`the consumer ${name} is gone: ${error.description}`);
    timer.refresh();
  }
  const timer = setTimeout(() => check().catch((error: unknown) => inbox.fail(error)), PUSH_CHECK_MS);
  void client.closed().then(() => clearTimeout(timer));
  return () => subscription.drain();
}
