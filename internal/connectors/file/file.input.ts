import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { scannerFields, scannerOf } from '../../formats/scan/scanning.ts';
import { fileFields, fileInput } from './file-input.ts';

export default define({
  kind: 'input',
  name: 'file',
  summary: 'Reads files once, cutting each into messages with a scanner.',
  details: `Metadata: \`path\`, \`mod_time\` and \`mod_time_unix\`.

A path that does not exist is waited for, and a pattern that matches nothing is passed over. If a file cannot be read to
its end, the next one is read, and the exit code is 1. No position is kept: see \`file_tail\` and \`csv_tail\` for that.`,
  config: z.strictObject({ ...fileFields, ...scannerFields }),
  target: ({ paths }) => paths.join(', '),
  create: (config, context) => fileInput(config, scannerOf(config, context), 1, context),
});
