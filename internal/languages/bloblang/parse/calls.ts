/** Finds the definition that a call names, and checks its arguments. A mistake is thrown as a `Failure`. */
import { suggestion } from '../../../core/base/nearest.ts';
import { Failure } from '../failure.ts';
import { functionFamilies } from '../functions/index.ts';
import { methodFamilies } from '../methods/index.ts';
import { parsePath } from '../paths.ts';
import { isConstant, type Argument, type Callable, type Expression, type FunctionCall } from '../syntax.ts';
import type { Family, FunctionDefinition, MethodDefinition, Parameter, Site } from '../table.ts';
import type { Environment } from '../types.ts';
import { DELETED, NOTHING } from '../values.ts';
import { getNode, literal } from './nodes.ts';

type Definition = FunctionDefinition | MethodDefinition;

export interface WrittenArgument {
  readonly name: string | undefined;
  readonly value: Expression;
}

/** What the calls of one mapping share. */
export interface Origin extends Site {
  /** Collects every definition that is called. */
  readonly used: Set<Definition>;
  readonly metadataKeys: Set<string>;
  /** The text came from a message, so it may reach neither the host nor the message. */
  readonly sandboxed: boolean;
  /** Set if the text reads `root` or assigns inside it. If not, a mutation need not parse the payload. */
  readonly touches: { root: boolean };
}

export function newOrigin(environment: Environment, sandboxed: boolean = false): Origin {
  return {
    environment,
    folder: environment.folder,
    used: new Set(),
    metadataKeys: new Set(),
    sandboxed,
    touches: { root: false },
  };
}

export function isStateless({ used }: Origin): boolean {
  return [...used].every(({ impure }) => impure !== 'shared');
}

export function readsFlag({ used }: Origin): boolean {
  return [...used].some((definition) => 'reads' in definition && definition.reads === 'flag');
}

const LEFT_OUT = /^(geoip_\w+|parse_parquet|tracing_\w+)$/;

function spellings({ name, deprecatedNames = [] }: Definition): readonly string[] {
  return [name, ...deprecatedNames];
}

function lookUp<D extends Definition>(
  what: 'function' | 'method',
  name: string,
  families: readonly Family<D>[],
  extra: ReadonlyMap<string, D>,
  origin: Origin,
): D {
  const definitions = [...extra.values(), ...families.flatMap(({ entries }) => entries)];
  const definition = definitions.find((candidate) => spellings(candidate).includes(name));
  if (definition === undefined) {
    if (LEFT_OUT.test(name)) throw new Failure(`Bento's ${what} '${name}' is not supported`);
    const names = definitions.map((candidate) => candidate.name);
    throw new Failure(`unrecognised ${what} '${name}'${suggestion(name, names)}`);
  }
  if (origin.sandboxed && (definition.external || 'reads' in definition)) {
    throw new Failure(`the ${what} '${name}' is not available in a dynamic mapping`);
  }
  origin.used.add(definition);
  return definition;
}

export function functionNode(name: string, written: readonly WrittenArgument[], origin: Origin): Expression {
  const definition = lookUp('function', name, functionFamilies, origin.environment.functions, origin);
  const args = bind(definition, written);
  const values = fixedValues(definition, args);
  if (definition.reads === 'metadata' && typeof values?.[0] === 'string') origin.metadataKeys.add(values[0]);
  if (definition.builtIn) {
    if (name === 'deleted') return literal(DELETED, 'delete');
    if (name === 'nothing') return literal(NOTHING, 'nothing');
    if (name === 'var' && values) return { type: 'variable', name: values[0] as string };
  }
  const constant = values !== undefined && definition.constant?.(...values) === true;
  return { type: 'function', name, definition, args, callee: calleeOf(definition, values, origin), constant };
}

export function methodNode(
  target: Expression,
  name: string,
  written: readonly WrittenArgument[],
  origin: Origin,
): Expression {
  const definition = lookUp('method', name, methodFamilies, origin.environment.methods, origin);
  const args = bind(definition, written);
  const values = fixedValues(definition, args);
  if (name === 'get' && values) return getNode(target, parsePath(values[0] as string));
  if (name === 'not') return { type: 'not', operand: target };
  if (name === 'map') return { type: 'scoped', target, body: args[0] as Expression };
  const { impure, builtIn, unbounded } = definition;
  const constant = !impure && !builtIn && !unbounded && isConstant(target) && args.every(isConstant);
  return { type: 'method', target, name, definition, args, callee: calleeOf(definition, values, origin), constant };
}

function bind({ params = [], variadic }: Definition, written: readonly WrittenArgument[]): readonly Argument[] {
  const named = written.filter(({ name }) => name !== undefined);
  if (variadic) {
    if (named.length > 0) throw new Failure('named arguments are not supported');
    return written.map(({ value }) => value);
  }
  if (named.length > 0 && named.length < written.length) throw new Failure('cannot mix named and nameless arguments');
  const names = params.map(({ name }) => name);
  for (const [index, { name }] of named.entries()) {
    if (!names.includes(name!))
      throw new Failure(`unknown parameter ${name}${suggestion(name!, names) || choices(names)}`);
    if (named.findIndex((other) => other.name === name) < index) throw new Failure(`duplicate named arg: ${name}`);
  }
  if (written.length > params.length) {
    throw new Failure(`wrong number of arguments, expected ${params.length}, got ${written.length}`);
  }
  return params.map((parameter, index) => {
    const given = named.length > 0 ? named.find(({ name }) => name === parameter.name) : written[index];
    return bindOne(parameter, given?.value);
  });
}

function choices(names: readonly string[]): string {
  return names.length === 0 ? '' : `; expected ${names.join(', ')}`;
}

function bindOne({ name, kind, required, fallback }: Parameter, given: Expression | undefined): Argument {
  const node = given ?? (fallback === undefined ? undefined : literal(fallback));
  if (node === undefined) {
    if (required) throw new Failure(`missing parameter: ${name}`);
    return { type: 'fixed', value: undefined };
  }
  if (kind === 'query' || node.type !== 'literal') return node;
  const value = kind.read(node.value);
  if (value instanceof Failure) throw value.within(`field ${name}`);
  return { type: 'fixed', value };
}

/** The arguments as the definition takes them, if all are known now. */
function fixedValues({ variadic }: Definition, args: readonly Argument[]): unknown[] | undefined {
  if (!variadic) return args.every((arg) => arg.type === 'fixed') ? args.map(({ value }) => value) : undefined;
  if (!args.every((arg) => arg.type === 'literal')) return undefined;
  return [args.map(({ value }) => (typeof value === 'symbol' ? null : value))];
}

function calleeOf(definition: Definition, values: unknown[] | undefined, site: Site): FunctionCall['callee'] {
  const run = (definition.run ?? definition.create?.()) as Callable | undefined;
  if (run !== undefined) return { takes: 'arguments', run };
  const prepare = definition.prepare?.bind(site) as ((...args: unknown[]) => Callable) | undefined;
  if (prepare === undefined) return undefined;
  if (values !== undefined) return { takes: 'nothing', run: prepare(...values) };
  return { takes: 'preparing', prepare: definition.impure ? prepare : remembering(prepare) };
}

const REMEMBERED = 128;

/** Arguments that come from messages, such as a pattern, mostly take a few values. */
export function remembering<A extends unknown[], T>(prepare: (...args: A) => T): (...args: A) => T {
  const known = new Map<unknown, { readonly args: readonly unknown[]; readonly prepared: T }>();
  return (...args) => {
    if (typeof args[0] !== 'string') return prepare(...args);
    const last = known.get(args[0]);
    if (last?.args.every((arg, index) => arg === args[index])) return last.prepared;
    const prepared = prepare(...args);
    if (known.size >= REMEMBERED) known.clear();
    known.set(args[0], { args, prepared });
    return prepared;
  };
}
