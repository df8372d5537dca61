import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { Pattern } from '../../core/regex/pattern.ts';
import { DEFAULT_LINE_LIMIT } from './lines.ts';
import { matchScanner } from './matches.ts';

export default define({
  kind: 'scanner',
  name: 're_match',
  summary: 'Starts a new message wherever a regular expression matches.',
  details: 'A message is sent once the next match has arrived. A match may be up to 16 KiB long.',
  config: z.strictObject({
    pattern: z.string().describe("What a message starts with, in Go's syntax, such as `(?m)^\\d\\d:\\d\\d`."),
    max_buffer_size: z.int().min(1).default(DEFAULT_LINE_LIMIT).describe('Reading stops at a message of more bytes.'),
  }),
  create: ({ pattern, max_buffer_size }) => matchScanner(new Pattern(pattern), max_buffer_size, 'max_buffer_size'),
});
