import { z } from 'zod';
import { define } from '../../component/define.ts';
import { autoReplayNacks } from '../../component/fields.ts';
import { Database } from '../../sql/database.ts';
import { connectionFields, selectFields, timeout } from '../../sql/fields.ts';
import { readOnce, selectText } from '../../sql/select.ts';

export default define({
  kind: 'input',
  name: 'sql_select',
  summary: 'Reads the rows of a table, one message each.',
  config: z.strictObject({
    ...connectionFields,
    timeout: timeout('0s'),
    ...selectFields,
    auto_replay_nacks: autoReplayNacks,
  }),
  create(config, context) {
    const database = new Database(config, context, 'read');
    return readOnce(database, selectText(config, database.dialect), config, context);
  },
});
