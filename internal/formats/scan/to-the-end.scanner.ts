import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { size } from '../../core/component/fields.ts';
import { DEFAULT_WHOLE_LIMIT, wholeScanner } from './whole.ts';

export default define({
  kind: 'scanner',
  name: 'to_the_end',
  summary: 'Makes one message of the whole stream.',
  config: z.strictObject({ max_size: size.prefault(DEFAULT_WHOLE_LIMIT).describe('A longer stream is not read.') }),
  create: ({ max_size }) => wholeScanner(max_size),
});
