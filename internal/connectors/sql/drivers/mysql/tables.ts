import type { ColumnType } from '../../../../core/message/columns.ts';
import { typeAmong, type TableSyntax } from '../../tables/syntax.ts';

const TYPE_NAMES: Readonly<Record<ColumnType, string>> = {
  text: 'LONGTEXT',
  integer: 'BIGINT',
  float: 'DOUBLE',
  decimal: 'DECIMAL(65,30)',
  boolean: 'BOOLEAN',
  // TIMESTAMP ends in 2038.
  timestamp: 'DATETIME(6)',
  'local time': 'DATETIME(6)',
  date: 'DATE',
  'time of day': 'TIME(6)',
  bytes: 'LONGBLOB',
  json: 'JSON',
};

/** Keys that differ in case or in a final space are different keys. Each server reads only its own comment. */
const TEXT_KEY = 'VARCHAR(255) /*M!100202 COLLATE utf8mb4_nopad_bin */ /*!80017 COLLATE utf8mb4_0900_bin */';
const KEY_NAMES: Partial<Record<ColumnType, string>> = { text: TEXT_KEY, json: TEXT_KEY, bytes: 'VARBINARY(255)' };

const THAT_TABLE = 'table_schema = COALESCE(?, DATABASE()) AND table_name = ?';

export const mysqlTables: TableSyntax = {
  longestName: 64,
  typeName: (type, isKey) => (isKey && KEY_NAMES[type]) || TYPE_NAMES[type],
  typeOf: typeAmong([
    [/^tinyint\(1\)/, 'boolean'],
    [/^(?:tiny|small|medium|big)?int\b/, 'integer'],
    [/^(?:float|double)/, 'float'],
    [/^decimal/, 'decimal'],
    [/^(?:datetime|timestamp)/, 'timestamp'],
    [/^date$/, 'date'],
    [/^time\b/, 'time of day'],
    [/^(?:\w*blob|\w*binary)/, 'bytes'],
    [/^json$/, 'json'],
    [/^(?:\w*text|\w*char)/, 'text'],
  ]),
  tableOptions: 'ENGINE=InnoDB DEFAULT CHARSET=utf8mb4',
  columns: ({ schema, name }) => ({
    // MySQL gives some of these as bytes.
    sql: `SELECT CAST(table_name AS CHAR), CAST(column_name AS CHAR), CAST(column_type AS CHAR),
            CAST(column_comment AS CHAR)
          FROM information_schema.columns WHERE ${THAT_TABLE} ORDER BY ordinal_position`,
    args: [schema, name],
  }),
  countTables: (schema) => ({
    sql: 'SELECT count(*) FROM information_schema.tables WHERE table_schema = COALESCE(?, DATABASE())',
    args: [schema],
  }),
  uniqueKeys: ({ schema, name }) => ({
    sql: `SELECT CAST(GROUP_CONCAT(LOWER(column_name)) AS CHAR) FROM information_schema.statistics
          WHERE ${THAT_TABLE} AND non_unique = 0 GROUP BY index_name`,
    args: [schema, name],
  }),
  comment: (_table, _column, text) => ({ clause: `COMMENT '${text}'` }),
  widen: (table, column) => `ALTER TABLE ${table} MODIFY ${column} ${TYPE_NAMES.decimal}`,
  onConflict: ([first], assignments) =>
    `ON DUPLICATE KEY UPDATE ${assignments.length > 0 ? assignments.join(', ') : `${first} = ${first}`}`,
  incoming: (column) => `VALUES(${column})`,
};
