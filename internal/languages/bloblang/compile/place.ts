import type { Message } from '../../../core/message/message.ts';
import type { Value } from '../../../core/message/value.ts';
import { Failure } from '../failure.ts';
import type { Expression } from '../syntax.ts';
import type { Code } from './code.ts';
import type { Output } from './output.ts';

/** All that the compiler knows about where a query stands. Each string is a JavaScript expression. */
export interface Place {
  readonly code: Code;
  /** Writes the statements that work out a query, and gives an expression for its value that is free to repeat. */
  readonly compile: (node: Expression, place: Place) => string;
  /**
   * The statement that gives up with this failure. Failing is a jump, so it costs nothing until it happens, and where no
   * one reads the failure it is never made.
   */
  readonly fail: (failure: string) => string;
  /** What `this` has been set to, innermost last. With none, it is the message's document. */
  readonly contexts: readonly string[];
  /** The values that lambdas have named. */
  readonly names: ReadonlyMap<string, string>;
  /** The `Scope` that functions are given. */
  readonly scope: string;
  /** Undefined in an interpolation. */
  readonly output: Output | undefined;
  /** The function of each named map. */
  readonly maps: ReadonlyMap<string, string>;
  /** Gives the `this` of a message, or undefined if it has none. */
  readonly readDocument: (message: Message) => Value | undefined;
  /** Whether calls go through the run's journal. */
  readonly journaled: boolean;
}

export function withContext(place: Place, value: string): Place {
  return { ...place, contexts: [...place.contexts, value] };
}

/** A place whose failures are told as part of `job`. */
export function within(place: Place, job: string): Place {
  return { ...place, fail: (failure) => place.fail(`${failure}.within(${job})`) };
}

/** A place whose failures name `culprit`. */
export function blaming(place: Place, culprit: string): Place {
  return { ...place, fail: (failure) => place.fail(`${failure}.blame(${place.code.value(culprit)})`) };
}

export function failWith(place: Place, problem: string): string {
  return place.fail(place.code.value(new Failure(problem)));
}

// A long mapping is never optimised, and there `instanceof` and `===` are calls, which `typeof` is not.

export function isFailure(code: Code, value: string): string {
  return `(typeof ${value} === 'object' && ${value} instanceof ${code.value(Failure)})`;
}

export function isMarker(code: Code, value: string, marker: symbol): string {
  return `(typeof ${value} === 'symbol' && ${value} === ${code.value(marker)})`;
}

/** Works out `outcome`, which may be a `Failure`, and gives its value. */
export function checked(place: Place, outcome: string): string {
  const result = place.code.variable(outcome);
  place.code.line(`if (${isFailure(place.code, result)}) ${place.fail(result)}`);
  return result;
}

/** Works out `attempt`. If it fails, or `accept` is false of its value, works out `instead`, given the failure. */
export function recovering(
  place: Place,
  attempt: Expression,
  instead: (failure: string) => string,
  { accept, readsFailure }: { accept?: (value: string) => string; readsFailure?: boolean } = {},
): string {
  const { code } = place;
  const result = code.variable();
  const failure = readsFailure ? code.variable() : '';
  code.escapable((done) => {
    code.escapable((giveUp) => {
      const fail = (thrown: string): string => (readsFailure ? `{ ${failure} = ${thrown}; ${giveUp} }` : giveUp);
      code.line(`${result} = ${place.compile(attempt, { ...place, fail })};`);
      code.line(accept ? `if (${accept(result)}) ${done}` : done);
    });
    code.line(`${result} = ${instead(failure)};`);
  });
  return result;
}
