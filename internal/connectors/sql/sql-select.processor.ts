import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { askingServer, eachMessage } from '../../core/component/each-message.ts';
import { Witness } from '../../core/component/witness.ts';
import { argumentsOf } from './cells.ts';
import { Database } from './database.ts';
import type { Cell } from './driver.ts';
import { connectionFields, databaseOf, selectFields } from './fields.ts';
import { LookUps } from './look-ups.ts';
import { selectText } from './select.ts';

export default define({
  kind: 'processor',
  name: 'sql_select',
  summary: 'Looks up rows for each message, and replaces the message with an array of them.',
  details: `Put it in a \`branch\` to add the rows to the message. If the query fails, the message is flagged and stays as it
was. See [SQL](../sql.md).`,
  config: z.strictObject({ ...connectionFields, ...selectFields }),
  overlaps: () => true,
  target: databaseOf,
  create(config, context) {
    const database = new Database(config, context, 'read');
    const lookUps = new LookUps(database, selectText(config, database.dialect), context.lanes);
    const witness = new Witness<readonly Cell[]>((args, signal) => lookUps.rows(args, signal));
    const processor = eachMessage(askingServer(context), (message, index, batch, signal) => {
      const args = argumentsOf(config.args_mapping, batch, index);
      return witness.ask(args, signal, () => lookUps.rows(args, signal)).then((rows) => message.withValue(rows));
    });
    return { ...processor, close: () => database.close() };
  },
});
