import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { Database } from './database.ts';
import { databaseOf, driver, dsn, outputFields, plainConnection, rawFields } from './fields.ts';
import { statementOutput } from './raw.ts';

export default define({
  kind: 'output',
  name: 'sql',
  summary: 'The older spelling of `sql_raw`.',
  config: z.strictObject({ driver, data_source_name: dsn, ...rawFields, ...outputFields }),
  target: databaseOf,
  create: (config, context) => statementOutput(new Database(plainConnection(config), context, 'write'), config),
});
