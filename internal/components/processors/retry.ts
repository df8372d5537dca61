import { z } from 'zod';
import { after, type Awaitable } from '../../base/awaitable.ts';
import { Backoff } from '../../base/backoff.ts';
import { sleep } from '../../base/clock.ts';
import type { Delivery } from '../../component/contracts.ts';
import { define } from '../../component/define.ts';
import { backoffField, childProcessor, count } from '../../component/fields.ts';
import { eachAlone, hasFailed, joined, withoutError } from '../../flow/each-alone.ts';
import { Trial } from '../../flow/trial.ts';
import type { Batch, Message } from '../../message/message.ts';
import { withFields } from '../../message/value.ts';

/** One run of the processors. */
interface Attempt {
  readonly results: Batch;
  readonly delivery: Trial;
}

export default define({
  kind: 'processor',
  name: 'retry',
  summary:
    'Runs processors on each message alone, and starts again from the original until none of the results has failed.',
  details: `An earlier error flag is cleared first. When it gives up, the results of the last attempt go on with their flags.

Metadata: \`retry_count\`, the number of attempts that failed, and \`backoff_duration\`, the nanoseconds spent waiting.`,
  config: z.strictObject({
    backoff: backoffField('500ms', '10s', '1m').describe('The waits between attempts.'),
    processors: z.array(childProcessor).describe('The processors to run.'),
    parallel: z.boolean().default(false).describe("Work on all of a batch's messages at the same time."),
    max_retries: count.default(0).describe('Give up after this many failed attempts; 0 for no limit.'),
  }),
  create({ backoff: waits, processors, parallel, max_retries }, context) {
    const children = context.processors(processors);

    function attempt(message: Message, signal: AbortSignal): Awaitable<Attempt> {
      const delivery = new Trial();
      return after(children.process([message], signal, delivery), (made) => ({ results: joined(made), delivery }));
    }

    async function retry(
      message: Message,
      first: Attempt,
      started: number,
      signal: AbortSignal,
      delivery?: Delivery,
    ): Promise<Batch[]> {
      const backoff = new Backoff(waits.initial_interval, waits.max_interval);
      const deadline = started + (waits.max_elapsed_time || Infinity);
      let [run, failures, waited] = [first, 0, 0];
      while (run.results.some(hasFailed) && ++failures !== max_retries) {
        const delay = backoff.nextDelay();
        if (performance.now() + delay > deadline) break;
        await sleep(Math.max(delay, 1), signal);
        if (signal.aborted) break;
        waited += delay;
        await run.delivery.discard([message]);
        run = await attempt(message, signal);
      }
      return accept(run, failures, waited, delivery);
    }

    function process(alone: Batch, signal: AbortSignal, delivery?: Delivery): Awaitable<Batch[]> {
      const message = withoutError(alone[0]!);
      const started = performance.now();
      return after(attempt(message, signal), (run) =>
        run.results.some(hasFailed) ? retry(message, run, started, signal, delivery) : accept(run, 0, 0, delivery),
      );
    }
    return eachAlone({ process }, parallel ? Infinity : 1);
  },
});

function accept({ results, delivery }: Attempt, failures: number, waitedMs: number, outer?: Delivery): Batch[] {
  delivery.keep(outer);
  const added = { retry_count: failures, backoff_duration: Math.round(waitedMs * 1e6) };
  return results.length === 0 ? [] : [results.map((result) => result.withMetadata(withFields(result.metadata, added)))];
}
