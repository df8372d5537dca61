import { z } from 'zod';
import { asError, refusalOrOutage } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { failAll } from '../../core/component/transaction.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, insertFields } from './fields.ts';
import { Inserter } from './insert.ts';

export default define({
  kind: 'processor',
  name: 'sql_insert',
  summary: 'Inserts a row for each message, and passes the message on as it is.',
  details: `A batch is one transaction: if the database rejects it, every message of it is flagged. A message whose
\`args_mapping\` fails is flagged alone. See [SQL](../sql.md).`,
  config: z.strictObject({ ...connectionFields, ...insertFields }),
  target: databaseOf,
  create(config, context) {
    const database = new Database(config, context, 'write');
    const inserter = new Inserter(database, config);
    const witness = inserter.witness();
    return {
      async process(batch, signal) {
        const failures = await witness
          .ask(batch, signal, () => inserter.insert([batch], signal))
          .catch((error: unknown) => failAll([batch], asError(error))!);
        return [
          batch.map((message) =>
            failures.has(message) ? context.flag(message, refusalOrOutage(failures.get(message))) : message,
          ),
        ];
      },
      close: () => database.close(),
    };
  },
});
