/** The built-ins that decide how often, and on what, their arguments run. */
import { describeError, Refusal } from '../../core/base/errors.ts';
import type { Value, ValueObject } from '../../core/message/value.ts';
import { ARITHMETIC, COMPARISONS } from './arithmetic.ts';
import {
  collect,
  extend,
  plain,
  Raised,
  stoppable,
  type Builtin,
  type Builtins,
  type Emit,
  type Filter,
  type Frame,
  type Trail,
} from './filter.ts';
import { eachPath, Edit, getPath } from './paths.ts';
import { asArray, asFloat, isTrue, itemsOf, keysOf } from './values.ts';

const iterate: Filter = (input, trail, _, emit) => {
  if (trail === undefined) for (const item of itemsOf(input)) emit(item);
  else for (const key of keysOf(input)) emit((input as ValueObject)[key]!, extend(trail, key));
};

/** Runs `work`, and gives its failure. One that comes from `emit` belongs to a later filter, and is thrown. */
export function failureOf(work: (emit: Emit) => void, emit: Emit): Refusal | undefined {
  let emitting = false;
  try {
    work((value, trail) => {
      emitting = true;
      emit(value, trail);
      emitting = false;
    });
    return undefined;
  } catch (thrown) {
    if (emitting || !(thrown instanceof Refusal)) throw thrown;
    return thrown;
  }
}

function logic(decisive: boolean): Builtin {
  return (left, right) => (input, _, frame, emit) =>
    left(input, undefined, frame, (a) =>
      isTrue(a) === decisive ? emit(decisive) : right(input, undefined, frame, (b) => emit(isTrue(b))),
    );
}

function limit(most: number, filter: Filter, input: Value, trail: Trail | undefined, frame: Frame, emit: Emit): void {
  let left = most;
  if (left <= 0) return;
  stoppable((stop) =>
    filter(input, trail, frame, (value, place) => {
      emit(value, place);
      if (--left <= 0) throw stop;
    }),
  );
}

/** Depth first, with a list for a stack, so that a long loop cannot overflow the real one. */
function recurse(step: Filter): Filter {
  return (input, trail, frame, emit) => {
    const waiting: [Value, Trail | undefined][] = [[input, trail]];
    for (let next; (next = waiting.pop()) !== undefined;) {
      emit(...next);
      const children: typeof waiting = [];
      step(...next, frame, (value, place) => children.push([value, place]));
      for (const child of children.reverse()) waiting.push(child);
    }
  };
}

/** `target OP= source`: each value of `source` makes one result. */
function assignment(combine?: (old: Value, value: Value) => Value): Builtin {
  return (target, source) => (input, _, frame, emit) =>
    source(input, undefined, frame, (value) => {
      const edit = new Edit(input);
      eachPath(target, input, frame, (path) => edit.set(path, combine ? combine(edit.get(path), value) : value));
      emit(edit.finish());
    });
}

const operators = Object.entries({ ...ARITHMETIC, ...COMPARISONS }).map(([symbol, operate]): [string, Builtin] => [
  `${symbol}/2`,
  (left, right) => (input, _, frame, emit) =>
    right(input, undefined, frame, (b) => left(input, undefined, frame, (a) => emit(operate(a, b)))),
]);

export const CONTROL: Builtins = {
  ...Object.fromEntries(operators),
  ...Object.fromEntries(Object.entries(ARITHMETIC).map(([symbol, operate]) => [`${symbol}=/2`, assignment(operate)])),
  '=/2': assignment(),
  '//=/2': assignment((old, value) => (isTrue(old) ? old : value)),
  '|=/2': (target, update) => (input, _, frame, emit) => {
    const edit = new Edit(input);
    eachPath(target, input, frame, (path) => {
      const [first] = collect(update, edit.get(path), frame);
      if (first === undefined) edit.delete(path);
      else edit.set(path, first);
    });
    emit(edit.finish());
  },
  ',/2': (left, right) => (input, trail, frame, emit) => {
    left(input, trail, frame, emit);
    right(input, trail, frame, emit);
  },
  '///2': (left, right) => (input, trail, frame, emit) => {
    let found = false;
    left(input, trail, frame, (value, place) => {
      if (!isTrue(value)) return;
      found = true;
      emit(value, place);
    });
    if (!found) right(input, trail, frame, emit);
  },
  'and/2': logic(false),
  'or/2': logic(true),
  '.[]/0': () => iterate,
  '.[]?/0': () => (input, trail, frame, emit) => {
    if (typeof input === 'object' && input !== null) iterate(input, trail, frame, emit);
  },
  '[]/1': (items) => (input, _, frame, emit) => emit(collect(items, input, frame)),
  'if/3': (condition, then, otherwise) => (input, trail, frame, emit) =>
    condition(input, undefined, frame, (holds) => (isTrue(holds) ? then : otherwise)(input, trail, frame, emit)),
  'try/2': (body, handler) => (input, trail, frame, emit) => {
    const failure = failureOf((guarded) => body(input, trail, frame, guarded), emit);
    if (failure) handler(failure instanceof Raised ? failure.value : describeError(failure), undefined, frame, emit);
  },
  'empty/0': () => () => {},
  'error/0': plain((input) => {
    throw new Raised(input);
  }),
  'select/1': (condition) => (input, trail, frame, emit) =>
    condition(input, undefined, frame, (holds) => (isTrue(holds) ? emit(input, trail) : undefined)),
  'map/1': (step) => (input, _, frame, emit) =>
    emit(
      collect((all, __, ___, keep) => itemsOf(all).forEach((item) => step(item, undefined, frame, keep)), input, frame),
    ),
  'recurse/1': recurse,
  'limit/2': (count, filter) => (input, trail, frame, emit) =>
    count(input, undefined, frame, (most) =>
      limit(asFloat(most) < 0 ? Infinity : asFloat(most), filter, input, trail, frame, emit),
    ),
  '_range/0': () => (bounds, _, __, emit) => {
    const [from, to, step] = asArray(bounds).map(asFloat) as [number, number, number];
    for (let at = from; step > 0 ? at < to : step < 0 && at > to; at += step) emit(at);
  },
  'path/1': (filter) => (input, _, frame, emit) => eachPath(filter, input, frame, (path) => emit(path)),
  'getpath/1': (paths) => (input, trail, frame, emit) =>
    paths(input, undefined, frame, (path) => emit(getPath(input, asArray(path)), asArray(path).reduce(extend, trail))),
  'setpath/2': plain((input, path, value) => {
    const edit = new Edit(input);
    edit.set(asArray(path), value);
    return edit.finish();
  }),
  'delpaths/1': plain((input, paths) => {
    const edit = new Edit(input);
    for (const path of asArray(paths)) edit.delete(asArray(path));
    return edit.finish();
  }),
};
