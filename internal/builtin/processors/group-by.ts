import { z } from 'zod';
import { after } from '../../core/base/awaitable.ts';
import { mapInParallel } from '../../core/base/parallel.ts';
import { define } from '../../core/component/define.ts';
import { childProcessors, mapping } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { PASS_THROUGH } from '../../runtime/flow/chain.ts';
import { joined } from '../../runtime/flow/each-alone.ts';
import { firstPassing } from '../shared/checks.ts';

export default define({
  kind: 'processor',
  name: 'group_by',
  summary: 'Cuts a batch into groups by a list of checks, and runs processors on each group.',
  details:
    'A message joins the first group whose check it passes. Those that pass none make a last batch. A check that fails counts as false, but a message that then passes none is flagged.',
  stateless: true,
  config: z.array(
    z.strictObject({
      check: mapping.describe('Whether a message belongs to this group.'),
      processors: childProcessors.describe('Run on the group.'),
    }),
  ),
  create(groups, context) {
    const children = [...groups.map(({ processors }) => context.processors(processors)), PASS_THROUGH];
    const checks = groups.map(({ check }) => check);

    function place(batch: Batch, index: number, members: Message[][]): void {
      const { at, error } = firstPassing(checks, batch, index);
      members.at(at)!.push(error && at < 0 ? context.flag(batch[index]!, error) : batch[index]!);
    }

    return {
      process(batch, signal, receipt) {
        const members = children.map((): Message[] => []);
        batch.forEach((_, index) => place(batch, index, members));
        const results = mapInParallel(members, 1, (group, at) =>
          group.length === 0 ? [] : children[at]!.process(group, signal, receipt),
        );
        return after(results, joined);
      },
    };
  },
});
