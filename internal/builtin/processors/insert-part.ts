import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { interpolation } from '../../core/component/fields.ts';

export default define({
  kind: 'processor',
  name: 'insert_part',
  summary: 'Adds a message to each batch.',
  details:
    "The new message has the metadata and error flag of the batch's first. If `content` fails, the batch is flagged and otherwise unchanged.",
  stateless: true,
  config: z.strictObject({
    index: z
      .int()
      .default(-1)
      .describe('Its place: 0 is first, -1 is last. One outside the batch means the nearer end.'),
    content: interpolation.prefault('').describe("Its payload. Queries see the batch's first message."),
  }),
  create: ({ index, content }, context) => ({
    process(batch) {
      const first = batch[0]!.withArchive(undefined);
      // Its content may sum the batch up, and so stand for all of it.
      const source = content.stateless ? first : first.mergedWith(batch);
      const message = source
        .withPayload(content.fixed ?? content.bytes(batch, 0))
        .asPiece(`${context.path}:${batch.length}`);
      return [batch.toSpliced(index < 0 ? Math.max(batch.length + index + 1, 0) : index, 0, message)];
    },
  }),
});
