import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { size } from '../../core/component/fields.ts';
import { documentScanner } from './documents.ts';
import { skippingMarks } from './wrappers.ts';

export default define({
  kind: 'scanner',
  name: 'json_documents',
  summary: 'Makes a message of each JSON document, whether or not line ends separate them.',
  details: 'A document that does not parse is a bad row, and those after it are read.',
  config: z.strictObject({ max_size: size.prefault('256MiB').describe('Reading stops at a document that is larger.') }),
  create: ({ max_size }, context) => skippingMarks(documentScanner(max_size, context.name)),
});
