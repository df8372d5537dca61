import { z } from 'zod';
import { describeError, FatalError, Refusal, refusalOrOutage } from '../../core/base/errors.ts';
import { inParallel } from '../../core/base/parallel.ts';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { Witness } from '../../core/component/witness.ts';
import type { Batch } from '../../core/message/message.ts';
import { serverOf } from '../../runtime/net/address.ts';
import { httpClientFields } from './client-fields.ts';
import { HttpClient, statusOf } from './client.ts';
import { requestBuilder, responseMessages } from './messages.ts';
import type { HttpRequest, HttpResponse } from './transport.ts';

/** These say that there is no answer for this message. To an output, they would say that its URL is wrong. */
const NO_SUCH_THING = new Set([404, 409, 410]);
/** Keeps a large batch from using up the process's sockets. */
const MOST_AT_ONCE = 256;

export default define({
  kind: 'processor',
  name: 'http',
  summary: 'Sends each message as an HTTP request, and replaces it with the response.',
  details: `The message keeps its metadata, and gains \`http_status_code\` and the headers that \`extract_headers\` names. A
multipart response becomes a message for each part. When a request fails for good, the message goes on unchanged and
flagged, with \`http_status_code\` if the server answered. The statuses that refuse a message at the output are
failures of its data, and so are 404, 409 and 410. Any other failure is an outage. If a status such as 500 goes on for five
seconds, the last request that worked is made again; if that still works, the failure is one of this message's data.`,
  config: z.strictObject({
    ...httpClientFields,
    batch_as_multipart: z.boolean().default(false).describe('Send a batch as one multipart request.'),
    parallel: z.boolean().default(false).describe(`Send a batch's requests at once, up to ${MOST_AT_ONCE} at a time.`),
  }),
  target: serverOf,
  create(settings, context) {
    const client = new HttpClient(settings, context);
    const build = requestBuilder(settings);
    const send = (request: HttpRequest, signal: AbortSignal, tries?: 'once'): Promise<HttpResponse> =>
      client.send(request, signal, tries).catch((error: unknown) => {
        throw NO_SUCH_THING.has(statusOf(error) ?? 0) ? new Refusal(describeError(error), { cause: error }) : error;
      });
    const witness = new Witness<HttpRequest>((request, signal) => send(request, signal, 'once'));

    async function ask(asked: Batch, makeRequest: () => HttpRequest, signal: AbortSignal): Promise<Batch> {
      try {
        const request = makeRequest();
        const response = await witness.ask(request, signal, () => send(request, signal));
        const answers = responseMessages(response, settings.extract_headers, asked);
        if (answers.length === asked.length) return answers;
        return answers.map((answer, place) => answer.mergedWith(asked).asPiece(place));
      } catch (error) {
        if (error instanceof FatalError) context.fail(error);
        const status = statusOf(error);
        return asked.map((message) =>
          context.flag(
            status ? message.withMetadata({ ...message.metadata, http_status_code: status }) : message,
            refusalOrOutage(error),
          ),
        );
      }
    }

    const inTurn = eachMessage(context, (message, index, batch, signal) =>
      ask([message], () => build.one(batch, index), signal),
    );

    async function askAtOnce(batch: Batch, signal: AbortSignal): Promise<Batch> {
      const answers: Batch[] = [];
      await inParallel(batch, MOST_AT_ONCE, async (message, index) => {
        answers[index] = await ask([message], () => build.one(batch, index), signal);
      });
      return answers.flat();
    }

    return {
      async process(batch, signal) {
        const whole = settings.batch_as_multipart || batch.length === 1;
        if (!whole && !settings.parallel) return inTurn.process(batch, signal);
        const answers = await (whole ? ask(batch, () => build.all(batch), signal) : askAtOnce(batch, signal));
        return answers.length === 0 ? [] : [answers];
      },
    };
  },
});
