import type { SqlDialect } from '../../driver.ts';
import { nameParts } from '../../text.ts';
import { transactionSupport } from './catalog.ts';
import { parseDsn } from './dsn.ts';
import { mysqlTables } from './tables.ts';

export const mysql: SqlDialect = {
  name: 'mysql',
  target(dsn) {
    const address = parseDsn(dsn);
    return {
      name: `${address.socketPath ?? `${address.host}:${address.port}`}/${address.database}`,
      connectTimeoutMs: address.connectTimeoutMs,
      connection: async () => new (await import('./connection.ts')).MysqlConnection(address),
    };
  },
  quoted: /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?:#|--(?=\s))[^\n]*|\/\*.*?\*\//,
  quoteName: (name) => `\`${name.replaceAll('`', '``')}\``,
  placeholder: () => '?',
  maxArguments: 65_535,
  rowsPerInsert: 512,
  isConcurrent: true,
  comparesRows: false,
  transactionSupport: (sql) => transactionSupport(sql, mysql),
  tables: mysqlTables,
  primaryKey(table) {
    const [name = '', schema = null] = nameParts(table)?.reverse() ?? [];
    return {
      sql: `SELECT column_name FROM information_schema.statistics
            WHERE index_name = 'PRIMARY' AND table_schema = COALESCE(?, DATABASE()) AND table_name = ?`,
      args: [schema, name],
    };
  },
};
