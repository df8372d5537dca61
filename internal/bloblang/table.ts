/**
 * The form in which functions and methods are defined. A definition is the one source of its argument checks, its lint
 * messages, its entry in the reference and the tests of its examples.
 *
 * To fail, return a `Failure`, or throw one or any `Error`. Returning is much cheaper. Never change a value that was
 * passed in. Load packages with `lazyPackage`, since every family is imported at start-up.
 */
import type { Batch } from '../message/message.ts';
import type { Value } from '../message/value.ts';
import { Failure } from './failure.ts';
import { kind, type Kind } from './kinds.ts';
import type { Environment } from './types.ts';
import { typeName, type Result } from './values.ts';

export type Outcome = Result | Failure;

/** An argument that the method runs itself, on values of its choosing: `item -> item.id`, or `this.id`. */
export type Query = (value: Result) => Outcome;

export interface Parameter<T = unknown> {
  readonly name: string;
  readonly about: string;
  readonly kind: Kind<T> | 'query';
  readonly required: boolean;
  /** Used when the argument is left out. */
  readonly fallback?: Value;
}

/** Unlike a target, an argument is never a timestamp read as text. */
const stringArgument: Kind<string> = {
  ...kind.string,
  read(value) {
    const text = kind.stringOrBytes.read(value);
    if (!(text instanceof Failure)) return text.toString();
    return new Failure(`wrong argument type, expected string, got ${typeName(value)}`);
  },
};

/** Makes parameters of one kind. One with a `fallback` may be left out. */
export function parameterOf<T>(of: Kind<T>): (name: string, about: string, fallback?: Value) => Parameter<T> {
  return (name, about, fallback) => ({ name, about, kind: of, required: fallback === undefined, fallback });
}

export const param = {
  string: parameterOf(stringArgument),
  /** A string or bytes, as bytes: for keys and the like, which need not be UTF-8. */
  bytes: parameterOf<Buffer>({
    name: 'string',
    read: (value) => (value instanceof Uint8Array ? kind.bytes.read(value) : asBytes(stringArgument.read(value))),
  }),
  integer: parameterOf(kind.integer),
  float: parameterOf(kind.float),
  numeric: parameterOf(kind.numeric),
  bool: parameterOf(kind.bool),
  array: parameterOf(kind.array),
  object: parameterOf(kind.object),
  any: parameterOf(kind.any),
  query: (name: string, about: string): Parameter<Query> => ({ name, about, kind: 'query', required: true }),
};

function asBytes(text: string | Failure): Buffer | Failure {
  return text instanceof Failure ? text : Buffer.from(text);
}

/** A parameter that is undefined when left out. */
export function optional<T>(parameter: Parameter<T>): Parameter<T | undefined> {
  return { ...parameter, required: false };
}

/** A mapping, a payload, and the payload that comes of it. Without the last, it only has to succeed. */
export type Example = readonly [mapping: string, input?: string, output?: string];

interface Entry<Parameters> {
  readonly name: string;
  /** Older spellings, which behave the same. */
  readonly deprecatedNames?: readonly string[];
  /** What to write instead, if this name itself is deprecated. */
  readonly replacedBy?: string;
  /** A sentence or two of Markdown. */
  readonly summary: string;
  readonly params?: Parameters;
  /** Its one parameter, an array, collects any number of unnamed arguments. */
  readonly variadic?: boolean;
  /**
   * Left out, the result depends on the target, the arguments and the message alone. `varies`: it also depends on the
   * clock, chance or the host. `shared`: it depends on earlier calls or other messages, so one thread must see them all.
   */
  readonly impure?: 'varies' | 'shared';
  readonly examples: readonly Example[];
}

type Arguments<P extends readonly Parameter[]> = { [I in keyof P]: P[I] extends Parameter<infer T> ? T : never };

/**
 * One of two forms. `run` takes everything at each call. `prepare` does the work that depends on the arguments alone, such
 * as compiling a pattern: once if they are literals, when what it throws is a lint error, and otherwise as they change.
 */
type Body<Subject, A extends readonly unknown[]> =
  | { readonly run: (subject: Subject, ...args: A) => Outcome; readonly prepare?: undefined }
  | { readonly prepare: (...args: A) => (subject: Subject) => Outcome; readonly run?: undefined };

export type MethodDefinition<T = unknown, P extends readonly Parameter[] = readonly Parameter[]> = Entry<P> &
  Body<T, Arguments<P>> & {
    readonly target: Kind<T>;
    /** Its failures do not name the target ("field `this.a`: …"). Bento words some families one way and some the other. */
    readonly bareErrors?: boolean;
  };

/** Where a function is called. */
export interface Scope {
  readonly batch: Batch;
  readonly index: number;
  readonly environment: Environment;
}

export type FunctionDefinition<P extends readonly Parameter[] = readonly Parameter[]> = Entry<P> &
  Body<Scope, Arguments<P>>;

export function defineMethod<T, const P extends readonly Parameter[] = []>(
  definition: MethodDefinition<T, P>,
): MethodDefinition {
  return definition as unknown as MethodDefinition;
}

export function defineFunction<const P extends readonly Parameter[] = []>(
  definition: FunctionDefinition<P>,
): FunctionDefinition {
  return definition as unknown as FunctionDefinition;
}

/** One file's definitions. Families with the same title share a section of the reference. */
export interface Family<Definition> {
  readonly title: string;
  readonly entries: readonly Definition[];
}

export type MethodFamily = Family<MethodDefinition>;
export type FunctionFamily = Family<FunctionDefinition>;
