import { z } from 'zod';
import { after, type Awaitable } from '../../core/base/awaitable.ts';
import { Backoff } from '../../core/base/backoff.ts';
import { sleep } from '../../core/base/clock.ts';
import type { Receipt } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { backoffField, childProcessor, count } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { withFields } from '../../core/message/value.ts';
import { eachAlone, hasFailed, joined, withoutFlag } from '../../runtime/flow/each-alone.ts';

export default define({
  kind: 'processor',
  name: 'retry',
  summary:
    'Runs processors on each message alone, and starts again from the original until none of the results has failed.',
  details: `An earlier error flag is cleared first, but a message whose failure nothing has handled passes by untouched. When it gives up, the results of the last attempt go on with their flags.

Metadata: \`retry_count\`, the number of attempts that failed, and \`backoff_duration\`, the nanoseconds spent waiting.`,
  readsFlags: "children's",
  config: z.strictObject({
    backoff: backoffField('500ms', '10s', '1m').describe('The waits between attempts.'),
    processors: z.array(childProcessor).describe('The processors to run.'),
    parallel: z.boolean().default(false).describe("Work on all of a batch's messages at the same time."),
    max_retries: count.default(0).describe('Give up after this many failed attempts; 0 for no limit.'),
  }),
  create({ backoff: waits, processors, parallel, max_retries }, context) {
    const children = context.processors(processors);

    async function retry(
      message: Message,
      first: Batch,
      started: number,
      signal: AbortSignal,
      receipt?: Receipt,
    ): Promise<Batch[]> {
      const backoff = new Backoff(waits.initial_interval, waits.max_interval);
      const deadline = started + (waits.max_elapsed_time || Infinity);
      let [results, failures, waited] = [first, 0, 0];
      while (results.some(hasFailed) && ++failures !== max_retries) {
        const delay = backoff.nextDelay();
        if (performance.now() + delay > deadline) break;
        await sleep(Math.max(delay, 1), signal);
        if (signal.aborted) break;
        waited += delay;
        receipt?.undo([message]);
        results = joined(await children.process([message], signal, receipt));
      }
      return accept(results, failures, waited);
    }

    function process(alone: Batch, signal: AbortSignal, receipt?: Receipt): Awaitable<Batch[]> {
      if (alone[0]!.fault) return [alone];
      const message = withoutFlag(alone[0]!);
      const started = performance.now();
      return after(children.process([message], signal, receipt), (made) => {
        const results = joined(made);
        return results.some(hasFailed) ? retry(message, results, started, signal, receipt) : accept(results, 0, 0);
      });
    }
    return eachAlone({ process }, parallel ? Infinity : 1);
  },
});

function accept(results: Batch, failures: number, waitedMs: number): Batch[] {
  const added = { retry_count: failures, backoff_duration: Math.round(waitedMs * 1e6) };
  return results.length === 0 ? [] : [results.map((result) => result.withMetadata(withFields(result.metadata, added)))];
}
