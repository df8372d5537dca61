import { QueryCursor } from './cursor.ts';
import { call, IDENTITY, literal, pipe, type Definition, type Pattern, type Query } from './syntax.ts';
import { numberOf } from './values.ts';

const NAME = /[a-zA-Z_]\w*/y;
const FIELD = /\.[a-zA-Z_]\w*/y;
const VARIABLE = /\$[a-zA-Z_]\w*/y;
const FORMAT = /@\w+/y;
const NUMBER = /(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;
const STRING_TEXT = /(?:[^"\\]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*/y;
const STRING_END = /"|\\\(/y;
/** Not the start of `?//`. */
const OPTIONAL = /\?(?!\/\/\s*[$[{])/y;

/** From the loosest to the tightest, after `|` and `,`. */
const OPERATORS = [
  ['//'],
  ['=', '|=', '+=', '-=', '*=', '/=', '%=', '//='],
  ['or'],
  ['and'],
  ['==', '!=', '<', '<=', '>', '>='],
  ['+', '-'],
  ['*', '/', '%'],
];

const CONSTANTS = new Map([
  ['null', literal(null)],
  ['true', literal(true)],
  ['false', literal(false)],
]);
const KEYWORDS = new Set(['and', 'as', 'catch', 'def', 'elif', 'else', 'end', 'import', 'include', 'or', 'then']);

/** Throws a `Refusal` that says where the mistake is. */
export function parseQuery(text: string): Query {
  const cursor = new QueryCursor(text);
  const query = cursor.peek() === '' ? IDENTITY : new Parser(cursor).query();
  if (cursor.peek() !== '') cursor.fail('an operator');
  return query;
}

export function parseDefinition(text: string): Definition {
  return new Parser(new QueryCursor(text)).definition();
}

class Parser {
  constructor(private readonly cursor: QueryCursor) {}

  /** Inside an object, a comma ends a value. */
  query(commas: boolean = true): Query {
    const { cursor } = this;
    let left = this.operation(0, commas);
    while (commas && cursor.take(',')) left = call(',', left, this.operation(0, commas));
    return cursor.take('|') ? pipe(left, this.query(commas)) : left;
  }

  definition(): Definition {
    const { cursor } = this;
    const name = this.required(NAME, 'a name');
    const written = cursor.take('(')
      ? cursor.list(() => cursor.match(VARIABLE) ?? this.required(NAME, 'a parameter'), ';', ')')
      : [];
    cursor.expect(':');
    // `$a` is short for a parameter `a` whose value is bound at once.
    const body = written.reduceRight(
      (inner: Query, parameter): Query =>
        parameter.startsWith('$')
          ? { type: 'bind', source: call(parameter.slice(1)), patterns: [{ name: parameter, parts: [] }], body: inner }
          : inner,
      this.until(';'),
    );
    return { name, parameters: written.map((parameter) => parameter.replace('$', '')), body };
  }

  private operation(level: number, commas: boolean): Query {
    const operators = OPERATORS[level];
    if (operators === undefined) return this.operand(commas);
    let left = this.operation(level + 1, commas);
    for (let operator; operators.includes((operator = this.cursor.peek()));) {
      this.cursor.take(operator);
      left = call(operator, left, this.operation(operator === '//' ? level : level + 1, commas));
    }
    return left;
  }

  /** A definition, label or binding takes in all that follows it. */
  private operand(commas: boolean): Query {
    const { cursor } = this;
    if (cursor.take('def')) return { type: 'define', definition: this.definition(), rest: this.query(commas) };
    if (cursor.take('label')) {
      const name = this.required(VARIABLE, 'a label');
      cursor.expect('|');
      return { type: 'label', name, body: this.query(commas) };
    }
    const source = this.term();
    if (!cursor.take('as')) return source;
    const patterns = [this.pattern()];
    while (cursor.take('?//')) patterns.push(this.pattern());
    cursor.expect('|');
    return { type: 'bind', source, patterns, body: this.query(commas) };
  }

  private term(): Query {
    const { cursor } = this;
    if (cursor.take('-')) return call('negate', this.term());
    let term = this.primary();
    for (let step; (step = this.suffix()) !== undefined;) {
      if (step === 'optional') term = call('try', term, call('empty'));
      else term = step(term, cursor.match(OPTIONAL) !== undefined);
    }
    return term;
  }

  private suffix(): Step | 'optional' | undefined {
    const { cursor } = this;
    if (cursor.match(OPTIONAL)) return 'optional';
    const field = cursor.match(FIELD);
    if (field !== undefined) return indexBy(literal(field.slice(1)));
    if (cursor.match(/\.\s*"/y)) return indexBy(this.string('@text'));
    if (!cursor.match(/\.?\[/y)) return undefined;
    if (cursor.take(']')) return (target, optional) => pipe(target, call(optional ? '.[]?' : '.[]'));
    const start = cursor.peek() === ':' ? literal(null) : this.query();
    if (cursor.take(']')) return indexBy(start);
    cursor.expect(':');
    const end = cursor.take(']') ? literal(null) : this.until(']');
    return indexBy({
      type: 'object',
      entries: [
        [literal('start'), start],
        [literal('end'), end],
      ],
    });
  }

  private primary(): Query {
    const { cursor } = this;
    const number = cursor.match(NUMBER);
    if (number !== undefined) return literal(numberOf(number));
    if (cursor.take('..')) return call('recurse');
    // Before a name or a string, the dot is left for `suffix`.
    if (cursor.match(/(?=\.(?:[a-zA-Z_]|\s*"))/y) !== undefined || cursor.take('.')) return IDENTITY;
    if (cursor.take('"')) return this.string('@text');
    if (cursor.take('(')) return this.until(')');
    if (cursor.take('[')) return cursor.take(']') ? literal([]) : call('[]', this.until(']'));
    if (cursor.take('{')) return { type: 'object', entries: cursor.list(() => this.entry(), ',', '}') };
    const variable = cursor.match(VARIABLE);
    if (variable !== undefined) return { type: 'variable', name: variable };
    const format = cursor.match(FORMAT);
    if (format !== undefined) return cursor.take('"') ? this.string(format) : call(format);
    if (KEYWORDS.has(cursor.peek())) cursor.fail('a value');
    return this.named(this.required(NAME, 'a value'));
  }

  private named(name: string): Query {
    const { cursor } = this;
    switch (name) {
      case 'if':
        return this.conditional();
      case 'try':
        return call('try', this.term(), cursor.take('catch') ? this.term() : call('empty'));
      case 'reduce':
      case 'foreach':
        return this.fold(name);
      case 'break':
        return { type: 'break', name: this.required(VARIABLE, 'a label') };
      default:
        return (
          CONSTANTS.get(name) ?? call(name, ...(cursor.take('(') ? cursor.list(() => this.query(), ';', ')') : []))
        );
    }
  }

  private conditional(): Query {
    const { cursor } = this;
    const [condition, then] = [this.until('then'), this.query()];
    if (cursor.take('elif')) return call('if', condition, then, this.conditional());
    const otherwise = cursor.take('else') ? this.query() : IDENTITY;
    cursor.expect('end');
    return call('if', condition, then, otherwise);
  }

  private fold(kind: 'reduce' | 'foreach'): Query {
    const { cursor } = this;
    const source = this.term();
    cursor.expect('as');
    const pattern = this.pattern();
    cursor.expect('(');
    const [start, update] = [this.until(';'), this.query()];
    const extract = kind === 'reduce' ? undefined : cursor.take(';') ? this.query() : IDENTITY;
    cursor.expect(')');
    return { type: 'fold', source, pattern, start, update, extract };
  }

  private entry(): readonly [Query, Query] {
    const name = this.cursor.match(VARIABLE);
    const key: Query = name === undefined ? this.key() : { type: 'variable', name };
    if (this.cursor.take(':')) return [key, this.query(false)];
    return name === undefined ? [key, indexBy(key)(IDENTITY, false)] : [literal(name.slice(1)), key];
  }

  private key(): Query {
    if (this.cursor.take('(')) return this.until(')');
    const format = this.cursor.match(FORMAT);
    return this.cursor.take('"') ? this.string(format ?? '@text') : literal(this.required(NAME, 'a key'));
  }

  private pattern(): Pattern {
    const { cursor } = this;
    if (cursor.take('['))
      return { parts: cursor.list(() => this.pattern(), ',', ']').map((item, at) => [literal(at), item]) };
    if (cursor.take('{')) return { parts: cursor.list(() => this.patternEntry(), ',', '}') };
    return { name: this.required(VARIABLE, 'a variable'), parts: [] };
  }

  private patternEntry(): readonly [Query, Pattern] {
    const { cursor } = this;
    const name = cursor.match(VARIABLE);
    if (name !== undefined)
      return [literal(name.slice(1)), { name, parts: cursor.take(':') ? this.pattern().parts : [] }];
    const key = this.key();
    cursor.expect(':');
    return [key, this.pattern()];
  }

  /** The rest of a string whose opening quote has been taken. `format` is applied to each query in it. */
  private string(format: string): Query {
    const { cursor } = this;
    let result: Query | undefined;
    for (;;) {
      const text = literal(
        JSON.parse(
          `"${cursor.matchHere(STRING_TEXT)!.replace(/[\0-\x1f]/g, (control) => JSON.stringify(control).slice(1, -1))}"`,
        ) as string,
      );
      result = result === undefined ? text : call('+', result, text);
      if ((cursor.matchHere(STRING_END) ?? cursor.fail('the end of the string')) === '"') return result;
      result = call('+', result, pipe(this.until(')'), call(format)));
    }
  }

  private until(end: string): Query {
    const query = this.query();
    this.cursor.expect(end);
    return query;
  }

  private required(pattern: RegExp, what: string): string {
    return this.cursor.match(pattern) ?? this.cursor.fail(what);
  }
}

/** Applies an index, a slice or `[]` to a term. A `?` after it lets that one step fail. */
type Step = (target: Query, optional: boolean) => Query;

function indexBy(key: Query): Step {
  return (target, optional) => ({ type: 'index', target, key, optional });
}
