import { describeError, Rejection } from '../../base/errors.ts';
import type { Interpolation } from '../../bloblang/types.ts';
import { PartialFailure } from '../../component/contracts.ts';
import { define } from '../../component/define.ts';
import { interpolation } from '../../component/fields.ts';
import type { Batch } from '../../message/message.ts';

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
