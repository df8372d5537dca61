/** Turns a parsed mapping or query into one JavaScript function. */
import { MAX_RECURSION } from '../limits.ts';
import { newOrigin } from '../parse/calls.ts';
import { parseProgram } from '../parse/statements.ts';
import type { Expression, Program, Statement } from '../syntax.ts';
import type { Outcome } from '../table.ts';
import type { Environment } from '../types.ts';
import { NOTHING, type Result } from '../values.ts';
import { Code } from './code.ts';
import { compile, condition } from './expressions.ts';
import { Output } from './output.ts';
import { isMarker, type Place } from './place.ts';
import { aborted, documentOf, newFrame, tooManyMaps, type Frame } from './runtime.ts';

/** Gives what `root` comes to, and leaves the metadata in the frame. */
export type Run = (frame: Frame, root: Result) => Outcome;

type MapFunction = (frame: Frame, value: Result, depth: number) => Outcome;

export interface Options extends Pick<Place, 'journaled' | 'readDocument'> {
  /** As in the `mutation` processor, `this` and the message's functions see each change. */
  readonly mutates: boolean;
}

const DOCUMENT = 'let document, unreadable = false;';

function startingPlace(code: Code): Place {
  const fail = (failure: string): string => `return ${failure};`;
  const empty = new Map<string, string>();
  return {
    code,
    compile,
    fail,
    contexts: [],
    names: empty,
    scope: 'frame',
    output: undefined,
    maps: empty,
    journaled: false,
    readDocument: documentOf,
  };
}

export function compileProgram({ statements, maps }: Program, { mutates, ...options }: Options): Run {
  const code = new Code();
  const place = withMaps({ ...startingPlace(code), ...options }, maps);
  code.block('function run(frame, root)', () => {
    code.line(`${DOCUMENT} const depth = 0; let line = 1;`);
    const output = new Output(code, statements, mutates);
    const fail = (failure: string): string => `return ${failure}.leavingMapping(line);`;
    code.block('try', () => {
      for (const statement of statements) {
        code.line(`line = ${statement.line};`);
        compileStatement(statement, { ...place, output, fail }, output);
      }
      output.dropBlanks();
    });
    code.line(`catch (thrown) { ${fail(code.call(aborted, 'thrown'))} }`);
    code.line('return root;');
  });
  return code.evaluate('run');
}

/** For the method `bloblang`: a mapping to apply as a named map is, which sees nothing of the message. */
export function dynamicMapping(source: string, environment: Environment): MapFunction {
  const { statements, maps } = parseProgram(source, newOrigin(environment, true));
  const code = new Code();
  defineMap('run', 'bloblang', statements, withMaps(startingPlace(code), maps));
  const run = code.evaluate<MapFunction>('run');
  return ({ notes }, value, depth) => run({ ...newFrame([], 0, environment), notes }, value, depth);
}

export function compileQuery(node: Expression): (frame: Frame) => Outcome {
  const code = new Code();
  code.block('function run(frame)', () => {
    code.line(`${DOCUMENT} const depth = 0;`);
    code.block('try', () => code.line(`return ${compile(node, startingPlace(code))};`));
    code.line(`catch (thrown) { return ${code.call(aborted, 'thrown')}; }`);
  });
  return code.evaluate('run');
}

/** Defines the named maps, and gives a place that can apply them. */
function withMaps(outside: Place, maps: Program['maps']): Place {
  const place = { ...outside, maps: new Map([...maps.keys()].map((name) => [name, outside.code.name('m')])) };
  for (const [name, statements] of maps) defineMap(place.maps.get(name)!, name, statements, place);
  return place;
}

function defineMap(functionName: string, name: string, statements: readonly Statement[], place: Place): void {
  const { code } = place;
  code.block(`function ${functionName}(frame, target, depth)`, () => {
    code.line(`if (depth > ${MAX_RECURSION}) throw ${code.call(tooManyMaps, code.value(name))};`);
    code.line(`${DOCUMENT} let root = ${code.value(NOTHING)};`);
    const output = new Output(code, statements, false);
    for (const statement of statements) {
      const fail = (failure: string): string => `return ${failure}.leavingMap(${statement.line});`;
      compileStatement(statement, { ...place, output, fail, contexts: ['target'] }, output);
    }
    output.dropBlanks();
    code.line('return root;');
  });
}

function compileStatement(statement: Statement, place: Place, output: Output): void {
  const { code } = place;
  const all = (statements: readonly Statement[]): void =>
    statements.forEach((inner) => compileStatement(inner, place, output));
  code.escapable((done) => {
    if (statement.type === 'if') {
      for (const [index, branch] of statement.branches.entries()) {
        const holds = condition(branch.condition, `failed to check if condition ${index + 1}`, false, place);
        code.block(`if (${holds})`, () => {
          all(branch.body);
          code.line(done);
        });
      }
      return all(statement.otherwise ?? []);
    }
    const value = code.variable(compile(statement.value, place));
    code.line(`if (${isMarker(code, value, NOTHING)}) ${done}`);
    if (statement.type === 'assign') output.assign(statement.path, value, place);
    else if (statement.type === 'let') output.assignVariable(statement.name, value);
    else output.assignMetadata(statement.key, value, place);
  });
}
