import type { Msg } from '@nats-io/transport-node';
import { z } from 'zod';
import { describeError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, count, optionalDuration, unsupported } from '../../core/component/fields.ts';
import { Identity, type Requester } from '../../core/message/identity.ts';
import { Message, type Batch } from '../../core/message/message.ts';
import { setField, type Value } from '../../core/message/value.ts';
import { closingOnFailure, politely } from '../broker/dial.ts';
import { serversOf } from '../broker/fields.ts';
import { overflowReporter } from '../broker/inbox.ts';
import { brokerInput } from '../broker/input.ts';
import { natsDialer, natsFields } from './connection.ts';
import { NANOSECONDS_PER_MS } from './consumer.ts';
import { flaggedIf, headersOf, toHeaders } from './headers.ts';

interface Received {
  readonly message: Message;
  readonly request: Request | undefined;
}

/** A message whose sender waits for a reply. */
class Request implements Requester {
  response: Message | undefined;

  constructor(readonly reply: string) {}

  respond(batch: Batch): void {
    this.response ??= batch[0];
  }
}

export default define({
  kind: 'input',
  name: 'nats',
  summary: 'Subscribes to a NATS subject.',
  details: `
**Delivery** is at most once, since core NATS stores nothing: what is published while Tiffin is away, or is in flight when
it crashes, is lost. For at-least-once delivery, use \`nats_jetstream\`.

The server cannot be asked to wait either. Under back-pressure the input holds up to \`prefetch_count\` messages or 64 MiB,
and then drops new ones, logging that and counting them in \`input_dropped\`. The server in turn drops a client whose link
needs longer than its \`write_deadline\`, 10 seconds unless raised, for what is waiting to be sent.

A request is answered once it has been stored or delivered: with what \`sync_response\` gave, or else with \`+ACK\`.

**Metadata:** \`nats_subject\`, \`nats_reply_subject\` and each header. A message whose headers cannot be read has its error
flag set.`,
  cannotRedeliver: true,
  config: z.strictObject({
    ...natsFields,
    subject: z.string().regex(/^\S+$/).describe('The subject, which may have wildcards.'),
    queue: z.string().regex(/^\S*$/).default('').describe('A queue group, whose members share the messages.'),
    auto_replay_nacks: autoReplayNacks,
    nak_delay: optionalDuration.describe('The delay to ask for in the `-NAK` that answers a failed request.'),
    prefetch_count: count
      .default(500_000)
      .describe('Most messages to hold for the pipeline; 0 for no limit but the one in bytes.'),
    send_ack: z.boolean().default(true).describe('Answer a request that got no response with `+ACK`.'),
    extract_tracing_map: unsupported('root = @'),
    new_root_span_with_link: unsupported(false),
  }),
  target: serversOf,
  create(settings, context) {
    const { log } = context;
    const dial = natsDialer(settings, context.label);
    const reportOverflow = overflowReporter(context);
    const most = settings.prefetch_count || Infinity;
    const nak = settings.nak_delay ? `-NAK {"delay": ${Math.round(settings.nak_delay * NANOSECONDS_PER_MS)}}` : '-NAK';

    return brokerInput<Received>(settings.auto_replay_nacks, async (inbox, signal) => {
      const link = await dial(signal, (error) => inbox.fail(error));
      const { client } = link;

      function answer({ reply, response }: Request, failed: boolean): void {
        try {
          if (failed) client.publish(reply, nak);
          else if (response)
            client.publish(reply, response.bytes, { headers: toHeaders(Object.entries(response.metadata)) });
          else if (settings.send_ack) client.publish(reply, '+ACK');
        } catch (error) {
          log.limited.error(`cannot answer a request: ${describeError(error)}`);
        }
      }

      return closingOnFailure(link, signal, async () => {
        const subscription = client.subscribe(settings.subject, {
          queue: settings.queue,
          callback(error, received) {
            if (error !== null) inbox.fail(error);
            else if (inbox.length >= most || inbox.isOverflowing) reportOverflow();
            else inbox.add(toReceived(received));
          },
        });
        await client.flush();
        if (inbox.failure !== undefined) throw inbox.failure;
        return {
          pulse: { sockets: link.sockets, ping: () => client.flush() },
          stop: () => subscription.drain(),
          settle(page, failures) {
            for (const { message, request } of page) if (request) answer(request, failures?.has(message) ?? false);
          },
          close: () => politely(client.flush()).then(link.close),
        };
      });
    });
  },
});

function toReceived(received: Msg): Received {
  const { subject, reply = '' } = received;
  const metadata: Record<string, Value> = { nats_subject: subject, nats_reply_subject: reply };
  const { headers, problem } = headersOf(received);
  for (const [name, [value]] of headers ?? []) setField(metadata, name, value!);
  const request = reply === '' ? undefined : new Request(reply);
  return {
    message: flaggedIf(problem, Message.of(received.data, metadata, Identity.at({ requester: request }))),
    request,
  };
}
