import { z } from 'zod';
import { after } from '../../base/awaitable.ts';
import { describeError } from '../../base/errors.ts';
import { mapInParallel } from '../../base/parallel.ts';
import type { Mapping } from '../../bloblang/types.ts';
import { define } from '../../component/define.ts';
import { childProcessors, mapping } from '../../component/fields.ts';
import { PASS_THROUGH } from '../../flow/chain.ts';
import { joined } from '../../flow/each-alone.ts';
import type { Batch, Message } from '../../message/message.ts';

export default define({
  kind: 'processor',
  name: 'group_by',
  summary: 'Cuts a batch into groups by a list of checks, and runs processors on each group.',
  details:
    'A message joins the first group whose check it passes. Those that pass none make a last batch. A check that fails is logged, and counts as false.',
  stateless: true,
  config: z.array(
    z.strictObject({
      check: mapping.describe('Whether a message belongs to this group.'),
      processors: childProcessors.describe('Run on the group.'),
    }),
  ),
  create(groups, context) {
    const children = [...groups.map(({ processors }) => context.processors(processors)), PASS_THROUGH];

    function passes(check: Mapping, batch: Batch, index: number): boolean {
      try {
        return check.check(batch, index);
      } catch (error) {
        context.log.limited.error(`A group's check failed: ${describeError(error)}`);
        return false;
      }
    }

    return {
      process(batch, signal, delivery) {
        const members = children.map((): Message[] => []);
        batch.forEach((message, index) => {
          members.at(groups.findIndex(({ check }) => passes(check, batch, index)))!.push(message);
        });
        const results = mapInParallel(members, 1, (group, at) =>
          group.length === 0 ? [] : children[at]!.process(group, signal, delivery),
        );
        return after(results, joined);
      },
    };
  },
});
