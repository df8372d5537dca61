import { Doubt, Objection, type Suspicion } from '../../core/base/errors.ts';
import type { SqlDialect, Statement } from './driver.ts';
import { codeOf, wordsIn } from './text.ts';

/** A NULL in a column that allows none. If no statement supplies that column, the table has probably just gained it. */
export function missingValue(
  column: string,
  statements: readonly Statement[],
  syntax: Pick<SqlDialect, 'quoted'>,
  message: string,
  kind: string,
): Suspicion {
  const namesIt = (sql: string): boolean =>
    wordsIn(sql, syntax).some((word) => word.toLowerCase() === column.toLowerCase());
  const listsColumns = (sql: string): boolean => /\)\s*(?:VALUES|SELECT)\b/i.test(codeOf(sql, syntax));
  const texts = [...new Set(statements.map(({ sql }) => sql))];
  const isSupplied =
    texts.some(namesIt) || (!texts.some(listsColumns) && statements.some(({ args }) => args.includes(null)));
  return isSupplied ? new Objection(message, kind) : new Doubt(message, kind);
}
