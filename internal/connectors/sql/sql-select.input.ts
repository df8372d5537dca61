import { z } from 'zod';
import { ExpectedError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, optionalDuration } from '../../core/component/fields.ts';
import { cursorFields } from './cursor/fields.ts';
import { Follower } from './cursor/follower.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, selectFields } from './fields.ts';
import { POLL_TIMEOUT_MS, scheduleFields, scheduleOf } from './polling/fields.ts';
import { readOnce, selectText } from './select.ts';

export default define({
  kind: 'input',
  name: 'sql_select',
  summary: 'Reads the rows of a table, one message each: once, or following it with a cursor.',
  details: `Without \`cursor\`, rows stream in flat memory, with no metadata unless a mapping reads \`row_id\`, and the input ends after the last. A query that
fails partway ends the input, and the program's exit code is then 1.

With \`cursor\`, the table is read by key, and the cursor is stored with each page of rows. Rows that tie, and rows that
commit within \`look_back\` of the cursor passing them, are delivered once. The metadata \`sql_columns\` lists the columns
in order, and \`row_id\` is the same whenever that row is read again. [This page](../sql-polling.md) says what no cursor can see.`,
  config: z.strictObject({
    ...connectionFields,
    timeout: optionalDuration.describe(
      'Give up once no byte has moved for this long; 0s for never. By default 30s with a cursor, otherwise never.',
    ),
    ...selectFields,
    cursor: cursorFields.optional().describe('Read by key, and resume where the last run stopped.'),
    ...scheduleFields,
    auto_replay_nacks: autoReplayNacks,
  }),
  target: databaseOf,
  create(config, context) {
    const { cursor, timeout = cursor ? POLL_TIMEOUT_MS : 0 } = config;
    const schedule = scheduleOf(config);
    const database = new Database({ ...config, timeout }, context, 'read');
    if (cursor !== undefined) return new Follower(database, { ...config, cursor }, schedule, context);
    if (schedule !== undefined) throw new ExpectedError('polling needs a cursor, such as cursor: { columns: [id] }');
    return readOnce(database, selectText(config, database.dialect), config, context);
  },
});
