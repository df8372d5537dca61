/** The tree that the parser makes and the compiler reads. */
import type { Operator } from './operators.ts';
import { pathText, type Path } from './paths.ts';
import type { FunctionDefinition, MethodDefinition, Outcome } from './table.ts';
import type { Result } from './values.ts';

export type Expression =
  | Literal
  /** `base` is `this`, `root` or the name that a lambda gave. */
  | { readonly type: 'field'; readonly base: string; readonly path: Path }
  | { readonly type: 'get'; readonly target: Expression; readonly path: Path }
  | { readonly type: 'variable'; readonly name: string }
  /** An empty key means all of it. */
  | { readonly type: 'metadata'; readonly key: string }
  | { readonly type: 'array'; readonly items: readonly Expression[] }
  | { readonly type: 'object'; readonly entries: readonly (readonly [key: Expression, value: Expression])[] }
  | { readonly type: 'not'; readonly operand: Expression }
  | Binary<'operator', Operator>
  | Binary<'logic', '&&' | '||'>
  | Binary<'coalesce', '|'>
  | ({ readonly type: 'if' } & Branches<Expression>)
  | { readonly type: 'match'; readonly subject: Expression | undefined; readonly cases: readonly MatchCase[] }
  | { readonly type: 'lambda'; readonly name: string; readonly body: Expression }
  /** `target.(body)` */
  | { readonly type: 'scoped'; readonly target: Expression; readonly body: Expression }
  | { readonly type: 'index'; readonly target: Expression; readonly index: Expression }
  | { readonly type: 'slice'; readonly target: Expression; readonly bounds: readonly (Expression | undefined)[] }
  | FunctionCall
  | MethodCall;

export type Node<T extends Expression['type']> = Extract<Expression, { type: T }>;

export interface Literal {
  readonly type: 'literal';
  readonly value: Result;
  /** What an error calls it. */
  readonly name: string;
}

interface Binary<T, O> {
  readonly type: T;
  readonly operator: O;
  readonly left: Expression;
  readonly right: Expression;
}

export interface Branches<Body> {
  readonly branches: readonly { readonly condition: Expression; readonly body: Body }[];
  readonly otherwise: Body | undefined;
}

export interface MatchCase {
  /** Undefined for `_`. */
  readonly pattern: Expression | undefined;
  readonly body: Expression;
}

/** An argument that is known and converted already, or one to work out at each call. */
export type Argument = { readonly type: 'fixed'; readonly value: unknown } | Expression;

export type Callable = (subject: unknown, ...args: unknown[]) => Outcome;

interface Call<Definition> {
  /** As it was spelled. */
  readonly name: string;
  readonly definition: Definition;
  /** One for each parameter, in their order; for a variadic definition, all that were given. */
  readonly args: readonly Argument[];
  /** What to call with the subject: alone, with the arguments, or once it has been made from them. */
  readonly callee:
    | { readonly takes: 'nothing' | 'arguments'; readonly run: Callable }
    | { readonly takes: 'preparing'; readonly prepare: (...args: unknown[]) => Callable }
    | undefined;
  /** Whether it gives the same value every time. */
  readonly constant: boolean;
}

export type FunctionCall = Call<FunctionDefinition> & { readonly type: 'function' };
export type MethodCall = Call<MethodDefinition> & { readonly type: 'method'; readonly target: Expression };

export type Statement = { readonly line: number } & (
  | { readonly type: 'assign'; readonly path: Path; readonly value: Expression }
  | { readonly type: 'let'; readonly name: string; readonly value: Expression }
  /** With no key, it replaces all metadata. */
  | { readonly type: 'meta'; readonly key: string | undefined; readonly value: Expression }
  | ({ readonly type: 'if' } & Branches<readonly Statement[]>)
);

export interface Program {
  readonly statements: readonly Statement[];
  readonly maps: ReadonlyMap<string, readonly Statement[]>;
}

export function isConstant(node: Argument): boolean {
  if (node.type === 'get') return isConstant(node.target);
  return node.type === 'function' || node.type === 'method'
    ? node.constant
    : node.type === 'literal' || node.type === 'fixed';
}

/** What an error calls a query, in Bento's words. */
export function describe(node: Expression): string {
  switch (node.type) {
    case 'literal':
      return node.name;
    case 'field':
      return `field \`${pathText([node.base, ...node.path])}\``;
    case 'get':
      return `path \`${pathText(node.path)}\``;
    case 'variable':
      return `variable ${node.name}`;
    case 'metadata':
      return describeKey('meta', node.key);
    case 'array':
    case 'object':
      return `${node.type} literal`;
    case 'not':
      return `not ${describe(node.operand)}`;
    case 'operator':
    case 'logic':
    case 'coalesce':
      return describe(node.right);
    case 'if':
    case 'match':
      return `${node.type} expression`;
    case 'lambda':
    case 'scoped':
      return describe(node.body);
    case 'index':
    case 'slice':
      return node.type;
    default:
      return describeCall(node);
  }
}

function describeKey(name: string, key: string): string {
  return key === '' ? `${name} object` : `${name} field ${key}`;
}

function describeCall(call: FunctionCall | MethodCall): string {
  const [first] = call.args;
  const usual = `${call.type} ${call.name}`;
  if (first?.type !== 'fixed') return usual;
  const argument = String(first.value);
  switch (usual) {
    case 'function json':
      return `json path \`${argument}\``;
    case 'function meta':
    case 'function metadata':
    case 'function root_meta':
      return describeKey(call.name, argument);
    case 'method apply':
      return `map ${argument}`;
    case 'method from':
      return `${describe((call as MethodCall).target)} from ${argument}`;
    default:
      return usual;
  }
}
