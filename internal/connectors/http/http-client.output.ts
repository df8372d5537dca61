import { z } from 'zod';
import { asError, FatalError, Refusal } from '../../core/base/errors.ts';
import { PartialFailure } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { batchPolicy, interpolation } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { serverOf } from '../../runtime/net/address.ts';
import { respond, senderOf } from '../../runtime/net/sync-response.ts';
import { httpClientFields } from './client-fields.ts';
import { HttpClient } from './client.ts';
import { requestBuilder, responseMessages } from './messages.ts';

const MOST_CLIENTS_AT_ONCE = 64;

const part = z.strictObject({
  content_type: interpolation.prefault('').describe('Its `Content-Type`.'),
  content_disposition: interpolation.prefault('').describe('Its `Content-Disposition`.'),
  body: interpolation.prefault('').describe('Its content.'),
});

export default define({
  kind: 'output',
  name: 'http_client',
  summary: 'Sends each message as an HTTP request.',
  details: `A message is delivered once the server answers with 2xx or a status in \`successful_on\`. [HTTP](../http.md#outages-and-refusals) says which failures refuse that message alone, and which have it sent again
until it passes.`,
  config: z.strictObject({
    ...httpClientFields,
    batch_as_multipart: z.boolean().default(false).describe('Send a batch as one multipart request.'),
    multipart: z.array(part).prefault([]).describe('The parts of a multipart body to send in place of the message.'),
    propagate_response: z
      .boolean()
      .default(false)
      .describe('Make each response the answer to an `http_server` client.'),
    max_in_flight: z
      .int()
      .min(1)
      .optional()
      .describe(
        `How many batches to send at once, in any order. By default order is kept: one at a time, except that those of up to ${MOST_CLIENTS_AT_ONCE} waiting \`http_server\` clients go together.`,
      ),
    batching: batchPolicy,
  }),
  target: serverOf,
  create(settings, context) {
    const client = new HttpClient(settings, context, !context.catches.outages);
    const build = requestBuilder(settings, settings.multipart);
    const { batch_as_multipart: together, propagate_response: propagates, max_in_flight: inFlight } = settings;

    async function post(batch: Batch, index: number, signal: AbortSignal, tries?: 'once'): Promise<void> {
      const request = together ? build.all(batch) : build.one(batch, index);
      const response = await client.send({ ignoresBody: !propagates, ...request }, signal, tries);
      if (propagates) respond(responseMessages(response, settings.extract_headers, together ? batch : [batch[index]!]));
    }

    /** After an outage nothing more is sent, or it would overtake the message that failed. */
    async function postInOrder(
      batches: readonly Batch[],
      failures: Map<Message, Error>,
      signal: AbortSignal,
      tries?: 'once',
    ): Promise<void> {
      let outage: Error | undefined;
      for (const batch of batches) {
        for (let index = 0; index < (together ? 1 : batch.length); index++) {
          const error = outage ?? (await post(batch, index, signal, tries).then(() => undefined, asError));
          if (error === undefined) continue;
          if (error instanceof FatalError) throw error;
          if (!(error instanceof Refusal)) outage = error;
          for (const message of together ? batch : [batch[index]!]) failures.set(message, error);
        }
      }
    }

    return {
      maxInFlight: inFlight ?? 1,
      maxBatches: inFlight === undefined && !together ? MOST_CLIENTS_AT_ONCE : 1,
      connect: () => Promise.resolve(void client.prepare()),
      check: (signal) => client.check(signal),
      async write(batches, signal, tries) {
        const failures = new Map<Message, Error>();
        await Promise.all(bySender(batches).map((own) => postInOrder(own, failures, signal, tries)));
        if (failures.size === 0) return;
        // As a plain refusal, the engine halves the batch until it finds the message at fault.
        const [only] = failures.values();
        throw together ? only! : new PartialFailure(failures);
      },
    };
  },
});

/** Clients that are all waiting for an answer have no order among them. */
function bySender(batches: readonly Batch[]): (readonly Batch[])[] {
  if (batches.length === 1) return [batches];
  const groups = new Map<object | undefined, Batch[]>();
  for (const batch of batches) {
    const sender = senderOf(batch[0]!);
    if (batch.some((message) => senderOf(message) !== sender)) return [batches];
    const group = groups.get(sender);
    if (group) group.push(batch);
    else groups.set(sender, [batch]);
  }
  return [...groups.values()];
}
