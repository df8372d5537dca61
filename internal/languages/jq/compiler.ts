/** Turns a query's tree into a filter. Names are resolved here, so at run time a variable is a count of frames to go up. */
import { Refusal } from '../../core/base/errors.ts';
import { suggestion } from '../../core/base/nearest.ts';
import { rowBuilder } from '../../core/message/row-builder.ts';
import { setField, type Value } from '../../core/message/value.ts';
import { COLLECTIONS } from './collections.ts';
import { CONTROL, failureOf } from './control.ts';
import { extend, stoppable, type Builtins, type Emit, type Filter, type Frame } from './filter.ts';
import { parseDefinition } from './parser.ts';
import { index } from './paths.ts';
import { PRELUDE } from './prelude.ts';
import type { Definition, Pattern, Query } from './syntax.ts';
import { TEXT } from './text.ts';
import { TIMES } from './times.ts';
import { expected } from './values.ts';

const BUILTINS: Builtins = { ...CONTROL, ...COLLECTIONS, ...TEXT, ...TIMES };

type Node<T extends Query['type']> = Extract<Query, { type: T }>;

/** A name that is in scope, and the number of frames that there are where it was made. */
interface Name {
  readonly depth: number;
  /** A defined function's. Any other name is bound in a frame. */
  readonly code?: { body: Filter };
}

interface Scope {
  readonly names: ReadonlyMap<string, Name>;
  readonly depth: number;
  /** The functions of the prelude that have been compiled. */
  readonly prelude: Map<string, Name>;
}

/** What a function's parameter is bound to. */
interface Closure {
  readonly filter: Filter;
  readonly frame: Frame;
}

/** The filter expects a frame for each of `variables`, the last innermost. */
export function compileQuery(query: Query, variables: readonly string[]): Filter {
  return compile(query, binding({ names: new Map(), depth: 0, prelude: new Map() }, ...variables));
}

function binding(scope: Scope, ...added: string[]): Scope {
  const names = new Map(scope.names);
  added.forEach((name, at) => names.set(name, { depth: scope.depth + at + 1 }));
  return { ...scope, names, depth: scope.depth + added.length };
}

function up(from: Frame, steps: number): Frame {
  let frame = from;
  for (let left = steps; left > 0; left--) frame = frame!.outer;
  return frame;
}

function stepsTo(name: string, scope: Scope): number {
  const found = scope.names.get(name);
  if (found === undefined) throw new Refusal(`${name} is not defined${suggestion(name, scope.names.keys())}`);
  return scope.depth - found.depth;
}

function compile(query: Query, scope: Scope): Filter {
  switch (query.type) {
    case 'identity':
      return (input, trail, _, emit) => emit(input, trail);
    case 'literal':
      return (_, __, ___, emit) => emit(query.value);
    case 'variable': {
      const steps = stepsTo(query.name, scope);
      return (_, __, frame, emit) => emit(up(frame, steps)!.bound as Value);
    }
    case 'pipe': {
      const [left, right] = [compile(query.left, scope), compile(query.right, scope)];
      return (input, trail, frame, emit) =>
        left(input, trail, frame, (value, place) => right(value, place, frame, emit));
    }
    case 'label': {
      const body = compile(query.body, binding(scope, `label ${query.name}`));
      return (input, trail, frame, emit) =>
        stoppable((stop) => body(input, trail, { bound: stop, outer: frame }, emit));
    }
    case 'break': {
      const steps = stepsTo(`label ${query.name}`, scope);
      return (_, __, frame) => {
        throw up(frame, steps)!.bound;
      };
    }
    case 'define':
      return compile(query.rest, define(query.definition, scope));
    case 'call':
      return compileCall(query, scope);
    case 'index':
      return compileIndex(query, scope);
    case 'object':
      return compileObject(query, scope);
    case 'bind':
      return compileBind(query, scope);
    default:
      return compileFold(query, scope);
  }
}

/** The scope with the function in it. */
function define({ name, parameters, body }: Definition, scope: Scope): Scope {
  const code = {} as { body: Filter };
  const defined = {
    ...scope,
    names: new Map(scope.names).set(`${name}/${parameters.length}`, { depth: scope.depth, code }),
  };
  code.body = compile(body, binding(defined, ...parameters.map((parameter) => `${parameter}/0`)));
  return defined;
}

function fromPrelude(signature: string, { prelude }: Scope): Name | undefined {
  const source = PRELUDE.get(signature);
  if (source !== undefined && !prelude.has(signature)) {
    prelude.set(
      signature,
      define(parseDefinition(source), { names: new Map(), depth: 0, prelude }).names.get(signature)!,
    );
  }
  return prelude.get(signature);
}

function compileCall({ name, args }: Node<'call'>, scope: Scope): Filter {
  const signature = `${name}/${args.length}`;
  const filters = args.map((arg) => compile(arg, scope));
  const found = scope.names.get(signature) ?? fromPrelude(signature, scope);
  if (found === undefined) {
    if (Object.hasOwn(BUILTINS, signature)) return BUILTINS[signature]!(...filters);
    throw new Refusal(
      `function not defined: ${signature}${suggestion(signature, [...Object.keys(BUILTINS), ...PRELUDE.keys()])}`,
    );
  }
  const { code } = found;
  const steps = scope.depth - found.depth;
  if (code === undefined) {
    return (input, trail, frame, emit) => {
      const closure = up(frame, steps)!.bound as Closure;
      closure.filter(input, trail, closure.frame, emit);
    };
  }
  return (input, trail, frame, emit) => {
    let inner = up(frame, steps);
    for (const filter of filters) inner = { bound: { filter, frame } satisfies Closure, outer: inner };
    code.body(input, trail, inner, emit);
  };
}

function compileIndex(query: Node<'index'>, scope: Scope): Filter {
  const target = compile(query.target, scope);
  const step: (within: Value, key: Value, trail: Parameters<Emit>[1], emit: Emit) => void = query.optional
    ? (within, key, trail, emit) => void failureOf((guarded) => guarded(index(within, key), extend(trail, key)), emit)
    : (within, key, trail, emit) => emit(index(within, key), extend(trail, key));
  if (query.key.type === 'literal') {
    const key = query.key.value;
    if (query.target.type === 'identity') return (input, trail, _, emit) => step(input, key, trail, emit);
    return (input, trail, frame, emit) =>
      target(input, trail, frame, (within, place) => step(within, key, place, emit));
  }
  const keys = compile(query.key, scope);
  return (input, trail, frame, emit) =>
    keys(input, undefined, frame, (key) =>
      target(input, trail, frame, (within, place) => step(within, key, place, emit)),
    );
}

/** Gives an object for each combination of its keys' and values' results. */
function compileObject({ entries }: Node<'object'>, scope: Scope): Filter {
  const names = entries.map(([key]) => (key.type === 'literal' ? key.value : null));
  const isFixed = names.every((name) => typeof name === 'string');
  const filters = (isFixed ? entries.map(([, value]) => value) : entries.flat()).map((part) => compile(part, scope));
  const build = isFixed ? rowBuilder(names) : fromPairs;
  return (input, _, frame, emit) => {
    const cells: Value[] = [];
    const fill = (at: number): void =>
      at === filters.length
        ? emit(build(cells, 0))
        : filters[at]!(input, undefined, frame, (value) => {
            cells[at] = value;
            fill(at + 1);
          });
    fill(0);
  };
}

function fromPairs(cells: readonly Value[]): Value {
  const fields: Record<string, Value> = {};
  for (let at = 0; at < cells.length; at += 2) {
    const key = cells[at]!;
    setField(fields, typeof key === 'string' ? key : expected('a string for object key', key), cells[at + 1]!);
  }
  return fields;
}

/** Takes a value apart, and calls `next` with a frame for each of the pattern's names. */
type Binder = (value: Value, frame: Frame, next: (frame: Frame) => void) => void;

function namesIn({ name, parts }: Pattern): string[] {
  return [...(name === undefined ? [] : [name]), ...parts.flatMap(([, part]) => namesIn(part))];
}

function compilePattern({ name, parts }: Pattern, outer: Scope): Binder {
  let binder: Binder = (value, frame, next) => next(name === undefined ? frame : { bound: value, outer: frame });
  let scope = name === undefined ? outer : binding(outer, name);
  for (const [key, part] of parts) {
    const [before, keys, inner] = [binder, compile(key, scope), compilePattern(part, scope)];
    binder = (value, frame, next) =>
      before(value, frame, (bound) =>
        keys(value, undefined, bound, (place) => inner(index(value, place), bound, next)),
      );
    scope = binding(scope, ...namesIn(part));
  }
  return binder;
}

function compileBind({ source, patterns, body }: Node<'bind'>, outer: Scope): Filter {
  const values = compile(source, outer);
  // Among alternatives, a name that the pattern in use lacks is null.
  const unset = patterns.length > 1 ? patterns.flatMap(namesIn) : [];
  const scope = binding(outer, ...unset);
  const choices = patterns.map(
    (pattern) => [compilePattern(pattern, scope), compile(body, binding(scope, ...namesIn(pattern)))] as const,
  );
  return (input, trail, frame, emit) => {
    const start = unset.reduce((made: Frame): Frame => ({ bound: null, outer: made }), frame);
    values(input, undefined, frame, (value) => {
      choices.some(([bind, run], at) => {
        const attempt = (to: Emit): void => bind(value, start, (bound) => run(input, trail, bound, to));
        return at === choices.length - 1 ? attempt(emit) : failureOf(attempt, emit) === undefined;
      });
    });
  };
}

function compileFold(query: Node<'fold'>, scope: Scope): Filter {
  const inner = binding(scope, ...namesIn(query.pattern));
  const [items, start, bind] = [
    compile(query.source, scope),
    compile(query.start, scope),
    compilePattern(query.pattern, scope),
  ];
  const [update, extract] = [compile(query.update, inner), query.extract && compile(query.extract, inner)];
  return (input, trail, frame, emit) =>
    start(input, trail, frame, (first, firstPlace) => {
      let [state, place] = [first, firstPlace];
      const advance = (bound: Frame): void =>
        update(state, place, bound, (value, newPlace) => {
          state = value;
          place = newPlace;
          extract?.(value, newPlace, bound, emit);
        });
      items(input, undefined, frame, (item) => bind(item, frame, advance));
      if (extract === undefined) emit(state, place);
    });
}
