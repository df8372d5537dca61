import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf } from './fields.ts';
import { perMessageFields, queryProcessor } from './raw.ts';

export default define({
  kind: 'processor',
  name: 'sql_raw',
  summary: 'Runs a statement for each message, and replaces the message with an array of the rows.',
  details: 'If the statement fails, the message is flagged and stays as it was. See [SQL](../sql.md).',
  config: z.strictObject({
    ...connectionFields,
    ...perMessageFields,
    exec_only: z.boolean().default(false).describe('Discard the result, and leave the message as it is.'),
  }),
  target: databaseOf,
  create: (config, context) =>
    queryProcessor(new Database(config, context, 'write'), config, config.exec_only ? 'none' : 'rows', context),
});
