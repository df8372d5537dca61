import type { ConsumeMessage } from 'amqplib';
import type { RE2JS } from 're2js';
import { ExpectedError } from '../../core/base/errors.ts';
import type { Failures } from '../../core/component/transaction.ts';
import { Message } from '../../core/message/message.ts';
import { closingOnFailure } from '../broker/dial.ts';
import { PAGE_MESSAGES, type Inbox } from '../broker/inbox.ts';
import type { Subscription } from '../broker/input.ts';
import { connectAmqp, type AmqpSettings } from './connection.ts';
import { metadataOf } from './metadata.ts';

export interface AmqpArrival {
  readonly message: Message;
  readonly received: ConsumeMessage;
}

export interface ConsumerSettings extends AmqpSettings {
  readonly queue: string;
  readonly queue_declare: { readonly enabled: boolean; readonly durable: boolean; readonly auto_delete: boolean };
  readonly bindings_declare: readonly { readonly exchange: string; readonly key: string }[];
  readonly consumer_tag: string;
  readonly auto_ack: boolean;
  readonly nack_reject_patterns: readonly RE2JS[];
  readonly prefetch_count: number;
}

export async function consumeQueue(
  settings: ConsumerSettings,
  inbox: Inbox<AmqpArrival>,
  signal: AbortSignal,
): Promise<Subscription<AmqpArrival>> {
  const { queue, queue_declare: declare, auto_ack } = settings;
  const link = await connectAmqp(settings, signal, (error) => inbox.fail(error));

  return closingOnFailure(link, signal, async (): Promise<Subscription<AmqpArrival>> => {
    const channel = link.watch(await link.connection.createChannel());
    if (declare.enabled)
      await channel.assertQueue(queue, { durable: declare.durable, autoDelete: declare.auto_delete });
    for (const { exchange, key } of settings.bindings_declare) await channel.bindQueue(queue, exchange, key);
    // With the server's own automatic acks, or with no limit, it would send the whole queue at once.
    const setPrefetch = (): Promise<unknown> =>
      channel.prefetch((!auto_ack && settings.prefetch_count) || PAGE_MESSAGES);
    await setPrefetch();

    /** In the order of arrival. */
    const unsettled = new Set<AmqpArrival>();
    function receive(received: ConsumeMessage | null): void {
      if (received === null)
        return inbox.fail(new ExpectedError(`the server stopped our reading of the queue ${queue}`));
      const arrival = { message: Message.of(received.content, metadataOf(received)), received };
      unsettled.add(arrival);
      inbox.add(arrival);
    }
    const { consumerTag } = await channel.consume(queue, receive, { consumerTag: settings.consumer_tag });

    const isRejected = (error: Error): boolean =>
      settings.nack_reject_patterns.some((each) => each.matcher(error.message).find());

    function settle(page: readonly AmqpArrival[], failures?: Failures): void {
      const isOldest = unsettled.values().next().value === page[0];
      for (const arrival of page) unsettled.delete(arrival);
      try {
        if (isOldest && failures === undefined) return channel.ack(page.at(-1)!.received, true);
        for (const { message, received } of page) {
          const error = failures?.get(message);
          if (error === undefined) channel.ack(received);
          else channel.nack(received, false, !isRejected(error));
        }
      } catch (error) {
        // The channel is closed, so the server has taken these back.
        inbox.fail(error);
      }
    }

    return {
      // AMQP has no ping that is answered, and this request changes nothing.
      pulse: { sockets: link.sockets, ping: setPrefetch },
      stop: () => channel.cancel(consumerTag),
      close: link.close,
      ...(auto_ack ? { taken: settle } : { settle }),
    };
  });
}
