import { z } from 'zod';
import { after, type Awaitable } from '../../core/base/awaitable.ts';
import { Pacer } from '../../core/base/clock.ts';
import type { Receipt } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { childProcessor, count, mapping } from '../../core/component/fields.ts';
import type { Batch } from '../../core/message/message.ts';
import { processAll } from '../../runtime/flow/chain.ts';

/** A loop stops this often to let other work run. */
const ROUNDS_BETWEEN_RESTS = 64;

export default define({
  kind: 'processor',
  name: 'while',
  summary: 'Runs processors on a batch again and again, for as long as a check holds.',
  details:
    'The check sees the first message of the first batch. The loop also ends when no message is left, and when the check fails, which flags every message.',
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

    function process(batch: Batch, signal: AbortSignal, receipt?: Receipt): Awaitable<readonly Batch[]> {
      let batches: readonly Batch[] = [batch];
      let round = 0;
      function goesOn(): boolean {
        // No processor changes a message whose failure is final, so the check would hold for ever.
        if (batches.length === 0 || round >= mostRounds || batches[0]![0]!.fault?.isFinal) return false;
        try {
          return (round === 0 && at_least_once) || check.check(batches[0]!, 0);
        } catch (error) {
          batches = batches.map((messages) => messages.map((message) => context.flag(message, error)));
          return false;
        }
      }
      function keep(made: readonly Batch[]): Awaitable<void> {
        batches = made;
        if (++round % ROUNDS_BETWEEN_RESTS === 0) return pacer.pause();
      }
      const step = (): Awaitable<void> => after(processAll(children, batches, signal, receipt), keep);
      async function finish(pending: Promise<void>): Promise<readonly Batch[]> {
        await pending;
        while (!signal.aborted && goesOn()) await step();
        return batches;
      }
      while (goesOn()) {
        const pending = step();
        if (pending instanceof Promise) return finish(pending);
      }
      return batches;
    }
    return { process };
  },
});
