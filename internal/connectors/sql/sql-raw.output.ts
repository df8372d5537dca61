import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { fitsTransaction } from './apart.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, outputFields } from './fields.ts';
import { exactlyOnceField, ledgerFor, required, type Ledger } from './ledger.ts';
import { perMessageFields, statementOutput } from './raw.ts';

export default define({
  kind: 'output',
  name: 'sql_raw',
  summary: 'Runs a statement for each message.',
  details: `Statements run in order. For a single \`INSERT\`, \`UPDATE\`, \`DELETE\`, \`REPLACE\`, \`MERGE\` or \`SELECT\`, all
messages that are waiting share one transaction; anything else commits message by message. A message that the database
refuses fails alone. See [SQL](../sql.md).`,
  config: z.strictObject({
    ...connectionFields,
    ...perMessageFields,
    ...outputFields,
    exactly_once: exactlyOnceField.default(false),
  }),
  target: databaseOf,
  create(config, context) {
    const database = new Database(config, context, 'write');
    const isGrouped = !config.unsafe_dynamic_query && fitsTransaction(config.query.source, database.dialect);
    const ledger = (): Ledger | string =>
      isGrouped
        ? ledgerFor(database, config, context)
        : 'the query is not one fixed statement that can share a transaction';
    return statementOutput(database, config, config.exactly_once ? required(ledger()) : undefined);
  },
});
