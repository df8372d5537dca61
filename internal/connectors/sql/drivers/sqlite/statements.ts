/**
 * Prepares and binds statements, in the worker. The package binds some values wrongly: it cuts text at a NUL, and takes a
 * float that is whole, or just above a whole number (1e-20), for an integer. Each of those goes in as something else, and
 * the statement is rewritten to turn it back.
 */
import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';
import { replaceInCode, splitStatements } from '../../text.ts';
import { RANGE } from './errors.ts';
import { SYNTAX, type Stored } from './protocol.ts';

const PLACEHOLDER = /\?\d*|(?<![\w$])[$:@]\w+/;
const REMEMBERED = 256;

const REPAIRS = { text: `(CAST(? AS TEXT) || '')`, whole: '(? * 1.0)', negated: '(-?)' };

/** One statement of a script. */
export interface Step {
  readonly sql: string;
  /** For each placeholder, the argument that it takes. */
  readonly slots: readonly number[];
  /** By the repairs that its arguments need. */
  readonly prepared: Map<string, StatementSyncInstance>;
}

export class Statements {
  private readonly scripts = new Map<string, { steps: readonly Step[]; argumentCount: number }>();

  constructor(private readonly database: DatabaseSyncInstance) {}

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
    const steps = pieces.map((piece, index) => ({ sql: piece, slots: slots[index]!, prepared: new Map() }));
    if (this.scripts.size >= REMEMBERED) this.scripts.clear();
    this.scripts.set(sql, { steps, argumentCount });
    return steps;
  }

  /** Fills `values` from the arguments that start at `from`, and gives the statement to call with them. */
  bind({ sql, slots, prepared }: Step, args: readonly Stored[], from: number, values: Stored[]): StatementSyncInstance {
    let repairs: Record<number, keyof typeof REPAIRS> | undefined;
    values.length = slots.length;
    for (let index = 0; index < slots.length; index++) {
      let value = args[from + slots[index]!]!;
      if (typeof value === 'number') {
        if (Number.isSafeInteger(value)) value = (value | 0) === value ? value : BigInt(value);
        else if (Math.abs(value) < 1 && value - Math.floor(value) < Number.EPSILON) {
          (repairs ??= {})[index] = 'negated';
          value = -value;
        }
      } else if (typeof value === 'string' && value.includes('\0')) {
        (repairs ??= {})[index] = 'text';
        value = Buffer.from(value);
      } else if (Array.isArray(value)) {
        (repairs ??= {})[index] = 'whole';
        value = value[0];
      }
      values[index] = value;
    }
    const key = repairs === undefined ? '' : JSON.stringify(repairs);
    let statement = prepared.get(key);
    if (statement === undefined) {
      let index = 0;
      const rewritten = replaceInCode(sql, SYNTAX, PLACEHOLDER, () => {
        const repair = repairs?.[index++];
        return repair === undefined ? '?' : REPAIRS[repair];
      });
      statement = this.database.prepare(rewritten);
      statement.setReadBigInts(true);
      statement.setReturnArrays(true);
      if (prepared.size >= REMEMBERED) prepared.clear();
      prepared.set(key, statement);
    }
    return statement;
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
