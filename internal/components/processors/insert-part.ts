import { z } from 'zod';
import { describeError } from '../../base/errors.ts';
import { define } from '../../component/define.ts';
import { interpolation } from '../../component/fields.ts';

export default define({
  kind: 'processor',
  name: 'insert_part',
  summary: 'Adds a message to each batch.',
  details:
    "The new message has the metadata and error flag of the batch's first. If `content` fails, that is logged and the batch is unchanged.",
  stateless: true,
  config: z.strictObject({
    index: z
      .int()
      .default(-1)
      .describe('Its place: 0 is first, -1 is last. One outside the batch means the nearer end.'),
    content: interpolation.prefault('').describe("Its payload. Queries see the batch's first message."),
  }),
  create: ({ index, content }, { log }) => ({
    process(batch) {
      try {
        const message = batch[0]!.withPayload(content.fixed ?? content.bytes(batch, 0)).withArchive(undefined);
        return [batch.toSpliced(index < 0 ? Math.max(batch.length + index + 1, 0) : index, 0, message)];
      } catch (error) {
        log.limited.error(`No message was inserted, since its content failed: ${describeError(error)}`);
        return [batch];
      }
    },
  }),
});
