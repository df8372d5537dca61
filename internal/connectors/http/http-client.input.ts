import { z } from 'zod';
import { Backoff } from '../../core/base/backoff.ts';
import { describeError } from '../../core/base/errors.ts';
import type { ScannedPage, Scanner } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import { ignoreAck, type Emit } from '../../core/component/transaction.ts';
import { Message, type Batch } from '../../core/message/message.ts';
import { emitPages, scannerFields, scannerOf } from '../../formats/scan/scanning.ts';
import { serverOf } from '../../runtime/net/address.ts';
import { httpClientFields, verbField } from './client-fields.ts';
import { HttpClient } from './client.ts';
import { requestBuilder, responseMessages, responseMetadata } from './messages.ts';
import type { HttpRequest } from './transport.ts';

export default define({
  kind: 'input',
  name: 'http_client',
  summary: 'Makes HTTP requests one after another, and takes each response as a message, or reads one as a stream.',
  details: `Requests follow each other as fast as the pipeline takes them, so set a \`rate_limit\` to poll. Queries in \`url\`,
\`headers\` and \`payload\` see the previous message, which allows paging; that place is not kept across restarts.

A stream may be quiet for any time. Only TCP's keep-alive notices that its link has gone silent.

Metadata: \`http_status_code\` (not when streaming), and the headers that \`extract_headers\` names. A multipart response is
a batch.`,
  cannotRedeliver: true,
  config: z.strictObject({
    ...httpClientFields,
    verb: verbField('GET'),
    payload: httpClientFields.payload.describe('The body of each request.'),
    drop_empty_bodies: z.boolean().default(true).describe('Make no message of an empty body or line.'),
    stream: z
      .strictObject({
        enabled: z
          .boolean()
          .default(false)
          .describe('Cut the body into messages as it arrives, with no limit of time or size.'),
        reconnect: z
          .boolean()
          .default(true)
          .describe('Ask again when the stream ends. Otherwise the input ends with it.'),
        ...scannerFields,
      })
      .prefault({})
      .describe('For a response that does not end.'),
    auto_replay_nacks: autoReplayNacks,
  }),
  target: serverOf,
  create(settings, context) {
    const client = new HttpClient(settings, context);
    const build = requestBuilder(settings);
    const scanner = settings.stream.enabled ? scannerOf(settings.stream, context) : undefined;
    const blank = (): Batch => [Message.of('')];
    let previous = blank();

    function nextRequest(): HttpRequest {
      const request = build.one(previous, 0);
      return settings.payload ? request : { ...request, body: undefined };
    }

    function keep(messages: Batch): Batch {
      return settings.drop_empty_bodies ? messages.filter(({ raw }) => raw?.length !== 0) : messages;
    }

    async function poll(emit: Emit, signal: AbortSignal, confirm: () => void): Promise<void> {
      const response = await client.send(nextRequest(), signal);
      confirm();
      const batch = keep(responseMessages(response, settings.extract_headers, blank()));
      if (batch.length === 0) return;
      previous = batch;
      await emit({ batches: [batch], ack: ignoreAck });
    }

    async function* stream(cutter: Scanner, signal: AbortSignal, confirm: () => void): AsyncIterable<ScannedPage> {
      const response = await client.send({ ...nextRequest(), streams: client.isSuccess }, signal);
      confirm();
      const { http_status_code: _, ...metadata } = responseMetadata(response, settings.extract_headers);
      try {
        for await (const page of cutter.scan(response.stream!, { name: '', metadata })) {
          const messages = keep(page.messages);
          if (messages.length > 0) previous = messages.slice(-1);
          if (messages.length > 0 || page.badRows) yield { ...page, messages };
        }
      } catch (error) {
        if (settings.stream.reconnect || signal.aborted) throw error;
        context.incomplete(`the stream was not read to its end: ${describeError(error)}`);
      } finally {
        response.stream!.destroy();
      }
    }

    return {
      replayNacks: settings.auto_replay_nacks,
      confirmsReads: true,
      connect: () => Promise.resolve(void client.prepare()),
      async run(emit, signal, confirm) {
        // A server with nothing to say is not asked again at once.
        const idle = new Backoff(5, 1000);
        while (!signal.aborted) {
          const before = previous;
          await (scanner
            ? emitPages(stream(scanner, signal, confirm), { emit, signal, nextAck: () => ignoreAck })
            : poll(emit, signal, confirm));
          if (scanner && !settings.stream.reconnect) return;
          if (previous === before) await idle.wait(signal);
          else idle.reset();
        }
      },
    };
  },
});
