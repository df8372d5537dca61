import { z } from 'zod';
import { FatalError } from '../../base/errors.ts';
import { inParallel } from '../../base/parallel.ts';
import { define } from '../../component/define.ts';
import type { Batch } from '../../message/message.ts';
import { httpClientFields } from '../../net/http-client-fields.ts';
import { HttpClient, statusOf } from '../../net/http-client.ts';
import { requestBuilder, responseMessages } from '../../net/http-messages.ts';
import type { HttpRequest } from '../../net/http-transport.ts';

/** Keeps a large batch from using up the process's sockets. */
const MOST_AT_ONCE = 256;

export default define({
  kind: 'processor',
  name: 'http',
  summary: 'Sends each message as an HTTP request, and replaces it with the response.',
  details: `The message keeps its metadata, and gains \`http_status_code\` and the headers that \`extract_headers\` names. A
multipart response becomes a message for each part. When a request fails for good, the message goes on unchanged and
flagged, with \`http_status_code\` if the server answered.`,
  config: z.strictObject({
    ...httpClientFields,
    batch_as_multipart: z.boolean().default(false).describe('Send a batch as one multipart request.'),
    parallel: z.boolean().default(false).describe(`Send a batch's requests at once, up to ${MOST_AT_ONCE} at a time.`),
  }),
  create(settings, context) {
    const client = new HttpClient(settings, context);
    const build = requestBuilder(settings);

    async function ask(asked: Batch, request: () => HttpRequest, signal: AbortSignal): Promise<Batch> {
      try {
        return responseMessages(await client.send(request(), signal), settings.extract_headers, asked);
      } catch (error) {
        if (error instanceof FatalError) context.fail(error);
        const status = statusOf(error);
        return asked.map((message) =>
          context.flag(
            status ? message.withMetadata({ ...message.metadata, http_status_code: status }) : message,
            error,
          ),
        );
      }
    }

    async function askEach(batch: Batch, signal: AbortSignal): Promise<Batch> {
      const answers: Batch[] = [];
      await inParallel(batch, settings.parallel ? MOST_AT_ONCE : 1, async (message, index) => {
        answers[index] = await ask([message], () => build.one(batch, index), signal);
      });
      return answers.flat();
    }

    return {
      async process(batch, signal) {
        const whole = settings.batch_as_multipart || batch.length === 1;
        const answers = await (whole ? ask(batch, () => build.all(batch), signal) : askEach(batch, signal));
        return answers.length === 0 ? [] : [answers];
      },
    };
  },
});
