import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { childScanner } from '../../core/component/fields.ts';
import { DECOMPRESS_ALGORITHMS } from '../compression/index.ts';
import { wholeScanner } from './whole.ts';
import { decompressing } from './wrappers.ts';

export default define({
  kind: 'scanner',
  name: 'decompress',
  summary: 'Decompresses the stream for another scanner.',
  details: `The stream may be of any length, and the other scanner's limits bound the memory. One that is cut short or
fails its checksum counts as not read to its end. \`snappy\` is the framed format.`,
  config: z.strictObject({
    algorithm: z.enum(DECOMPRESS_ALGORITHMS).describe('What the stream is compressed with.'),
    into: childScanner.optional().describe('The scanner for the result. The default is `to_the_end`.'),
  }),
  create: ({ algorithm, into }, context) => decompressing(algorithm, into ? context.scanner(into) : wholeScanner()),
});
