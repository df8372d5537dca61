import { expect, test } from 'vitest';
import { mysql } from '../../../internal/connectors/sql/drivers/mysql/dialect.ts';
import { postgres } from '../../../internal/connectors/sql/drivers/postgres/dialect.ts';
import { sqlite } from '../../../internal/connectors/sql/drivers/sqlite/dialect.ts';
import { nameParts, verbOf, withPlaceholders } from '../../../internal/connectors/sql/text.ts';
import { WindowQuery } from '../../../internal/connectors/sql/windows/window-query.ts';

test('placeholders are numbered only where they are code', () => {
  const sql = String.raw`? '?''?' "?" E'\'?' '\' ? $$?$$ $a$ $$ ? $a$ a$b$ ? /* ? */ ?? -- ?`;
  const numbered = String.raw`$1 '?''?' "?" E'\'?' '\' $2 $$?$$ $a$ $$ ? $a$ a$b$ $3 /* ? */ ? -- ?`;
  expect(withPlaceholders(sql, postgres)).toBe(numbered);
});

test.each([
  [mysql, String.raw`'\'@EndTime' # @EndTime` + '\n`@EndTime` @@EndTime @EndTimes 1--@starttime'],
  [sqlite, String.raw`'\' [@EndTime] "@EndTime" @StartTime`],
])("variables follow each dialect's own quoting", (dialect, sql) => {
  const statement = new WindowQuery(sql, dialect).rows({ start: 1, end: 2 });
  expect(statement).toEqual({ sql: sql.replace(/@starttime$/i, '?'), args: [1] });
});

test('a script of several statements has no verb', () => {
  const scripts = ["/* a; */ insert into t values (';');\n", 'INSERT INTO t VALUES (1); COMMIT', ''];
  expect(scripts.map((sql) => verbOf(sql, postgres))).toEqual(['INSERT', '', '']);
});

test('a name is told from an expression', () => {
  expect(['a."B ""c"""', '`é`', 'a b', 'f(x)'].map(nameParts)).toEqual([['a', 'B "c"'], ['é'], undefined, undefined]);
});
