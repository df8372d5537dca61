import { describeError, Rejection } from '../../core/base/errors.ts';
import { PartialFailure } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Batch } from '../../core/message/message.ts';

export default define({
  kind: 'output',
  name: 'reject',
  summary: 'Refuses every message, with this text as the reason.',
  details:
    'As with any refusal, a message goes to the nearest `fallback`, or else to the dead letters. With no SQLite buffer and no stored position it is nacked first, and set aside only if its source keeps offering it.',
  config: interpolation.refine((reason) => reason.source !== '', 'give a reason for the refusal'),
  create: (reason) => ({
    write(batches) {
      throw new PartialFailure(
        new Map(batches.flatMap((batch) => batch.map((message, index) => [message, refusal(reason, batch, index)]))),
      );
    },
  }),
});

function refusal(reason: Interpolation, batch: Batch, index: number): Rejection {
  try {
    return new Rejection(reason.text(batch, index));
  } catch (error) {
    return new Rejection(`reject interpolation error: ${describeError(error)}`);
  }
}
