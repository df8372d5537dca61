import { float, integer } from '../../../core/message/value.ts';
import { asFailure } from '../failure.ts';
import type { Branches, Expression, MatchCase } from '../syntax.ts';
import { MAX_INT64 } from '../values.ts';
import { functionNode, methodNode, type Origin, type WrittenArgument } from './calls.ts';
import { WORD, type MappingCursor } from './cursor.ts';
import { arrayNode, binaryNode, getNode, literal, objectNode } from './nodes.ts';

/** From the loosest to the tightest. As in Bento, `&&` and `||` are equal, and `|` binds as `*` does. */
const PRECEDENCE = [/&&|\|\|/y, /[=!<>]=|[<>]/y, /[-+]/y, /[*/%]|\|(?!\|)/y];

const NUMBER = /\d+(?:\.\d+)?/y;
const LAMBDA = /\w+[ \t]*->/y;
const CALL = /\w+\(/y;
const ARGUMENT_NAME = /[a-z_][a-z\d_]*:/y;
const MATCH = /match[ \t]+/y;
const CATCH_ALL = /_[ \t]*=>/y;
const ELSE = /else\b/y;
export const IF = /if[ \t]+/y;

export class ExpressionParser {
  /** The names given by the lambdas around this place. */
  private names: readonly string[] = [];

  constructor(
    private readonly cursor: MappingCursor,
    private readonly origin: Origin,
  ) {}

  expression(): Expression {
    this.cursor.skipSpaces();
    return this.cursor.nested(() => this.binary(0));
  }

  /** What follows `if`, with `body` reading what is between each pair of braces. */
  branches<Body>(body: () => Body): Branches<Body> {
    const { cursor } = this;
    const block = (): Body => {
      cursor.skipBlanks().expect('{').skipBlanks();
      const parsed = body();
      cursor.skipBlanks().expect('}');
      return parsed;
    };
    const branches = [];
    do {
      branches.push({ condition: this.expression(), body: block() });
      if (!cursor.takeAhead(ELSE)) return { branches, otherwise: undefined };
    } while (cursor.takeAhead(IF));
    return { branches, otherwise: block() };
  }

  /** Builds a node, and reports what goes wrong at `start`. */
  private build(start: number, make: () => Expression): Expression {
    try {
      return make();
    } catch (thrown) {
      throw this.cursor.error(asFailure(thrown).message, start);
    }
  }

  private binary(level: number): Expression {
    const { cursor } = this;
    const operators = PRECEDENCE[level];
    if (operators === undefined) return cursor.nested(() => this.unary());
    let node = this.binary(level + 1);
    while (cursor.skipSpaces().sees(operators)) {
      const start = cursor.at;
      const operator = cursor.take(operators) as Parameters<typeof binaryNode>[0];
      cursor.skipBlanks().deepen();
      const [left, right] = [node, this.binary(level + 1)];
      node = this.build(start, () => binaryNode(operator, left, right));
    }
    return node;
  }

  private unary(): Expression {
    const { cursor } = this;
    const start = cursor.at;
    const sign = cursor.take(/[-!]/y);
    if (sign === undefined) return this.postfix(this.primary());
    cursor.skipBlanks().deepen();
    const operand = this.unary();
    return sign === '!' ? { type: 'not', operand } : this.build(start, () => binaryNode('-', literal(0), operand));
  }

  private postfix(first: Expression): Expression {
    const { cursor } = this;
    for (let node = first; ; cursor.deepen()) {
      if (cursor.take('[')) node = this.brackets(node);
      else if (!cursor.take('.')) return node;
      else if (cursor.skipBlanks().take('(')) node = { type: 'scoped', target: node, body: this.parenthesised() };
      else if (cursor.sees(CALL)) node = this.call(node);
      else node = getNode(node, [cursor.name('a field or method')]);
    }
  }

  private primary(): Expression {
    const { cursor } = this;
    const start = cursor.at;
    if (cursor.take(MATCH)) return this.match();
    if (cursor.take(IF)) return { type: 'if', ...this.branches(() => this.expression()) };
    if (cursor.sees(LAMBDA)) return this.lambda();
    if (cursor.take('(')) return this.parenthesised();
    if (cursor.take('[')) return arrayNode(this.list(']', () => this.expression()));
    if (cursor.take('{')) {
      const entries = this.list('}', () => this.entry());
      return this.build(start, () => objectNode(entries));
    }
    if (cursor.sees('"')) return literal(this.string());
    if (cursor.sees(NUMBER)) return this.number();
    if (cursor.take('$')) return { type: 'variable', name: cursor.name('a variable name') };
    if (cursor.take('@')) {
      const key = cursor.takeQuoted() ?? cursor.take(WORD) ?? '';
      this.origin.metadataKeys.add(key);
      return { type: 'metadata', key };
    }
    return cursor.sees(CALL) ? this.call(undefined) : this.word();
  }

  private word(): Expression {
    const word = this.cursor.take(WORD);
    if (word === undefined) throw this.cursor.expected('a query');
    if (word === 'true' || word === 'false') return literal(word === 'true');
    if (word === 'null') return literal(null);
    if (word === 'root') this.origin.touches.root = true;
    if (word === 'this' || word === 'root' || this.names.includes(word)) return { type: 'field', base: word, path: [] };
    return { type: 'field', base: 'this', path: [word] };
  }

  private number(): Expression {
    const start = this.cursor.at;
    const text = this.cursor.take(NUMBER)!;
    if (text.includes('.')) return literal(float(Number(text)));
    if (BigInt(text) > MAX_INT64) throw this.cursor.error(`${text} does not fit a 64-bit integer`, start);
    return literal(integer(BigInt(text)));
  }

  private string(): string {
    const { cursor } = this;
    if (!cursor.sees('"""')) return cursor.takeQuoted()!;
    const raw = cursor.take(/""".*?"""/sy);
    if (raw === undefined) throw cursor.error('this string has no closing """');
    return raw.slice(3, -3);
  }

  private parenthesised(): Expression {
    this.cursor.skipBlanks();
    const inner = this.expression();
    this.cursor.skipBlanks().expect(')');
    return inner;
  }

  /** Items with commas between them, and perhaps one after the last. */
  private list<T>(closing: string, item: () => T): T[] {
    const { cursor } = this;
    const items: T[] = [];
    while (!cursor.skipBlanks().take(closing)) {
      items.push(item());
      if (!cursor.skipBlanks().sees(closing)) cursor.expect(',', `a comma or ${closing}`);
    }
    return items;
  }

  private entry(): [Expression, Expression] {
    const key = this.expression();
    this.cursor.expect(':').skipBlanks();
    return [key, this.expression()];
  }

  private call(target: Expression | undefined): Expression {
    const { cursor, origin } = this;
    const start = cursor.at;
    const name = cursor.take(CALL)!.slice(0, -1);
    const args = this.list(')', (): WrittenArgument => {
      return { name: cursor.take(ARGUMENT_NAME)?.slice(0, -1), value: this.expression() };
    });
    return this.build(start, () =>
      target ? methodNode(target, name, args, origin) : functionNode(name, args, origin),
    );
  }

  private brackets(target: Expression): Expression {
    const { cursor } = this;
    const bounds: (Expression | undefined)[] = [];
    do bounds.push(cursor.skipBlanks().sees(/[:\]]/y) ? undefined : this.expression());
    while (bounds.length < 3 && cursor.takeAhead(':'));
    if (bounds.length === 1 && bounds[0] === undefined) throw cursor.expected('an index');
    cursor.skipBlanks().expect(']');
    return bounds.length === 1 ? { type: 'index', target, index: bounds[0]! } : { type: 'slice', target, bounds };
  }

  private lambda(): Expression {
    const { cursor, names } = this;
    const start = cursor.at;
    const name = cursor.take(LAMBDA)!.slice(0, -2).trimEnd();
    if (name === 'this' || name === 'root') throw cursor.error(`context label \`${name}\` is not allowed`, start);
    if (names.includes(name)) throw cursor.error(`context label \`${name}\` would shadow a parent context`, start);
    if (name !== '_') this.names = [...names, name];
    try {
      cursor.skipBlanks();
      return { type: 'lambda', name, body: this.expression() };
    } finally {
      this.names = names;
    }
  }

  private match(): Expression {
    const withSubject = (): Expression => ({ type: 'match', subject: this.expression(), cases: this.cases() });
    if (!this.cursor.skipBlanks().sees('{')) return withSubject();
    // The brace opens the cases or, rarely, an object to match on.
    const opensObject = this.cursor.sees(/\{\s*(?:\}[ \t]*[{.]|(?:"(?:[^"\\\n]|\\.)*"|[\w.$@]+)[ \t]*:)/y);
    return opensObject ? withSubject() : { type: 'match', subject: undefined, cases: this.cases() };
  }

  private cases(): MatchCase[] {
    const { cursor } = this;
    const cases: MatchCase[] = [];
    cursor.skipBlanks().expect('{');
    while (!cursor.skipBlanks().take('}')) {
      const pattern = cursor.take(CATCH_ALL) ? undefined : this.expression();
      if (pattern !== undefined) cursor.expect('=>');
      cursor.skipBlanks();
      cases.push({ pattern, body: this.expression() });
      if (!cursor.takeLineEnd() && !cursor.sees('}')) cursor.expect(',', 'a comma, a line break or }');
    }
    return cases;
  }
}
