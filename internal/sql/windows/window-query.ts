import type { Cell, Dialect, Statement } from '../driver.ts';
import { replaceInCode, splitStatements } from '../text.ts';

/** The user's query, with a placeholder wherever its code has `@StartTime` or `@EndTime`. */
export class WindowQuery {
  private readonly sql: string;
  private readonly variables: ('start' | 'end')[] = [];

  constructor(
    query: string,
    private readonly dialect: Dialect,
  ) {
    this.sql = replaceInCode(query, dialect, /(?<![@\w])@(?:Start|End)Time(?![\w$])/, (name) => {
      this.variables.push(/start/i.test(name) ? 'start' : 'end');
      return dialect.placeholder(this.variables.length - 1);
    });
  }

  has(variable: 'start' | 'end'): boolean {
    return this.variables.includes(variable);
  }

  rows(bounds: Readonly<Record<'start' | 'end', Cell>>): Statement {
    return { sql: this.sql, args: this.variables.map((variable) => bounds[variable]) };
  }

  /** The least value that the query would give in this column. */
  least(column: string, bounds: Readonly<Record<'start' | 'end', Cell>>): Statement {
    const inner = splitStatements(this.sql, this.dialect).join(';');
    return {
      ...this.rows(bounds),
      sql: `SELECT MIN(${this.dialect.quoteName(column)}) FROM (${inner}\n) AS tiffin_rest`,
    };
  }
}
