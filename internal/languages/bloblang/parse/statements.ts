import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeError } from '../../../core/base/errors.ts';
import type { Program, Statement } from '../syntax.ts';
import { CompileError } from '../types.ts';
import type { Origin } from './calls.ts';
import { MappingCursor, WORD } from './cursor.ts';
import { ExpressionParser, IF } from './expressions.ts';

const FROM = /from[ \t]+(?=")/y;
const IMPORT = /import[ \t]+(?!=)/y;
const MAP = /map[ \t]+(?=[\w"])/y;
const LET = /let[ \t]+(?=[\w"])/y;
const META = /meta(?:[ \t]+|(?==))/y;
const EQUALS = /=(?![=>])/y;

/** Throws a `CompileError`. `importing` holds the files whose imports led here. */
export function parseProgram(source: string, origin: Origin, importing: readonly string[] = []): Program {
  return new StatementParser(new MappingCursor(source), origin, importing).program();
}

class StatementParser {
  private readonly queries: ExpressionParser;
  private readonly maps = new Map<string, readonly Statement[]>();

  constructor(
    private readonly cursor: MappingCursor,
    private readonly origin: Origin,
    private readonly importing: readonly string[],
  ) {
    this.queries = new ExpressionParser(cursor, origin);
  }

  program(): Program {
    const { cursor } = this;
    if (cursor.skipBlanks().take(FROM)) return this.ending(this.importedFile());
    return cursor.either(
      () => this.topLevel(),
      () => this.loneQuery(),
    );
  }

  private ending<T>(parsed: T): T {
    if (!this.cursor.skipBlanks().ended) throw this.cursor.expected('the end of the mapping');
    return parsed;
  }

  /** A query alone stands for `root = query`. */
  private loneQuery(): Program {
    const value = this.ending(this.queries.expression());
    return { statements: [{ type: 'assign', line: 1, path: [], value }], maps: new Map() };
  }

  private topLevel(): Program {
    const { cursor } = this;
    const statements: Statement[] = [];
    do {
      if (cursor.take(IMPORT)) this.importMaps();
      else if (cursor.take(MAP)) this.namedMap();
      else statements.push(this.statement(false));
      if (!cursor.takeLineEnd() && !cursor.skipSpaces().ended) throw cursor.expected('a line break');
    } while (!cursor.skipBlanks().ended);
    return { statements, maps: this.maps };
  }

  /** The statements up to a closing brace. */
  private block(inMap: boolean): Statement[] {
    const { cursor } = this;
    const statements: Statement[] = [];
    while (!cursor.skipBlanks().sees('}') && !cursor.ended) {
      statements.push(cursor.nested(() => this.statement(inMap)));
      if (!cursor.takeLineEnd() && !cursor.skipSpaces().sees('}')) throw cursor.expected('a line break or }');
    }
    return statements;
  }

  private statement(inMap: boolean): Statement {
    const { cursor, queries } = this;
    const start = cursor.at;
    const line = cursor.lineAt(start);
    const value = (): ReturnType<typeof queries.expression> => {
      if (!cursor.skipSpaces().take(EQUALS)) throw cursor.expected('=');
      return queries.expression();
    };
    if (cursor.take(IF)) return { type: 'if', line, ...queries.branches(() => this.block(inMap)) };
    if (cursor.take(LET)) return { type: 'let', line, name: cursor.name('a variable name'), value: value() };
    if (cursor.take(META)) {
      if (inMap) throw cursor.error('setting meta fields is not allowed within a map', start);
      return { type: 'meta', line, key: cursor.takeQuoted() ?? cursor.take(WORD), value: value() };
    }
    const first = cursor.take(WORD);
    if (first === undefined) throw cursor.expected('an assignment');
    const path = first === 'root' ? [] : [first];
    while (cursor.take('.')) path.push(cursor.name('a field'));
    if (path.length > 0) this.origin.touches.root = true;
    return { type: 'assign', line, path, value: value() };
  }

  private namedMap(): void {
    const { cursor } = this;
    const start = cursor.at;
    const name = cursor.name('a map name');
    cursor.skipSpaces().expect('{');
    this.define(name, this.block(true), start);
    cursor.expect('}');
  }

  private define(name: string, statements: readonly Statement[], start: number): void {
    if (this.maps.has(name)) throw this.cursor.error(`map name collision: ${name}`, start);
    this.maps.set(name, statements);
  }

  private importMaps(): void {
    const start = this.cursor.at;
    const { maps } = this.importedFile();
    if (maps.size === 0) throw this.cursor.error('this file has no maps to import', start);
    for (const [name, statements] of maps) this.define(name, statements, start);
  }

  private importedFile(): Program {
    const { cursor, origin, importing } = this;
    const start = cursor.at;
    const written = cursor.takeQuoted();
    if (written === undefined) throw cursor.expected('a path in quotes');
    if (origin.sandboxed) throw cursor.error('imports are disabled in a dynamic mapping', start);
    const path = resolve(origin.folder, written);
    if (importing.includes(path)) throw cursor.error(`'${written}' imports itself`, start);
    try {
      return parseProgram(readMappingFile(path), { ...origin, folder: dirname(path) }, [...importing, path]);
    } catch (error) {
      if (!(error instanceof CompileError)) throw cursor.error(`failed to read import: ${describeError(error)}`, start);
      const { line, column } = cursor.error('', start);
      const problem = `in '${written}', line ${error.line} char ${error.column}: ${error.message}`;
      throw new CompileError(problem, line, column, error.excerpt);
    }
  }
}

/** Unlike `readFileSync`, the decoder drops a byte order mark. */
export function readMappingFile(path: string): string {
  return new TextDecoder().decode(readFileSync(path));
}
