import { z } from 'zod';
import { Refusal } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { childOutput, optionalMapping } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import { insistentOutput, sendShares, sinkOver } from '../../runtime/flow/sinks.ts';
import { firstPassing } from '../shared/checks.ts';

export default define({
  kind: 'output',
  name: 'switch',
  summary: 'Sends each message to the first output whose check it passes.',
  details:
    'A check that fails with an error is logged, and counts as false. If the message then passes no other, it is refused. One that is dropped for passing none is counted in `output_dropped`.',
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
    const checks = cases.map(({ check }) => check);
    const dropped = context.metrics.counter('output_dropped');
    const failedChecks = new WeakMap<Message, Error>();
    const reason = (error: Error | undefined): Refusal =>
      new Refusal(error ? `a switch check failed: ${error.message}` : 'no switch conditions were met by message');
    children.push(context.refuser((message) => reason(failedChecks.get(message))));

    /** The children that a message goes to. */
    function placesFor(batch: Batch, index: number): number[] {
      const message = batch[index]!;
      const places: number[] = [];
      for (let from = 0; from < cases.length;) {
        const { at, error } = firstPassing(checks, batch, index, from);
        if (error) {
          failedChecks.set(message, error);
          context.log.limited.error(`A check failed: ${error.message}`);
        }
        if (at >= 0) places.push(at);
        from = at >= 0 && cases[at]!.continue ? at + 1 : Infinity;
      }
      if (places.length > 0) return places;
      if (strict_mode || failedChecks.has(message) || message.fault) return [cases.length];
      dropped.add(1);
      return places;
    }

    /** Adds the batch's messages to each child's share. */
    function route(batch: Batch, shares: Batch[][]): void {
      const routed: (Message[] | undefined)[] = [];
      batch.forEach((message, index) => {
        for (const at of placesFor(batch, index)) (routed[at] ??= []).push(message);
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
