import type { ColumnType } from '../../../../core/message/columns.ts';
import { STANDARD_UPSERT, typeAmong, type TableSyntax } from '../../tables/syntax.ts';
import { doubleQuoted } from '../../text.ts';

const TYPE_NAMES: Readonly<Record<ColumnType, string>> = {
  text: 'text',
  integer: 'bigint',
  float: 'double precision',
  decimal: 'numeric',
  boolean: 'boolean',
  timestamp: 'timestamptz',
  'local time': 'timestamp',
  date: 'date',
  'time of day': 'time',
  bytes: 'bytea',
  json: 'jsonb',
};

export const postgresTables: TableSyntax = {
  ...STANDARD_UPSERT,
  longestName: 63,
  readsIsoTimes: true,
  typeName: (type) => TYPE_NAMES[type],
  typeOf: typeAmong([
    [/^(?:text|character(?: varying)?(?:\(\d+\))?)$/, 'text'],
    [/^(?:smallint|integer|bigint)$/, 'integer'],
    [/^(?:real|double precision)$/, 'float'],
    [/^numeric(?:\(.*\))?$/, 'decimal'],
    [/^boolean$/, 'boolean'],
    [/^timestamp\S* with time zone$/, 'timestamp'],
    [/^timestamp\S* without time zone$/, 'local time'],
    [/^date$/, 'date'],
    [/^time\S* without time zone$/, 'time of day'],
    [/^bytea$/, 'bytes'],
    [/^jsonb?$/, 'json'],
  ]),
  tableOptions: '',
  columns: ({ schema, name }) => ({
    sql: `SELECT relname, attname, format_type(atttypid, atttypmod), col_description(attrelid, attnum)
          FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
          WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
    args: [[schema ?? [], name].flat().map(doubleQuoted).join('.')],
  }),
  countTables: (schema) => ({
    sql: 'SELECT count(*) FROM pg_tables WHERE schemaname = COALESCE($1, current_schema())',
    args: [schema],
  }),
  comment: (table, column, text) => ({ statement: `COMMENT ON COLUMN ${table}.${column} IS '${text}'` }),
  widen: (table, column) =>
    // A plain cast keeps only 15 digits of a float.
    `ALTER TABLE ${table} ALTER ${column} TYPE numeric USING ${column}::text::numeric; COMMENT ON COLUMN ${table}.${column} IS NULL`,
};
