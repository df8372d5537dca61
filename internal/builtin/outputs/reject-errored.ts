import { Rejection } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { childOutput } from '../../core/component/fields.ts';
import { batchesWhere } from '../../core/message/message.ts';
import { sendShares, sinkOver } from '../../runtime/flow/sinks.ts';

export default define({
  kind: 'output',
  name: 'reject_errored',
  summary: 'Refuses messages that a processor failed on, and sends the rest to its child.',
  readsFlags: 'given',
  config: childOutput,
  create(config, context) {
    const child = context.output(config);
    const rejects = context.refuser((message) => new Rejection(`rejected due to failed processing: ${message.error}`));
    return sinkOver([child, rejects], ({ batches, ack }) => {
      const failed = batchesWhere(batches, (message) => message.error !== undefined);
      if (failed.length === 0) return child.send({ batches, ack });
      for (const { fault } of failed.flat()) fault?.handle();
      return sendShares(
        [child, rejects],
        [batchesWhere(batches, (message) => message.error === undefined), failed],
        ack,
      );
    });
  },
});
