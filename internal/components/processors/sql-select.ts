import { z } from 'zod';
import { define } from '../../component/define.ts';
import { Database } from '../../sql/database.ts';
import { connectionFields, selectFields } from '../../sql/fields.ts';
import { queryProcessor } from '../../sql/raw.ts';
import { selectText } from '../../sql/select.ts';

export default define({
  kind: 'processor',
  name: 'sql_select',
  summary: 'Looks up rows for each message, and replaces the message with an array of them.',
  details: `Put it in a \`branch\` to add the rows to the message. If the query fails, the message is flagged and stays as it
was. See [SQL](../sql.md).`,
  config: z.strictObject({ ...connectionFields, ...selectFields }),
  create(config, context) {
    const database = new Database(config, context, 'read');
    const query = selectText(config, database.dialect);
    return queryProcessor(database, { query, args_mapping: config.args_mapping }, 'rows', context);
  },
});
