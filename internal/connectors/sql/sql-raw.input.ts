import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, rawFields, timeout } from './fields.ts';
import { readOnce } from './select.ts';

export default define({
  kind: 'input',
  name: 'sql_raw',
  summary: 'Runs a query once, and gives a message for each row.',
  details: `Rows stream in flat memory, and the input ends after the last. A query that fails before its first row is tried
again. One that fails later ends the input, and the program's exit code is then 1. See [SQL](../sql.md).`,
  config: z.strictObject({
    ...connectionFields,
    timeout: timeout('0s'),
    ...rawFields,
    auto_replay_nacks: autoReplayNacks,
  }),
  target: databaseOf,
  create(config, context) {
    const mayWrite = /\b(?:INSERT|UPDATE|DELETE|REPLACE\s+INTO|CREATE|DROP|ALTER)\b/i.test(config.query);
    return readOnce(new Database(config, context, mayWrite ? 'write' : 'read'), config.query, config, context);
  },
});
