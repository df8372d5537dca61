/** JSONPath in Bento's dialect, where a path is one kind of term in a small language of expressions. */
import { float, numberFromText, setField, type Value } from '../../../core/message/value.ts';
import { Failure, orThrow } from '../failure.ts';
import { MAX_NESTING } from '../limits.ts';
import { unquote } from '../quoting.ts';
import { toText } from '../values.ts';
import { OPERATORS } from './operators.ts';
import {
  child,
  DESCENT,
  filter,
  numberOf,
  path,
  slice,
  truthOf,
  union,
  WILDCARD,
  type Step,
  type Term,
} from './selectors.ts';

const TOKEN =
  /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|[\p{L}_][\p{L}\p{N}_]*|\.\.|\?\?|\|\||&&|[=!<>]=|[=!]~|\*\*|\S/gu;
const NAME = /^[\p{L}_]/u;
const CONSTANTS: ReadonlyMap<string, Value> = new Map(Object.entries({ true: true, false: false, null: null }));

/** Throws a `Failure` for a mistake in `source`. */
export function compileJsonPath(source: string): (document: Value) => Value | Failure {
  const term = new Parser(source.match(TOKEN) ?? []).whole();
  return (document) => term(document, document);
}

const ROOT: Term = (_, root) => root;
const constant =
  (value: Value): Term =>
  () =>
    value;

class Parser {
  private at = 0;
  private depth = 0;

  constructor(private readonly tokens: readonly string[]) {}

  whole(): Term {
    const term = this.expression();
    return this.at < this.tokens.length ? this.unexpected() : term;
  }

  private expression(): Term {
    const test = this.operation(1);
    if (!this.skip('?')) return test;
    const yes = this.expression();
    const no = this.skip(':') ? this.expression() : constant(null);
    return (current, root) => {
      const value = test(current, root);
      return value instanceof Failure ? value : (value === false || value === null ? no : yes)(current, root);
    };
  }

  private operation(loosest: number): Term {
    let left = this.operand();
    for (;;) {
      const operator = OPERATORS.get(this.tokens[this.at] ?? '');
      if (operator === undefined || operator.precedence < loosest) return left;
      this.at++;
      left = operator.join(left, this.operation(operator.precedence + 1));
    }
  }

  private operand(): Term {
    if (++this.depth > MAX_NESTING) this.unexpected();
    const term = this.term();
    this.depth--;
    return term;
  }

  private term(): Term {
    if (this.skip('$')) return path(ROOT, this.steps());
    if (this.skip('@')) return path((current) => current, this.steps());
    if (this.skip('!')) return unary(this.operand(), negation);
    if (this.skip('-')) return unary(this.operand(), minus);
    if (this.skip('(')) return this.closing(')', this.expression());
    if (this.skip('[')) {
      const items = this.list(']', () => this.expression());
      return (current, root) => items.map((item) => orThrow(item(current, root)));
    }
    if (this.skip('{'))
      return objectTerm(this.list('}', () => [this.closing(':', this.expression()), this.expression()]));
    const token = this.tokens[this.at] ?? '';
    const value = CONSTANTS.has(token) ? CONSTANTS.get(token) : literalOf(token);
    if (value === undefined) return path(ROOT, [this.namedStep(), ...this.steps()]);
    this.at++;
    return constant(value);
  }

  private steps(): Step[] {
    const steps: Step[] = [];
    for (;;) {
      if (this.skip('..')) steps.push(DESCENT, this.skip('[') ? this.bracketStep() : this.namedStep());
      else if (this.skip('.')) steps.push(this.namedStep());
      else if (this.skip('[')) steps.push(this.bracketStep());
      else return steps;
    }
  }

  private namedStep(): Step {
    if (this.skip('*')) return WILDCARD;
    return NAME.test(this.tokens[this.at] ?? '') ? child(constant(this.tokens[this.at++]!)) : this.unexpected();
  }

  private bracketStep(): Step {
    if (this.skip('*')) return this.closing(']', WILDCARD);
    if (this.skip('?')) return this.closing(']', filter(this.expression()));
    const bound = (): Term | undefined => (/^[:\]]$/.test(this.tokens[this.at] ?? '') ? undefined : this.expression());
    const terms = [bound()];
    while (terms.length < 3 && this.skip(':')) terms.push(bound());
    if (terms.length > 1) return this.closing(']', slice(terms));
    const first = terms[0] ?? this.unexpected();
    return this.skip(',')
      ? union([first, ...this.list(']', () => this.expression())])
      : this.closing(']', child(first));
  }

  private list<T>(closer: string, item: () => T): T[] {
    if (this.skip(closer)) return [];
    const items = [item()];
    while (this.skip(',')) items.push(item());
    return this.closing(closer, items);
  }

  private closing<T>(closer: string, result: T): T {
    return this.skip(closer) ? result : this.unexpected();
  }

  private skip(token: string): boolean {
    if (this.tokens[this.at] !== token) return false;
    this.at++;
    return true;
  }

  private unexpected(): never {
    const found = this.tokens[this.at] ?? 'end';
    throw new Failure(
      `failed to evaluate json path expression: unexpected ${found} after ${this.tokens.slice(0, this.at).slice(-8).join('')}`,
    );
  }
}

function literalOf(token: string): Value | undefined {
  if (/^\d/.test(token)) return numberFromText(token.replace(/^0+(?=\d)/, ''));
  if (!/^["'`]./s.test(token)) return undefined;
  return token.startsWith("'") ? token.slice(1, -1).replace(/\\(['\\])/g, '$1') : unquote(token);
}

function unary(operand: Term, apply: (value: Value) => Value | Failure): Term {
  return (current, root) => {
    const value = operand(current, root);
    return value instanceof Failure ? value : apply(value);
  };
}

function negation(value: Value): Value | Failure {
  const truth = truthOf(value);
  return truth === undefined ? new Failure(`unexpected ${toText(value)}, expected bool`) : !truth;
}

function minus(value: Value): Value | Failure {
  const number = numberOf(value);
  return Number.isNaN(number) ? new Failure(`unexpected ${toText(value)}, expected number`) : float(-number);
}

function objectTerm(entries: readonly (readonly [Term, Term])[]): Term {
  return (current, root) => {
    const fields: Record<string, Value> = {};
    for (const [key, value] of entries)
      setField(fields, toText(orThrow(key(current, root))), orThrow(value(current, root)));
    return fields;
  };
}
