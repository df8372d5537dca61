import { turnOffMaglev } from '../../../core/base/optimizer.ts';

const MOST_LINES_FOR_MAGLEV = 2000;

/**
 * JavaScript in the making. Text from a mapping enters it through `value` alone, as a JSON string or a reference to a
 * constant. Every name in it is made here.
 */
export class Code {
  private readonly lines: string[] = [];
  private readonly constants = new Map<unknown, string>();
  private readonly lasting: string[] = [];
  private names = 0;

  /** An expression for any value or function. */
  value(value: unknown): string {
    if (typeof value === 'string') return JSON.stringify(value);
    if (value === null || value === undefined || typeof value === 'boolean') return String(value);
    if (typeof value === 'number') return `(${value})`;
    if (!this.constants.has(value)) this.constants.set(value, this.name('k'));
    return this.constants.get(value)!;
  }

  /** An expression that calls `callee` with arguments that are expressions. */
  call(callee: (...args: never[]) => unknown, ...args: string[]): string {
    return `${this.value(callee)}(${args.join(', ')})`;
  }

  name(prefix: string): string {
    return `${prefix}${this.names++}`;
  }

  /** Declares a variable in the current block. */
  variable(initial: string = 'undefined'): string {
    const name = this.name('t');
    this.line(`let ${name} = ${initial};`);
    return name;
  }

  /** Declares a variable that keeps its value from one run to the next. */
  lastingVariable(): string {
    this.lasting.push(this.name('c'));
    return this.lasting.at(-1)!;
  }

  line(text: string): void {
    this.lines.push(text);
  }

  block(opening: string, body: () => void, closing: string = ''): void {
    this.line(`${opening} {`);
    body();
    this.line(`}${closing}`);
  }

  /** A block whose `body` is given the statement that leaves it. */
  escapable(body: (leave: string) => void): void {
    const label = this.name('b');
    this.block(`${label}:`, () => body(`break ${label};`));
  }

  /** Runs the code, and gives the value of the expression `result`. */
  evaluate<T>(result: string): T {
    if (this.lines.length > MOST_LINES_FOR_MAGLEV) turnOffMaglev();
    const source = [
      "'use strict';",
      // Unlike `const`, `var` is read with no check that it has been set.
      `var [${[...this.constants.values()].join(', ')}] = constants;`,
      ...this.lasting.map((name) => `let ${name};`),
      ...this.lines,
      `return ${result};`,
    ].join('\n');
    // oxlint-disable-next-line typescript/no-implied-eval -- see the top of this file
    return (new Function('constants', source) as (constants: unknown[]) => T)([...this.constants.keys()]);
  }
}
