/** Finds things in the text of SQL, passing over strings, quoted names and comments. */
import type { SqlDialect } from './driver.ts';

type Syntax = Pick<SqlDialect, 'quoted'>;

/** Replaces each match of `pattern` that is code. It matches in any letter case, and must have no capturing group. */
export function replaceInCode(
  sql: string,
  { quoted }: Syntax,
  pattern: RegExp,
  replace: (found: string, at: number) => string,
): string {
  const either = new RegExp(`(?:${quoted.source})|(?<code>${pattern.source})`, 'gis');
  let result = '';
  let from = 0;
  for (const { groups, index } of sql.matchAll(either)) {
    if (groups?.code === undefined) continue;
    result += sql.slice(from, index) + replace(groups.code, index);
    from = index + groups.code.length;
  }
  return result + sql.slice(from);
}

/** The text with blanks in place of all that is not code. */
export function codeOf(sql: string, { quoted }: Syntax): string {
  return sql.replace(new RegExp(quoted.source, 'gis'), (found) => ' '.repeat(found.length));
}

/** Gives each `?` the driver's own spelling. Where that is not `?`, a `??` stands for the operator `?`. */
export function withPlaceholders(sql: string, dialect: SqlDialect): string {
  if (dialect.placeholder(0) === '?') return sql;
  let count = 0;
  return replaceInCode(sql, dialect, /\?\??/, (found) => (found === '??' ? '?' : dialect.placeholder(count++)));
}

/** The statements of a script, without their semicolons. */
export function splitStatements(sql: string, syntax: Syntax): string[] {
  const code = codeOf(sql, syntax);
  const statements: string[] = [];
  let from = 0;
  for (const { index } of code.matchAll(/;|$/g)) {
    const piece = code.slice(from, index).trim();
    const isInTrigger = /^CREATE\s+(?:TEMP\w*\s+)?TRIGGER\b/i.test(piece) && !/;\s*END$/i.test(piece);
    if (isInTrigger && index < code.length) continue;
    if (piece !== '') statements.push(sql.slice(from, index));
    from = index + 1;
  }
  return statements;
}

/** The items of a list, parted at each comma that is outside brackets. */
export function splitList(sql: string, syntax: Syntax): string[] {
  const items: string[] = [];
  let depth = 0;
  let from = 0;
  for (const { 0: mark, index } of codeOf(sql, syntax).matchAll(/[(),]|$/g)) {
    if (mark === '(') depth++;
    else if (mark === ')') depth--;
    else if (depth === 0) {
      items.push(sql.slice(from, index));
      from = index + 1;
    }
  }
  return items;
}

/** The first word of a single statement, in upper case. Empty for a script of several. */
export function verbOf(sql: string, syntax: Syntax): string {
  return /^[\s(]*(\w+)\b[^;]*(?:;\s*)?$/.exec(codeOf(sql, syntax))?.[1]?.toUpperCase() ?? '';
}

const NAME = /"(?:[^"]|"")+"|`[^`]+`|[\p{L}_][\p{L}\d_$]*/gu;

/** The parts of a name such as `plant."Line 3"`, unquoted. Undefined for any other text, such as a join. */
export function nameParts(text: string): string[] | undefined {
  const parts = text.match(NAME);
  if (parts?.join('.') !== text.trim()) return undefined;
  return parts.map(unquoted);
}

/** Every word that could be a name, unquoted and once. */
export function wordsIn(sql: string, { quoted }: Syntax): string[] {
  const code = sql.replace(new RegExp(quoted.source, 'gis'), (found) => (/^["`]/.test(found) ? found : ' '));
  return [...new Set(code.match(NAME)?.map(unquoted))];
}

function unquoted(name: string): string {
  return /^["`]/.test(name) ? name.slice(1, -1).replaceAll('""', '"') : name;
}

export function doubleQuoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Joins the clauses that are there. Each gets a line, since the user's may end in a comment. */
export function clauses(...parts: readonly (string | undefined | false)[]): string {
  return parts.filter(Boolean).join('\n');
}
