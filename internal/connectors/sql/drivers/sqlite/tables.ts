import type { ColumnType } from '../../../../core/message/columns.ts';
import { STANDARD_UPSERT, typeAmong, type TableSyntax } from '../../tables/syntax.ts';
import { doubleQuoted } from '../../text.ts';

/** A column of any type but text would turn a long decimal into a float, and the JSON `1.10` into `1.1`. */
const TYPE_NAMES: Readonly<Record<ColumnType, string>> = {
  text: 'TEXT',
  integer: 'INTEGER',
  float: 'REAL',
  decimal: 'TEXT',
  boolean: 'BOOLEAN',
  timestamp: 'TIMESTAMP',
  'local time': 'TIMESTAMP',
  date: 'DATE',
  'time of day': 'TEXT',
  bytes: 'BLOB',
  json: 'TEXT',
};

export const sqliteTables: TableSyntax = {
  ...STANDARD_UPSERT,
  longestName: 1024,
  isLoose: true,
  // A key of the type INTEGER would be the rowid, which takes no other number.
  typeName: (type, isKey) => (isKey && type === 'integer' ? 'BIGINT' : TYPE_NAMES[type]),
  // The first four are SQLite's own rules of affinity.
  typeOf: typeAmong([
    [/int/, 'integer'],
    [/char|clob|text/, 'text'],
    [/blob/, 'bytes'],
    [/real|floa|doub/, 'float'],
    [/^bool/, 'boolean'],
    [/^(?:datetime|timestamp)/, 'timestamp'],
    [/^date$/, 'date'],
    [/^(?:numeric|decimal)/, 'decimal'],
  ]),
  tableOptions: '',
  columns: ({ schema, name }) => ({
    sql: `SELECT tables.name, columns.name, columns.type, NULL
          FROM ${doubleQuoted(schema ?? 'main')}.sqlite_schema AS tables, pragma_table_info(tables.name, ?) AS columns
          WHERE tables.name = ? COLLATE NOCASE ORDER BY cid`,
    args: [schema ?? 'main', name],
  }),
  countTables: (schema) => ({
    sql: `SELECT count(*) FROM ${doubleQuoted(schema ?? 'main')}.sqlite_schema WHERE type = 'table'`,
    args: [],
  }),
};
