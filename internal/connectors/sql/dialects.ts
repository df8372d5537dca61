/** The one list of the databases that a `driver` field may name. */
import type { SqlDialect } from './driver.ts';
import { mysql } from './drivers/mysql/dialect.ts';
import { postgres } from './drivers/postgres/dialect.ts';
import { sqlite } from './drivers/sqlite/dialect.ts';

const registered = new Map([mysql, postgres, sqlite].map((dialect) => [dialect.name, dialect]));

export const dialects: ReadonlyMap<string, SqlDialect> = registered;

/** Holds for every config that this process loads from now on. It replaces a dialect of the same name. */
export function registerSqlDialect(dialect: SqlDialect): void {
  registered.set(dialect.name, dialect);
}
