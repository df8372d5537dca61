import { z } from 'zod';
import { after, inTurn } from '../../core/base/awaitable.ts';
import { define } from '../../core/component/define.ts';
import type { Mapping } from '../../core/component/expressions.ts';
import { childProcessors, optionalMapping } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { joined } from '../../runtime/flow/each-alone.ts';
import { Sources } from '../../runtime/flow/trace.ts';

export default define({
  kind: 'processor',
  name: 'switch',
  summary: 'Runs each message through the processors of the first case that it matches.',
  details:
    'The messages that match a case go through its processors as one batch. The result is a single batch in the original order. A message that matches no case is unchanged, and one whose check fails is flagged and tried against no other case.',
  stateless: true,
  config: z.array(
    z.strictObject({
      check: optionalMapping.describe('Whether a message matches. Every message matches an empty check.'),
      processors: childProcessors.describe('Run on the messages that match.'),
      fallthrough: z.boolean().default(false).describe('Run the next case on the results too, without its check.'),
    }),
  ),
  create(configs, context) {
    const cases = configs.map((config) => ({ ...config, children: context.processors(config.processors) }));

    /** Moves each message to `matched`, or to `done` if its check fails, and returns the others. */
    function pick(check: Mapping | undefined, batch: Batch, matched: Message[], done: Message[]): Batch {
      return batch.filter((message, index) => {
        try {
          if (check !== undefined && !check.check(batch, index)) return true;
          matched.push(message);
        } catch (error) {
          done.push(context.flag(message, error));
        }
        return false;
      });
    }

    return {
      process(batch, signal, receipt) {
        const done: Message[] = [];
        let unmatched = batch;
        let falling: Message[] = [];
        const ran = inTurn(cases, ({ check, children, fallthrough }) => {
          const matched = falling;
          if (unmatched.length > 0) unmatched = pick(check, unmatched, matched, done);
          if (matched.length === 0) return;
          falling = [];
          return after(children.process(matched, signal, receipt), (results) => {
            for (const message of joined(results)) (fallthrough ? falling : done).push(message);
          });
        });
        return after(ran, () => {
          const results = joined([done, falling, unmatched]);
          return results.length === 0 ? [] : [batch.length === 1 ? results : inOrderOf(batch, results)];
        });
      },
    };
  },
});

function inOrderOf(batch: Batch, results: Batch): Batch {
  const sources = new Sources(batch);
  const byPlace: (Message[] | undefined)[] = batch.map(() => undefined);
  for (const result of results) (byPlace[sources.placeOf(result) ?? batch.length] ??= []).push(result);
  return joined(byPlace.filter((made) => made !== undefined));
}
