import { z } from 'zod';
import { after, type Awaitable } from '../../base/awaitable.ts';
import { Pacer } from '../../base/clock.ts';
import { describeError } from '../../base/errors.ts';
import type { Delivery } from '../../component/contracts.ts';
import { define } from '../../component/define.ts';
import { childProcessor, count, mapping } from '../../component/fields.ts';
import { processAll } from '../../flow/chain.ts';
import { sourceOf } from '../../flow/trace.ts';
import type { Batch } from '../../message/message.ts';

/** A loop stops this often to let other work run, and to forget the messages of its earlier rounds. */
const ROUNDS_BETWEEN_RESTS = 64;

export default define({
  kind: 'processor',
  name: 'while',
  summary: 'Runs processors on a batch again and again, for as long as a check holds.',
  details:
    'The check sees the first message of the first batch. The loop also ends when no message is left, and when the check fails, which is logged.',
  stateless: true,
  config: z.strictObject({
    at_least_once: z.boolean().default(false).describe('Run the processors once before the first check.'),
    max_loops: count.default(0).describe('Most rounds for one batch; 0 for no limit.'),
    check: mapping.describe('Whether to run another round.'),
    processors: z.array(childProcessor).describe('The processors to run.'),
  }),
  create({ at_least_once, max_loops, check, processors }, context) {
    const children = context.processors(processors);
    const mostRounds = max_loops || Infinity;
    const pacer = new Pacer();

    function goesOn(batches: readonly Batch[], round: number): boolean {
      if (batches.length === 0 || round >= mostRounds) return false;
      try {
        return (round === 0 && at_least_once) || check.check(batches[0]!, 0);
      } catch (error) {
        context.log.limited.error(`The check failed, so the loop ends: ${describeError(error)}`);
        return false;
      }
    }

    function process(batch: Batch, signal: AbortSignal, delivery?: Delivery): Awaitable<readonly Batch[]> {
      let batches: readonly Batch[] = [batch];
      let round = 0;
      function keep(made: readonly Batch[]): Awaitable<void> {
        batches = made;
        if (++round % ROUNDS_BETWEEN_RESTS !== 0) return;
        batches = linkedStraightTo(batch, made);
        return pacer.pause();
      }
      const step = (): Awaitable<void> => after(processAll(children, batches, signal, delivery), keep);
      async function finish(pending: Promise<void>): Promise<readonly Batch[]> {
        await pending;
        while (!signal.aborted && goesOn(batches, round)) await step();
        return batches;
      }
      while (goesOn(batches, round)) {
        const pending = step();
        if (pending instanceof Promise) return finish(pending);
      }
      return batches;
    }
    return { process };
  },
});

function linkedStraightTo(batch: Batch, results: readonly Batch[]): Batch[] {
  const sources = new Set(batch);
  return results.map((made) => made.map((message) => message.derivedFrom(sourceOf(message, sources))));
}
