import type { SqlDialect } from '../../driver.ts';
import { doubleQuoted, nameParts } from '../../text.ts';
import { parseDsn } from './dsn.ts';
import { SYNTAX } from './protocol.ts';
import { sqliteTables } from './tables.ts';

export const sqlite: SqlDialect = {
  name: 'sqlite',
  target(dsn) {
    const address = parseDsn(dsn);
    return {
      name: address.path,
      isEphemeral: address.isInMemory,
      connection: async (access) => new (await import('./connection.ts')).SqliteConnection(address, access).started(),
    };
  },
  quoted: SYNTAX.quoted,
  quoteName: doubleQuoted,
  placeholder: () => '?',
  maxArguments: 32_766,
  // There is no round trip to save, and one prepared statement then serves every row.
  rowsPerInsert: 1,
  isConcurrent: false,
  comparesRows: true,
  tables: sqliteTables,
  primaryKey: (table) => ({
    sql: 'SELECT name FROM pragma_table_info(?) WHERE pk > 0',
    args: [nameParts(table)?.at(-1) ?? ''],
  }),
};
