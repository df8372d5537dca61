/** Prepares and binds statements, in the worker. */
import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import { replaceInCode, splitStatements } from '../../text.ts';
import { RANGE } from './errors.ts';
import { SYNTAX, type Stored } from './protocol.ts';

const PLACEHOLDER = /\?\d*|(?<![\w$])[$:@]\w+/;
const REMEMBERED = 256;

/** One statement of a script. */
export interface Step {
  readonly sql: string;
  /** For each placeholder, the argument that it takes. */
  readonly slots: readonly number[];
  /** Made when it first runs, since an earlier step may make its table. */
  prepared?: StatementSync;
}

export class Statements {
  private readonly scripts = new Map<string, { steps: readonly Step[]; argumentCount: number }>();

  constructor(private readonly database: DatabaseSync) {}

  steps(sql: string, argumentCount: number): readonly Step[] {
    const known = this.scripts.get(sql);
    if (known?.argumentCount === argumentCount) return known.steps;
    const pieces = splitStatements(sql, SYNTAX);
    // Placeholders count on through a script if there are values enough, and otherwise start again in each statement.
    let slots = slotsOf(pieces);
    if (slotCount(slots) !== argumentCount) slots = pieces.flatMap((piece) => slotsOf([piece]));
    if (slotCount(slots) !== argumentCount) {
      const message = `the statement has ${slotCount(slots)} placeholders, and got ${argumentCount} values`;
      throw Object.assign(new Error(message), { errcode: RANGE });
    }
    const steps = pieces.map((piece, index) => ({ sql: piece, slots: slots[index]! }));
    if (this.scripts.size >= REMEMBERED) this.scripts.clear();
    this.scripts.set(sql, { steps, argumentCount });
    return steps;
  }

  /** Fills `values` from the arguments that start at `from`, and gives the statement to call with them. */
  bind(step: Step, args: readonly Stored[], from: number, values: SQLInputValue[]): StatementSync {
    const { sql, slots } = step;
    values.length = slots.length;
    for (let index = 0; index < slots.length; index++) {
      const value = args[from + slots[index]!]!;
      // Node binds every number as a float.
      values[index] = Array.isArray(value) ? value[0] : Number.isSafeInteger(value) ? BigInt(value as number) : value;
    }
    return (step.prepared ??= this.database.prepare(
      replaceInCode(sql, SYNTAX, PLACEHOLDER, () => '?'),
      { readBigInts: true, returnArrays: true },
    ));
  }
}

/** Numbers placeholders as SQLite does, except that `$2` is the second argument, as it is in Bento. */
function slotsOf(statements: readonly string[]): number[][] {
  const named = new Map<string, number>();
  let count = 0;
  return statements.map((sql) => {
    const slots: number[] = [];
    replaceInCode(sql, SYNTAX, PLACEHOLDER, (placeholder) => {
      const slot = /^[?$]\d+$/.test(placeholder) ? Number(placeholder.slice(1)) - 1 : (named.get(placeholder) ?? count);
      if (placeholder !== '?') named.set(placeholder, slot);
      count = Math.max(count, slot + 1);
      slots.push(slot);
      return placeholder;
    });
    return slots;
  });
}

function slotCount(slots: readonly number[][]): number {
  return slots.flat().reduce((count, slot) => Math.max(count, slot + 1), 0);
}
