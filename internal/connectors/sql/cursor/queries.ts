/** The statements that read a table by key. Keys are only ever compared by the database, in its own types and collation. */
import { jsonText } from '../../../core/message/json-write.ts';
import type { Cell, SqlDialect, Statement } from '../driver.ts';
import type { SelectSettings } from '../fields.ts';
import { clauses, withPlaceholders } from '../text.ts';

/** The values of the cursor's columns. */
export type Key = readonly Cell[];

/** A bound on the key, or on as many of its first columns as it has values for. With none, it bounds nothing. */
export type Bound = readonly [operator: '<' | '<=' | '>' | '>=', key: Key];

/** For keys that were copied from one another. Only the database can tell whether any others are equal. */
export function isSameKey(left: Key | null, right: Key): boolean {
  return left === right || (left !== null && jsonText(left) === jsonText(right));
}

export class KeyQueries {
  /** The values for the user's own placeholders. */
  args: readonly Cell[] = [];
  private readonly keyList: string;
  private readonly rowList: string;

  constructor(
    private readonly settings: SelectSettings,
    private readonly keys: readonly string[],
    private readonly dialect: SqlDialect,
  ) {
    this.keyList = keys.map((key, index) => `${key} AS tiffin_key_${index}`).join(', ');
    this.rowList = `${settings.columns.join(', ')}, ${this.keyList}`;
  }

  /** Each row has the user's columns and then its key. */
  rows(bounds: readonly Bound[], limit?: number): Statement {
    const tail = clauses(this.order('ASC'), limit !== undefined && `LIMIT ${limit}`);
    return this.select(this.rowList, this.conditions(bounds), tail);
  }

  /** The rows that lie within no bounds, because their keys have a NULL. */
  rowsWithoutKey(): Statement {
    // To MySQL, a bare column with a zero date IS NULL too. The bare test is what can use an index.
    const isNull = (key: string): string => `(${key} IS NULL AND COALESCE(${key}, ${key}) IS NULL)`;
    return this.select(this.rowList, [{ sql: `(${this.keys.map(isNull).join(' OR ')})`, args: [] }]);
  }

  count(bounds: readonly Bound[]): Statement {
    return this.select('COUNT(*)', this.conditions(bounds));
  }

  /** Counts from 1. */
  nthKey(bounds: readonly Bound[], place: number): Statement {
    return this.select(this.keyList, this.conditions(bounds), `${this.order('ASC')} LIMIT 1 OFFSET ${place - 1}`);
  }

  lastKey(bounds: readonly Bound[]): Statement {
    return this.select(this.keyList, this.conditions(bounds), `${this.order('DESC')} LIMIT 1`);
  }

  /** Also among the rows that `where` leaves out. */
  anyInTable(bounds: readonly Bound[]): Statement {
    const { sql, args } = joined(this.conditions(bounds));
    const everyRow = this.settings.where && `((${this.settings.where}\n) OR 1 = 1) AND`;
    return this.statement('1', clauses(everyRow, sql), args, 'LIMIT 1');
  }

  private select(list: string, conditions: readonly Statement[], tail = ''): Statement {
    const { sql, args } = joined(conditions);
    return this.statement(list, clauses(this.settings.where && `(${this.settings.where}\n) AND`, sql), args, tail);
  }

  private statement(list: string, where: string, args: readonly Cell[], tail: string): Statement {
    const { prefix, table } = this.settings;
    const sql = clauses(prefix, `SELECT ${list}`, `FROM ${table}`, `WHERE ${where}`, tail);
    return { sql: withPlaceholders(sql, this.dialect), args: [...this.args, ...args] };
  }

  private order(direction: 'ASC' | 'DESC'): string {
    return `ORDER BY ${this.keys.map((_, index) => `tiffin_key_${index} ${direction}`).join(', ')}`;
  }

  private conditions(bounds: readonly Bound[]): Statement[] {
    const notNull = this.keys.map((key) => ({ sql: `${key} IS NOT NULL`, args: [] }));
    return [...bounds.filter(([, key]) => key.length > 0).map((bound) => this.comparison(bound)), ...notNull];
  }

  private comparison([operator, key]: Bound): Statement {
    const columns = this.keys.slice(0, key.length);
    if (this.dialect.comparesRows) {
      return { sql: `(${columns.join(', ')}) ${operator} (${key.map(() => '?').join(', ')})`, args: key };
    }
    let sql = `${columns.at(-1)} ${operator} ?`;
    for (const column of columns.slice(0, -1).reverse()) {
      sql = `(${column} ${operator[0]} ? OR (${column} = ? AND ${sql}))`;
    }
    return { sql, args: key.flatMap((cell) => [cell, cell]).slice(0, -1) };
  }
}

function joined(conditions: readonly Statement[]): Statement {
  return { sql: conditions.map(({ sql }) => sql).join(' AND '), args: conditions.flatMap(({ args }) => args) };
}
