import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { Database } from './database.ts';
import { databaseOf, driver, dsn, plainConnection } from './fields.ts';
import { perMessageFields, queryProcessor } from './raw.ts';

export default define({
  kind: 'processor',
  name: 'sql',
  summary: 'The older spelling of `sql_raw`.',
  config: z.strictObject({
    driver,
    data_source_name: dsn,
    ...perMessageFields,
    result_codec: z
      .enum(['none', 'json_array'])
      .default('none')
      .describe('Leave the message as it is, or replace it with an array of the rows.'),
  }),
  target: databaseOf,
  create(config, context) {
    const database = new Database(plainConnection(config), context, 'write');
    return queryProcessor(database, config, config.result_codec === 'none' ? 'none' : 'rows', context);
  },
});
