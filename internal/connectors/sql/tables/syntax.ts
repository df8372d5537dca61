/** What differs between databases in making, reading and upserting into a table. Names here are not quoted unless they say so. */
import type { ColumnType } from '../../../core/message/columns.ts';
import type { Statement } from '../driver.ts';

export interface TableName {
  /** Null for the session's own. */
  readonly schema: string | null;
  readonly name: string;
}

export interface TableSyntax {
  /** In bytes. */
  readonly longestName: number;
  /** Whether any column takes any value, so that the database refuses none. */
  readonly isLoose?: true;
  /** Whether it reads the text of a time with an offset. */
  readonly readsIsoTimes?: true;
  typeName(type: ColumnType, isKey: boolean): string;
  /** Of a column whose type the catalog spells so. Undefined for a type that is none of ours. */
  typeOf(declared: string): ColumnType | undefined;
  /** What follows the columns of a new table. */
  readonly tableOptions: string;
  /** Gives for each column, in order: its table's own name, its name, its type and its comment. */
  columns(table: TableName): Statement;
  countTables(schema: string | null): Statement;
  /** Gives the columns of each unique key, in lower case and with commas between, where an upsert does not check for one itself. */
  uniqueKeys?(table: TableName): Statement;
  /** How to give a column a comment: as the end of its definition, or in a statement. These names are quoted. */
  comment?(table: string, column: string, text: string): { readonly clause: string } | { readonly statement: string };
  /** Changes a column of numbers to `decimal`, keeping all else about it. These names are quoted. */
  widen?(table: string, column: string): string;
  /** What ends an INSERT that updates the row with the same `key`. These names are quoted. */
  onConflict(key: readonly string[], assignments: readonly string[]): string;
  /** In an assignment, the value that was to be inserted. */
  incoming(column: string): string;
}

/** PostgreSQL's, which SQLite has taken over. */
export const STANDARD_UPSERT: Pick<TableSyntax, 'onConflict' | 'incoming'> = {
  onConflict: (key, assignments) =>
    `ON CONFLICT (${key.join(',')}) DO ${assignments.length > 0 ? `UPDATE SET ${assignments.join(', ')}` : 'NOTHING'}`,
  incoming: (column) => `excluded.${column}`,
};

/** Each type, with the spellings that a catalog has for it. The first that matches counts. */
export function typeAmong(spellings: readonly (readonly [RegExp, ColumnType])[]): TableSyntax['typeOf'] {
  return (declared) => spellings.find(([pattern]) => pattern.test(declared.toLowerCase()))?.[1];
}
