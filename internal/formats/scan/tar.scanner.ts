import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { size } from '../../core/component/fields.ts';
import { DEFAULT_MAX_SIZE } from '../compression/codec.ts';
import { tarScanner } from './wrappers.ts';

export default define({
  kind: 'scanner',
  name: 'tar',
  summary: 'Makes a message of each entry of a tar archive.',
  details: 'Metadata: `tar_name`. A folder or a link is an empty message. One entry at a time is held in memory.',
  config: z.strictObject({
    max_size: size.prefault(DEFAULT_MAX_SIZE).describe('Reading stops at an entry that is larger.'),
  }),
  create: ({ max_size }) => tarScanner(max_size),
});
