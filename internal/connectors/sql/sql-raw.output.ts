import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, outputFields } from './fields.ts';
import { perMessageFields, statementOutput } from './raw.ts';

export default define({
  kind: 'output',
  name: 'sql_raw',
  summary: 'Runs a statement for each message.',
  details: `Statements run in order. For a single \`INSERT\`, \`UPDATE\`, \`DELETE\`, \`REPLACE\`, \`MERGE\` or \`SELECT\`, all
messages that are waiting share one transaction; anything else commits message by message. A message that the database
refuses fails alone. See [SQL](../sql.md).`,
  config: z.strictObject({ ...connectionFields, ...perMessageFields, ...outputFields }),
  target: databaseOf,
  create: (config, context) => statementOutput(new Database(config, context, 'write'), config),
});
