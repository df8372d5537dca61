import type { SqlDialect } from '../../driver.ts';
import { doubleQuoted } from '../../text.ts';
import { parseDsn } from './dsn.ts';
import { postgresTables } from './tables.ts';

/**
 * The `txid_` functions are in every version, and need no grant. A snapshot's xmax only follows the last transaction to
 * end, so open ones may lie beyond it; `age` counts from the next id, on a replica too, and does not use one up.
 */
const transactionsWith = (names: string): string =>
  `SELECT oldest, oldest + age((oldest % 4294967296)::text::xid), ${names}
   FROM txid_snapshot_xmin(txid_current_snapshot()) AS oldest`;

/** A transaction has no id until it writes, but its `now()` is fixed from the start, and so is its virtual id. */
const VIRTUAL_IDS = `array_to_string(ARRAY(
  SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE virtualxid = virtualtransaction AND datname = current_database() AND pid <> pg_backend_pid()), ' ')`;

export const postgres: SqlDialect = {
  name: 'postgres',
  target(dsn) {
    const address = parseDsn(dsn);
    return {
      name: `${address.host}:${address.port}/${address.database}`,
      connectTimeoutMs: address.connectTimeoutMs,
      connection: async () => new (await import('./connection.ts')).PostgresConnection(address),
    };
  },
  quoted: /\bE'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|(?<![\w$])(\$(?:[a-z_]\w*)?\$).*?\1|--[^\n]*|\/\*.*?\*\//,
  quoteName: doubleQuoted,
  placeholder: (index) => `$${index + 1}`,
  maxArguments: 65_535,
  rowsPerInsert: 64,
  isConcurrent: true,
  sharesRoundTrips: true,
  comparesRows: true,
  tables: postgresTables,
  primaryKey: (table) => ({
    sql: `SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
          WHERE indisprimary AND indrelid = to_regclass($1)`,
    args: [table],
  }),
  openTransactions: [transactionsWith(VIRTUAL_IDS), transactionsWith("''")],
};
