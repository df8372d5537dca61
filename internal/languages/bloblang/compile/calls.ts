import { asFailure, Failure } from '../failure.ts';
import { kind as kinds, type Kind } from '../kinds.ts';
import { remembering } from '../parse/calls.ts';
import { describe, type Argument, type Expression, type FunctionCall, type MethodCall } from '../syntax.ts';
import type { Parameter } from '../table.ts';
import { blaming, checked, failWith, isFailure, recovering, withContext, within, type Place } from './place.ts';
import { dynamicMapping } from './program.ts';
import { viewFrom } from './runtime.ts';

type Call = FunctionCall | MethodCall;

export function compileCall(call: Call, place: Place): string {
  if (call.callee === undefined) return builtIn(call, place);
  if (!call.constant) return invoke(call, call.callee, place);
  const { code } = place;
  const kept = code.lastingVariable();
  code.block(`if (${kept} === undefined)`, () => code.line(`${kept} = ${invoke(call, call.callee!, place)};`));
  return kept;
}

/** Gives `value` as `kind` takes it. */
export function convert(kind: Kind<unknown>, value: string, place: Place): string {
  const { code } = place;
  if (kind === kinds.result) return value;
  if (kind === kinds.any) return code.variable(`typeof ${value} === 'symbol' ? null : ${value}`);
  if (kind.primitive === undefined) return checked(place, code.call(kind.read, value));
  const result = code.variable(value);
  code.block(`if (typeof ${result} !== '${kind.primitive}')`, () => {
    code.line(`${result} = ${checked(place, code.call(kind.read, result))};`);
  });
  return result;
}

export function noteUnbounded(value: string, { code }: Place): void {
  code.line(`if (typeof ${value} === 'number' && !${code.call(Number.isFinite, value)}) frame.notes.unbounded = true;`);
}

/** As `checked`, for code that may also throw. */
function guarded(place: Place, outcome: string): string {
  const { code } = place;
  const result = code.variable();
  code.line(`try { ${result} = ${outcome}; } catch (thrown) { ${result} = ${code.call(asFailure, 'thrown')}; }`);
  code.line(`if (${isFailure(code, result)}) ${place.fail(result)}`);
  return result;
}

/** As in Bento, the arguments are worked out before the target. */
function invoke(call: Call, callee: NonNullable<Call['callee']>, place: Place): string {
  const { code } = place;
  const { definition } = call;
  const args = callee.takes === 'nothing' ? [] : compileArguments(call, place);
  const run =
    callee.takes === 'preparing' ? guarded(place, code.call(callee.prepare, ...args)) : code.value(callee.run);
  const subject = call.type === 'method' ? targetOf(call, place) : scopeOf(call, place);
  const blamed = call.type === 'method' && !call.definition.bareErrors ? blaming(place, describe(call.target)) : place;
  const direct = `${run}(${[subject, ...(callee.takes === 'arguments' ? args : [])].join(', ')})`;
  const once = place.journaled && definition.impure && !call.constant;
  const result = guarded(blamed, once ? `frame.journal ? frame.journal.once(() => ${direct}) : ${direct}` : direct);
  if (definition.unbounded) noteUnbounded(result, place);
  return result;
}

function targetOf({ definition, target, args: [first] }: MethodCall, place: Place): string {
  const rescued = definition.rescues && (first?.type !== 'fixed' || first.value !== undefined);
  const value = rescued ? recovering(place, target, () => 'null') : place.compile(target, place);
  return convert(definition.target, value, definition.bareErrors === true ? place : blaming(place, describe(target)));
}

function scopeOf({ definition }: FunctionCall, place: Place): string {
  if (definition.reads && definition.reads !== 'flag') place.output?.showEdits(definition.reads);
  return place.scope;
}

function compileArguments(call: Call, place: Place): string[] {
  const { params = [], variadic } = call.definition;
  const one = (argument: Argument, { name, kind, blamed }: Pick<Parameter, 'name' | 'kind' | 'blamed'>): string => {
    if (argument.type === 'fixed') return place.code.value(argument.value);
    if (kind === 'query') return query(argument, blamed, call.type === 'method', place);
    const inside = within(
      place,
      place.code.value(`${call.type} '${call.name}': failed to extract input arg '${name}'`),
    );
    return convert(kind, place.compile(argument, inside), inside);
  };
  if (!variadic) return call.args.map((argument, index) => one(argument, params[index]!));
  const items = call.args.map((argument, index) => one(argument, { name: String(index), kind: kinds.any }));
  return [`[${items.join(', ')}]`];
}

/** A `Query`. That of a method sets `this` to the value it is given. */
function query(node: Expression, blamed: boolean | undefined, setsContext: boolean, place: Place): string {
  const { code } = place;
  const [name, value] = [code.name('q'), code.name('t')];
  let inside: Place = { ...place, fail: (failure) => `return ${failure};` };
  if (setsContext) inside = withContext(inside, value);
  if (blamed) inside = blaming(inside, describe(node));
  code.block(`const ${name} = (${value}) =>`, () => code.line(`return ${place.compile(node, inside)};`), ';');
  return name;
}

function builtIn(call: Call, place: Place): string {
  if (call.type === 'function') return variableNamed(compileArguments(call, place)[0]!, place);
  const { code, compile } = place;
  const { target } = call;
  const fallback = call.args[0] as Expression;
  switch (call.name) {
    case 'or':
      return compile({ type: 'coalesce', operator: '|', left: target, right: fallback }, place);
    case 'catch': {
      const instead = (failure: string): string => compile(fallback, withContext(place, `${failure}.message`));
      return recovering(place, target, instead, { readsFailure: fallback.type !== 'literal' });
    }
    case 'from':
      return compile(target, seenFrom(compileArguments(call, place)[0]!, place));
    case 'from_all': {
      const [results, index] = [code.variable('[]'), code.name('t')];
      code.block(`for (let ${index} = 0; ${index} < frame.batch.length; ${index}++)`, () => {
        code.line(`${results}.push(${convert(kinds.any, compile(target, seenFrom(index, place)), place)});`);
      });
      return results;
    }
    case 'bloblang': {
      const [source] = compileArguments(call, place);
      const run = guarded(place, code.call(remembering(dynamicMapping), source!, 'frame.environment'));
      return checked(place, `${run}(frame, ${compile(target, place)}, depth + 1)`);
    }
    default:
      return applyMap(call, place);
  }
}

function seenFrom(index: string, place: Place): Place {
  return { ...place, scope: place.code.variable(place.code.call(viewFrom, place.scope, index)) };
}

/** An expression for the entry of `choices` that `name` has at run time, or undefined. */
function chosen(name: string, choices: ReadonlyMap<string, string>, { code }: Place): string {
  return code.variable(
    [...choices].map(([key, choice]) => `${name} === ${code.value(key)} ? ${choice} : `).join('') + 'undefined',
  );
}

function missing(before: string, name: string, after: string): Failure {
  return new Failure(before + name + after);
}

function variableNamed(name: string, place: Place): string {
  const { code } = place;
  const value = chosen(name, place.output?.variables ?? new Map(), place);
  code.line(`if (${value} === undefined) ${place.fail(code.call(missing, `"variable '"`, name, `"' undefined"`))}`);
  return value;
}

function applyMap(call: MethodCall, place: Place): string {
  const { code } = place;
  const [name] = compileArguments(call, place);
  const target = place.compile(call.target, place);
  if (place.output === undefined) code.line(failWith(place, 'no maps were found'));
  const map = chosen(name!, place.maps, place);
  code.line(`if (${map} === undefined) ${place.fail(code.call(missing, '"map "', name!, '" was not found"'))}`);
  place.output?.showEdits('payload');
  return checked(place, `${map}(${place.scope}, ${target}, depth + 1)`);
}
