import type { Dialect } from '../../driver.ts';
import { doubleQuoted } from '../../text.ts';
import { parseDsn } from './dsn.ts';

export const postgres: Dialect = {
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
  primaryKey: (table) => ({
    sql: `SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
          WHERE indisprimary AND indrelid = to_regclass($1)`,
    args: [table],
  }),
};
