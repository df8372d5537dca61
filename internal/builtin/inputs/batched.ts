import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { batchPolicy, childInput } from '../../core/component/fields.ts';
import { batchedSource } from '../../runtime/flow/sources.ts';

export default define({
  kind: 'input',
  name: 'batched',
  summary: "Joins its child's messages into batches.",
  details:
    "A partial batch is flushed when the child ends, and at shutdown. A child that keeps a position stores it once for each page of rows that it reads, so a page's last batch may be short.",
  config: z.strictObject({ child: childInput.describe('The input to read.'), policy: batchPolicy }),
  create: ({ child, policy }, context) => ({ source: batchedSource(context.input(child), policy, context) }),
});
