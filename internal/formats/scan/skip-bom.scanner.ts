import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { childScanner } from '../../core/component/fields.ts';
import { wholeScanner } from './whole.ts';
import { skippingMarks } from './wrappers.ts';

export default define({
  kind: 'scanner',
  name: 'skip_bom',
  summary: 'Drops the byte order marks at the start of the stream, for another scanner.',
  config: z.strictObject({
    into: childScanner.optional().describe('The scanner for the rest. The default is `to_the_end`.'),
  }),
  create: ({ into }, context) => skippingMarks(into ? context.scanner(into) : wholeScanner()),
});
