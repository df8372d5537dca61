import type { Message as AmqpMessage, Options } from 'amqplib';
import { ExpectedError, Objection, Refusal } from '../../core/base/errors.ts';
import type { Context } from '../../core/component/context.ts';
import type { Output } from '../../core/component/contracts.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import type { Batch, Metadata } from '../../core/message/message.ts';
import type { KeyFilter } from '../../runtime/net/metadata-filter.ts';
import { closingOnFailure } from '../broker/dial.ts';
import { brokerOutput, quoted, tooLarge, type Publisher } from '../broker/output.ts';
import { connectAmqp, type AmqpSettings } from './connection.ts';
import { headersFor, sameHeaders, shortString } from './metadata.ts';

type Interpolated =
  | 'exchange'
  | 'key'
  | 'type'
  | 'content_type'
  | 'content_encoding'
  | 'correlation_id'
  | 'reply_to'
  | 'expiration'
  | 'message_id'
  | 'user_id'
  | 'app_id'
  | 'priority';

export interface PublisherSettings extends AmqpSettings, Readonly<Record<Interpolated, Interpolation>> {
  readonly exchange_declare: { readonly enabled: boolean; readonly type: string; readonly durable: boolean };
  readonly metadata: KeyFilter;
  readonly persistent: boolean;
  readonly mandatory: boolean;
  readonly max_in_flight: number;
  readonly timeout: number | undefined;
}

interface Publication {
  readonly exchange: string;
  readonly key: string;
  readonly body: Buffer;
  readonly options: Options.Publish;
  isReturned: boolean;
}

const MOST_EXCHANGES_REMEMBERED = 10_000;

export function amqpOutput(settings: PublisherSettings, { log, metrics, health }: Context): Output {
  const prepare = preparer(settings);
  const routesByHeaders = settings.exchange_declare.type === 'headers';
  const isRouteFixed = settings.exchange.fixed !== undefined && settings.key.fixed !== undefined && !routesByHeaders;
  const unrouted = metrics.counter('output_unrouted');

  function returned({ exchange, key }: Publication): Error | undefined {
    const problem = `no queue takes the key ${quoted(key)} at the exchange ${quoted(exchange)}`;
    // With one route for all messages, what is missing is a queue, and no message is at fault.
    if (settings.mandatory) return isRouteFixed ? new ExpectedError(problem) : new Objection(problem, 'no route');
    unrouted.add(1);
    log.limited.warn(`the server dropped a message: ${problem}`);
    return undefined;
  }

  return brokerOutput(health, async (answers, signal) => {
    const inFlight = new Map<number, Publication>();
    const link = await connectAmqp(settings, signal, (error) => {
      // RabbitMQ states its limit only as it closes the channel.
      const limit = Number(/message size \d+ is larger than (?:configured )?max size (\d+)/.exec(error.message)?.[1]);
      for (const [ticket, { body }] of inFlight)
        if (body.length > limit) answers.settle(ticket, tooLarge(body.length, limit));
      answers.fail(error);
    });
    link.connection.on('blocked', (reason) => log.warn(`the server has stopped taking messages: ${reason}`));

    return closingOnFailure(link, signal, async (): Promise<Publisher> => {
      const channel = link.watch(await link.connection.createConfirmChannel());
      const declared = new Set<string>();
      let ticket = 0;
      let sending = Promise.resolve();

      channel.on('return', (message: AmqpMessage) => {
        const publication = whichWasReturned(inFlight.values(), message);
        if (publication !== undefined) publication.isReturned = true;
      });

      const needsDeclaring = (exchange: string): boolean =>
        settings.exchange_declare.enabled && exchange !== '' && !declared.has(exchange);

      async function declare(exchange: string): Promise<void> {
        const { type, durable } = settings.exchange_declare;
        await channel.assertExchange(exchange, type, { durable });
        if (declared.size === MOST_EXCHANGES_REMEMBERED) declared.clear();
        declared.add(exchange);
      }

      async function send(tickets: readonly number[]): Promise<void> {
        for (const each of tickets) {
          const publication = inFlight.get(each)!;
          const { exchange, key, body, options } = publication;
          if (needsDeclaring(exchange)) await declare(exchange);
          channel.publish(exchange, key, body, options, (error: Error | null) => {
            // The loss of the channel is reported with its cause.
            if (error?.message === 'channel closed') return;
            inFlight.delete(each);
            if (error !== null) answers.settle(each, new ExpectedError('the server could not take the message'));
            else answers.settle(each, publication.isReturned ? returned(publication) : undefined);
          });
        }
      }

      const { fixed } = settings.exchange;
      if (fixed !== undefined && needsDeclaring(fixed)) await declare(fixed);
      return {
        window: settings.max_in_flight,
        timeoutMs: settings.timeout || Infinity,
        sockets: link.sockets,
        publish: (batch, index) => (inFlight.set(++ticket, prepare(batch, index)), ticket),
        flush(tickets) {
          sending = sending.then(() => send(tickets)).catch((error: unknown) => answers.fail(error));
        },
        close: link.close,
      };
    });
  });
}

/**
 * A return comes before its confirmation, in the order of sending, but does not say which message it is. Headers may have
 * decided the route, so they tell equal bodies apart, unless the server has changed them.
 */
function whichWasReturned(
  sent: Iterable<Publication>,
  { fields, properties, content }: AmqpMessage,
): Publication | undefined {
  let alike: Publication | undefined;
  for (const each of sent) {
    if (each.isReturned || each.key !== fields.routingKey || each.exchange !== fields.exchange) continue;
    if (!each.body.equals(content)) continue;
    if (sameHeaders(each.options.headers as Record<string, unknown>, properties.headers ?? {})) return each;
    alike ??= each;
  }
  return alike;
}

/** Ten years, beyond which RabbitMQ closes the channel. */
const LONGEST_EXPIRATION_MS = 315_360_000_000;
const HIGHEST_PRIORITY = 255;

function preparer(settings: PublisherSettings): (batch: Batch, index: number) => Publication {
  let last: { metadata: Metadata; headers: Record<string, unknown> } | undefined;

  return (batch, index) => {
    const text = (field: Interpolated): string => shortString(field, settings[field].text(batch, index));
    function number(field: Interpolated, most: number): number | undefined {
      const written = text(field);
      if (written === '') return undefined;
      if (/^\d+$/.test(written) && Number(written) <= most) return Number(written);
      throw new Refusal(`the ${field} ${quoted(written)} is not a whole number from 0 to ${most}`);
    }

    const { metadata, bytes } = batch[index]!;
    if (last?.metadata !== metadata) last = { metadata, headers: headersFor(batch[index]!, settings.metadata) };
    return {
      exchange: text('exchange'),
      key: text('key').replaceAll('/', '.'),
      body: bytes,
      isReturned: false,
      options: {
        // Always, so that what the server drops is at least counted.
        mandatory: true,
        persistent: settings.persistent,
        headers: last.headers,
        type: text('type').replaceAll('/', '.') || undefined,
        contentType: text('content_type') || undefined,
        contentEncoding: text('content_encoding') || undefined,
        correlationId: text('correlation_id') || undefined,
        replyTo: text('reply_to') || undefined,
        messageId: text('message_id') || undefined,
        userId: text('user_id') || undefined,
        appId: text('app_id') || undefined,
        expiration: number('expiration', LONGEST_EXPIRATION_MS),
        priority: number('priority', HIGHEST_PRIORITY),
      },
    };
  };
}
