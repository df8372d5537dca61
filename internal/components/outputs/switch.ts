import { z } from 'zod';
import { describeError, Refusal } from '../../base/errors.ts';
import type { Mapping } from '../../bloblang/types.ts';
import { define } from '../../component/define.ts';
import { childOutput, optionalMapping } from '../../component/fields.ts';
import { insistentOutput, sendShares, sinkOver } from '../../flow/sinks.ts';
import type { Batch, Message } from '../../message/message.ts';

export default define({
  kind: 'output',
  name: 'switch',
  summary: 'Sends each message to the first output whose check it passes.',
  details: 'A check that fails with an error is logged, and counts as false.',
  config: z.strictObject({
    retry_until_success: z.boolean().default(false).describe('Have a failing output try again, where it would nack.'),
    strict_mode: z
      .boolean()
      .default(false)
      .describe('Refuse a message that passes no check, where it would be dropped.'),
    cases: z
      .array(
        z.strictObject({
          check: optionalMapping.describe('Whether a message goes here. Without it, every message does.'),
          output: childOutput.describe('Where it goes.'),
          continue: z.boolean().default(false).describe('Try the later cases too.'),
        }),
      )
      .min(1)
      .describe('Tried in order.'),
  }),
  create({ retry_until_success, strict_mode, cases }, context) {
    const children = cases.map(({ output }) =>
      retry_until_success ? insistentOutput(output, context) : context.output(output),
    );
    if (strict_mode) children.push(context.refuser(() => new Refusal('no switch conditions were met by message')));

    function passes(check: Mapping | undefined, batch: Batch, index: number): boolean {
      try {
        return check === undefined || check.check(batch, index);
      } catch (error) {
        context.log.limited.error(`A check failed: ${describeError(error)}`);
        return false;
      }
    }

    /** Adds the batch's messages to each child's share. */
    function route(batch: Batch, shares: Batch[][]): void {
      const routed: (Message[] | undefined)[] = [];
      batch.forEach((message, index) => {
        let matched = false;
        for (let at = 0; at < cases.length; at++) {
          if (!passes(cases[at]!.check, batch, index)) continue;
          matched = true;
          (routed[at] ??= []).push(message);
          if (!cases[at]!.continue) break;
        }
        if (!matched && strict_mode) (routed[cases.length] ??= []).push(message);
      });
      routed.forEach((messages, at) => shares[at]!.push(messages!));
    }

    return sinkOver(children, ({ batches, ack }) => {
      const shares = children.map((): Batch[] => []);
      for (const batch of batches) route(batch, shares);
      return sendShares(children, shares, ack);
    });
  },
});
