import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { chunkScanner } from './whole.ts';

export default define({
  kind: 'scanner',
  name: 'chunker',
  summary: 'Cuts the stream into messages of one size.',
  config: z.strictObject({ size: z.int().min(1).describe('Bytes in a message. The last may have fewer.') }),
  create: ({ size }) => chunkScanner(size),
});
