import { z } from 'zod';
import { once } from '../../core/base/once.ts';
import { PartialFailure } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { interpolation } from '../../core/component/fields.ts';
import type { Failures } from '../../core/component/transaction.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, outputFields } from './fields.ts';
import { exactlyOnceField, ledgerFor, required, type Entry } from './ledger.ts';
import { schemaOf, Tables } from './tables/tables.ts';

export default define({
  kind: 'output',
  name: 'sql_table',
  summary: 'Writes each message as a row, exactly once, into a table that it makes and extends.',
  details: `Each message must be an object. A new field adds a column, and a value that does not fit its column is a dead letter.
[Writing to a table](../sql-table.md) has the types, the names and the guarantee.`,
  config: z.strictObject({
    ...connectionFields,
    table: interpolation
      .refine(({ source }) => source !== '', 'give the name of a table')
      .describe('Its name, or `schema.name`, without quotes. It may differ for each message.'),
    key: z
      .array(z.string().min(1))
      .default([])
      .describe(
        'The fields that identify a row, which is then updated. A message whose metadata `operation` is `delete` deletes it.',
      ),
    new_fields: z
      .enum(['add', 'refuse'])
      .default('add')
      .describe('Whether a field with no column adds one, or has its row refused.'),
    max_tables: z
      .int()
      .min(1)
      .default(1000)
      .describe('A message makes no table of its own naming in a schema that has this many.'),
    max_columns: z.int().min(1).default(1000).describe('No column is added to a table that has this many.'),
    exactly_once: exactlyOnceField
      .optional()
      .describe(`${exactlyOnceField.description} By default, wherever that can hold.`),
    ...outputFields,
  }),
  target: ({ table, ...connection }) => databaseOf({ ...connection, table: table.source }),
  create(config, context) {
    const database = new Database(config, context, 'write');
    if (database.dialect.tables === undefined) throw new Error(`the driver ${config.driver} cannot make tables`);
    const tables = new Tables(database, config, context.log);
    const offered = config.exactly_once === false ? undefined : ledgerFor(database, config, context, schemaOf(config));
    const ledger = config.exactly_once ? required(offered!) : offered;
    const warn = once(() => {
      if (typeof ledger === 'string') context.log.warn(`A crash or a lost connection may repeat rows, since ${ledger}`);
    });
    return {
      maxInFlight: config.max_in_flight,
      connect: (signal) => (warn(), database.ping(signal)),
      check: (signal) => database.ping(signal),
      async write(batches, signal) {
        const write = (entry?: Entry): Promise<Failures> => tables.write(batches, signal, entry);
        const failures = await (typeof ledger === 'object' ? ledger.write(batches, signal, write) : write());
        if (failures.size > 0) throw new PartialFailure(failures);
      },
      rehearsal: tables.rehearsal(),
      close: () => database.close(),
    };
  },
});
