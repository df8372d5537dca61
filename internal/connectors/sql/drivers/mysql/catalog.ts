/** Asks about the tables that a statement may name. A column with a table's name counts too, which errs on the safe side. */
import type { SqlDialect, Statement } from '../../driver.ts';
import { wordsIn } from '../../text.ts';

/** Gives `YES` or `NO` for each: whether its engine has transactions. A view has no engine, and gives NULL. */
export function transactionSupport(sql: string, dialect: SqlDialect): Statement {
  return aboutTables(
    'SELECT transactions FROM information_schema.tables LEFT JOIN information_schema.engines USING (engine) WHERE',
    wordsIn(sql, dialect),
  );
}

/** Gives a row if any of them has a TIMESTAMP column. */
export function timestampColumns(sql: string, dialect: SqlDialect): Statement {
  return aboutTables(
    "SELECT DISTINCT 1 FROM information_schema.columns WHERE data_type = 'timestamp' AND",
    wordsIn(sql, dialect),
  );
}

function aboutTables(head: string, names: readonly string[]): Statement {
  // An empty list is not SQL.
  const words = ['', ...names];
  const list = words.map(() => '?').join();
  return {
    sql: `${head} table_name IN (${list}) AND (table_schema = DATABASE() OR table_schema IN (${list}))`,
    args: [...words, ...words],
  };
}
