/** A compiled query pushes each of its results to a callback, so one that gives many needs no list and no iterator. */
import { Refusal } from '../../core/base/errors.ts';
import { jsonText } from '../../core/message/json-write.ts';
import type { Value } from '../../core/message/value.ts';

export type Filter = (input: Value, trail: Trail | undefined, frame: Frame, emit: Emit) => void;

/** `trail` is given only inside `path(…)`, and only for a value that is a part of the input. */
export type Emit = (value: Value, trail?: Trail) => void;

/** The way from the input to a part of it, last key first. Null for the input itself. */
export type Trail = { readonly key: Value; readonly before: Trail } | null;

/** The variables, parameters and labels in scope, innermost first. */
export type Frame = { readonly bound: unknown; readonly outer: Frame } | undefined;

/** Makes the filter of a call from those of its arguments. */
export type Builtin = (...args: Filter[]) => Filter;

/** By name and number of arguments, as in `limit/2`. */
export type Builtins = Readonly<Record<string, Builtin>>;

/** What `error` throws. */
export class Raised extends Refusal {
  constructor(readonly value: Value) {
    super(`error: ${typeof value === 'string' ? value : jsonText(value)}`);
  }
}

export function extend(trail: Trail | undefined, key: Value): Trail | undefined {
  return trail === undefined ? undefined : { key, before: trail };
}

/** No array may be longer, so that a number in a message cannot ask for all memory. */
export const MOST_ITEMS = 2 ** 25;

export function tooMany(): Refusal {
  return new Refusal(`an array would have more than ${MOST_ITEMS} items`);
}

export function collect(filter: Filter, input: Value, frame: Frame): Value[] {
  const results: Value[] = [];
  filter(input, undefined, frame, (value) => {
    if (results.push(value) > MOST_ITEMS) throw tooMany();
  });
  return results;
}

/** Runs `work`, which may end itself early by throwing the object that it is given. */
export function stoppable(work: (stop: object) => void): void {
  const stop = {};
  try {
    work(stop);
  } catch (thrown) {
    if (thrown !== stop) throw thrown;
  }
}

/** A built-in that is a plain function of its input and of the values of its arguments. */
export function plain(compute: (input: Value, ...args: Value[]) => Value): Builtin {
  return (first?: Filter, second?: Filter, third?: Filter) => {
    if (first === undefined) return (input, _, __, emit) => emit(compute(input));
    if (second === undefined)
      return (input, _, frame, emit) => first(input, undefined, frame, (a) => emit(compute(input, a)));
    const pairs = (input: Value, frame: Frame, emit: Emit, c: Value): void =>
      second(input, undefined, frame, (b) => first(input, undefined, frame, (a) => emit(compute(input, a, b, c))));
    if (third === undefined) return (input, _, frame, emit) => pairs(input, frame, emit, null);
    return (input, _, frame, emit) => third(input, undefined, frame, (c) => pairs(input, frame, emit, c));
  };
}

export function plainAll(functions: Readonly<Record<string, (input: Value, ...args: Value[]) => Value>>): Builtins {
  return Object.fromEntries(Object.entries(functions).map(([name, compute]) => [name, plain(compute)]));
}
