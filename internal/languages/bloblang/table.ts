/**
 * The form in which functions and methods are defined. A definition is the one source of its argument checks, its lint
 * messages, its entry in the reference and the tests of its examples.
 *
 * To fail, return a `Failure`, or throw one or any `Error`. Returning is much cheaper. Never change a value that was
 * passed in. Load packages with `lazyPackage`, since every family is imported at start-up.
 */
import type { Batch, Message, Metadata } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { Timestamp } from '../../core/time/timestamp.ts';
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
  /** For a query: its failures name it, rather than the method's target. */
  readonly blamed?: boolean;
}

/** The same kind, refused in the words that Bento has for an argument. */
function argument<T>(of: Kind<T>): Kind<T> {
  return {
    ...of,
    read(value) {
      const read = value instanceof Timestamp ? undefined : of.read(value);
      if (read !== undefined && !(read instanceof Failure)) return read;
      return new Failure(`wrong argument type, expected ${of.name}, got ${typeName(value)}`);
    },
  };
}

/** Makes parameters of one kind. One with a `fallback` may be left out. */
export function parameterOf<T>(of: Kind<T>): (name: string, about: string, fallback?: Value) => Parameter<T> {
  return (name, about, fallback) => ({ name, about, kind: of, required: fallback === undefined, fallback });
}

export const param = {
  string: parameterOf(argument(kind.string)),
  /** A string or bytes, as bytes: for keys and the like, which need not be UTF-8. */
  bytes: parameterOf(argument({ ...kind.bytes, name: 'string' })),
  integer: parameterOf(kind.integer),
  int64: parameterOf(kind.int64),
  float: parameterOf(kind.float),
  numeric: parameterOf(kind.numeric),
  bool: parameterOf(kind.bool),
  array: parameterOf(argument(kind.array)),
  object: parameterOf(argument(kind.object)),
  any: parameterOf(kind.any),
  result: parameterOf(kind.result),
  query: (name: string, about: string): Parameter<Query> => ({ name, about, kind: 'query', required: true }),
};

/** Lists the choices for a parameter, in its description. */
export function oneOf(choices: Iterable<string>): string {
  return `One of ${Array.from(choices, (choice) => `\`${choice}\``).join(', ')}.`;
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
  /** It reaches the host or the config's shared state, so a mapping that came in a message may not call it. */
  readonly external?: boolean;
  /** Its result may be NaN or infinite, so the mapping checks that none is left in the document. */
  readonly unbounded?: boolean;
  readonly examples: readonly Example[];
}

type Arguments<P extends readonly Parameter[]> = { [I in keyof P]: P[I] extends Parameter<infer T> ? T : never };

/** Where a call is written. */
export interface Site {
  /** That of the file which holds the mapping. */
  readonly folder: string;
  readonly environment: Environment;
}

/** A definition has exactly one of these. */
interface Body<Subject, A extends readonly unknown[]> {
  /** Takes everything at each call. */
  readonly run?: (subject: Subject, ...args: A) => Outcome;
  /**
   * Does the work that depends on the arguments alone, such as compiling a pattern: once if they are literals, when what
   * it throws is a lint error, and otherwise as they change.
   */
  readonly prepare?: (this: Site, ...args: A) => (subject: Subject) => Outcome;
  /** Makes a `run` for each place where it is called, which may keep state. */
  readonly create?: () => (subject: Subject, ...args: A) => Outcome;
  /** It steers evaluation, so the parser or compiler knows it by name. */
  readonly builtIn?: true;
}

export type MethodDefinition<T = unknown, P extends readonly Parameter[] = readonly Parameter[]> = Entry<P> &
  Body<T, Arguments<P>> & {
    readonly target: Kind<T>;
    /** Its failures do not name the target ("field `this.a`: …"). Bento words some families one way and some the other. */
    readonly bareErrors?: boolean | 'but for the target';
    /** If it is given an argument, a target that fails reaches it as null. */
    readonly rescues?: boolean;
  };

/** Where a function is called. */
export interface Scope {
  readonly batch: Batch;
  readonly index: number;
  /** The one at `index`; in a mutation, with the changes made so far. */
  readonly message: Message;
  /** As the mapping has left it so far. It may still change, so copy it to keep it. */
  readonly metadata: Metadata;
  readonly environment: Environment;
}

export type FunctionDefinition<P extends readonly Parameter[] = readonly Parameter[]> = Entry<P> &
  Body<Scope, Arguments<P>> & {
    /** The part of `message` that it reads. */
    readonly reads?: 'payload' | 'metadata' | 'flag';
    /** With these literal arguments it always gives the same value, which is then worked out once. */
    readonly constant?: (...args: Arguments<P>) => boolean;
    /** It may have to wait; see journal.ts. */
    readonly waits?: boolean;
  };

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
