import { z } from 'zod';
import { define } from '../../component/define.ts';
import { chunkScanner } from '../../scan/whole.ts';

export default define({
  kind: 'scanner',
  name: 'chunker',
  summary: 'Cuts the stream into messages of one size.',
  config: z.strictObject({ size: z.int().min(1).describe('Bytes in a message. The last may have fewer.') }),
  create: ({ size }) => chunkScanner(size),
});
