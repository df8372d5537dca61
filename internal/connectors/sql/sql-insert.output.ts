import { z } from 'zod';
import { PartialFailure } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import type { Failures } from '../../core/component/transaction.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, insertFields, outputFields } from './fields.ts';
import { Inserter } from './insert.ts';
import { exactlyOnceField, ledgerFor, required, type Entry } from './ledger.ts';

export default define({
  kind: 'output',
  name: 'sql_insert',
  summary: 'Inserts a row for each message.',
  details: `Values are always bound. All batches that are waiting share one transaction, and are acknowledged once it has
committed. A row that the database refuses, for a broken constraint or a wrong type, fails alone. A lost
connection, a missing table or a table that refuses every row is an outage, and is retried. See [SQL](../sql.md).`,
  config: z.strictObject({
    ...connectionFields,
    ...insertFields,
    ...outputFields,
    exactly_once: exactlyOnceField.default(false),
  }),
  target: databaseOf,
  create(config, context) {
    const database = new Database(config, context, 'write');
    const inserter = new Inserter(database, config);
    const ledger = config.exactly_once ? required(ledgerFor(database, config, context)) : undefined;
    return {
      maxInFlight: config.max_in_flight,
      connect: (signal) => database.ping(signal),
      check: (signal) => database.ping(signal),
      async write(batches, signal) {
        const insert = (entry?: Entry): Promise<Failures> => inserter.insert(batches, signal, entry);
        const failures = await (ledger ? ledger.write(batches, signal, insert) : insert());
        if (failures.size > 0) throw new PartialFailure(failures);
      },
      rehearsal: inserter.rehearsal(),
      close: () => database.close(),
    };
  },
});
