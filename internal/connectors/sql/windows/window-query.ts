import type { Cell, SqlDialect, Statement } from '../driver.ts';
import { codeOf, replaceInCode, splitStatements } from '../text.ts';

const LIMITS_OR_AGGREGATES = /\b(?:LIMIT\b|FETCH\s+(?:FIRST|NEXT)|GROUP\s+BY|(?:AVG|COUNT|MAX|MIN|SUM)\s*\[\])/i;

/** The user's query, with a placeholder wherever its code has `@StartTime` or `@EndTime`. */
export class WindowQuery {
  /** False if it limits or aggregates its rows, so that a wider window would change those that it gives. */
  readonly isRowByRow: boolean;
  private readonly sql: string;
  private readonly variables: ('start' | 'end')[] = [];

  constructor(
    query: string,
    private readonly dialect: SqlDialect,
  ) {
    this.isRowByRow = !LIMITS_OR_AGGREGATES.test(outermost(codeOf(query, dialect)));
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

/** The code with `[]` in place of each pair of parentheses and all that is in it. */
function outermost(code: string): string {
  const flatter = code.replace(/\([^()]*\)/g, '[]');
  return flatter === code ? code : outermost(flatter);
}
