import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { DEFAULT_LINE_LIMIT, lineScanner } from './lines.ts';

export default define({
  kind: 'scanner',
  name: 'lines',
  summary: 'Makes a message of each line.',
  details: 'A line that is too long is a bad row, of which the first 64 KiB are kept. The lines after it are read.',
  config: z.strictObject({
    custom_delimiter: z.string().default('').describe('What ends a line, if not LF or CRLF.'),
    max_buffer_size: z.int().min(1).default(DEFAULT_LINE_LIMIT).describe('The longest line, in bytes.'),
    omit_empty: z.boolean().default(false).describe('Leave out empty lines.'),
  }),
  create: (config, context) =>
    lineScanner({
      delimiter: config.custom_delimiter,
      limit: config.max_buffer_size,
      limitField: 'max_buffer_size',
      omitEmpty: config.omit_empty,
      component: context.name,
    }),
});
