/**
 * Arithmetic and comparison. Two integers give an exact integer, and a float on either side gives a float. Each operator
 * returns undefined for types that it does not apply to, since only its caller can name the operands.
 */
import { asBuffer } from '../../core/base/bytes.ts';
import { compareText, float, getField, integer, isArray, isObject, type Numeric } from '../../core/message/value.ts';
import { Failure } from './failure.ts';
import {
  floatOf,
  integerOf,
  isNumeric,
  isTextual,
  MAX_INT64,
  MIN_INT64,
  toText,
  typeName,
  type Result,
} from './values.ts';

export type Operator = '+' | '-' | '*' | '/' | '%' | '==' | '!=' | '<' | '<=' | '>' | '>=';

type Operation = (left: Result, right: Result) => Result | Failure | undefined;

const { isSafeInteger } = Number;

function arithmetic(
  left: Result,
  right: Result,
  onFloats: (left: number, right: number) => number,
  onIntegers: (left: bigint, right: bigint) => bigint,
): Numeric | Failure | undefined {
  if (!isNumeric(left) || !isNumeric(right)) return undefined;
  const exactLeft = integerOf(left);
  const exactRight = integerOf(right);
  if (exactLeft === undefined || exactRight === undefined) return float(onFloats(floatOf(left), floatOf(right)));
  const exact = onIntegers(BigInt(exactLeft), BigInt(exactRight));
  // Only `uint64()` and a database give an integer above the signed range, and then the result may be one too.
  const most = exactLeft > MAX_INT64 || exactRight > MAX_INT64 ? 2n * MAX_INT64 + 1n : MAX_INT64;
  return exact >= MIN_INT64 && exact <= most
    ? integer(exact)
    : new Failure('the result overflows a 64-bit integer', '');
}

/** The value of `result`, computed from two plain numbers; undefined if it needs more than 53 bits. */
function plain(left: number, right: number, result: number): Numeric | undefined {
  if (!isSafeInteger(left) || !isSafeInteger(right)) return float(result);
  // Adding zero turns -0, which no integer is, into 0.
  return isSafeInteger(result) ? result + 0 : undefined;
}

function add(left: Result, right: Result): Result | Failure | undefined {
  if (typeof left === 'string' || left instanceof Uint8Array) {
    return isTextual(right) ? toText(left) + toText(right) : undefined;
  }
  const quick = typeof left === 'number' && typeof right === 'number' ? plain(left, right, left + right) : undefined;
  return (
    quick ??
    arithmetic(
      left,
      right,
      (a, b) => a + b,
      (a, b) => a + b,
    )
  );
}

function subtract(left: Result, right: Result): Numeric | Failure | undefined {
  const quick = typeof left === 'number' && typeof right === 'number' ? plain(left, right, left - right) : undefined;
  return (
    quick ??
    arithmetic(
      left,
      right,
      (a, b) => a - b,
      (a, b) => a - b,
    )
  );
}

function multiply(left: Result, right: Result): Numeric | Failure | undefined {
  const quick = typeof left === 'number' && typeof right === 'number' ? plain(left, right, left * right) : undefined;
  return (
    quick ??
    arithmetic(
      left,
      right,
      (a, b) => a * b,
      (a, b) => a * b,
    )
  );
}

const DIVISION_BY_ZERO = new Failure('attempted to divide by zero');

function divide(left: Result, right: Result): Numeric | Failure | undefined {
  if (!isNumeric(left) || !isNumeric(right)) return undefined;
  return floatOf(right) === 0 ? DIVISION_BY_ZERO : float(floatOf(left) / floatOf(right));
}

/** Floats lose their fractions first. */
function modulo(left: Result, right: Result): Numeric | Failure | undefined {
  if (!isNumeric(left) || !isNumeric(right)) return undefined;
  const dividend = integerOf(left) ?? Math.trunc(floatOf(left));
  const divisor = integerOf(right) ?? Math.trunc(floatOf(right));
  if (divisor === 0) return DIVISION_BY_ZERO;
  if (isSafeInteger(dividend) && isSafeInteger(divisor)) return ((dividend as number) % (divisor as number)) + 0;
  if (!fitsInteger(dividend) || !fitsInteger(divisor)) return new Failure('an operand overflows a 64-bit integer', '');
  return integer(BigInt(dividend) % BigInt(divisor));
}

function fitsInteger(whole: number | bigint): boolean {
  return typeof whole === 'bigint' || Math.abs(whole) < 2 ** 63;
}

/** Negative, zero or positive; NaN if either is. Two integers compare exactly. */
export function compareNumbers(left: Numeric, right: Numeric): number {
  const a = floatOf(left);
  const b = floatOf(right);
  if (a !== b) return a - b;
  if (isSafeInteger(a)) return 0;
  const exactLeft = integerOf(left);
  const exactRight = integerOf(right);
  return exactLeft === undefined || exactRight === undefined ? 0 : Number(BigInt(exactLeft) - BigInt(exactRight));
}

/** Negative, zero or positive for two numbers or two strings. */
export function compare(left: Result, right: Result): number | undefined {
  if (isNumeric(left)) return isNumeric(right) ? compareNumbers(left, right) : undefined;
  if (left instanceof Uint8Array && right instanceof Uint8Array) return asBuffer(left).compare(right);
  return isTextual(left) && isTextual(right) ? compareText(toText(left), toText(right)) : undefined;
}

/** As in Bento, `true == 1` though `1 != true`. */
export function equals(left: Result, right: Result): boolean {
  if (typeof left === typeof right && typeof left !== 'object') return left === right && typeof left !== 'symbol';
  if (typeof left === 'boolean') return isNumeric(right) && left === (floatOf(right) !== 0);
  if (left === null || right === null) return left === right;
  if (isArray(left)) {
    return isArray(right) && left.length === right.length && left.every((item, index) => equals(item, right[index]!));
  }
  if (!isObject(left)) return compare(left, right) === 0;
  if (!isObject(right)) return false;
  const keys = Object.keys(left);
  if (keys.length !== Object.keys(right).length) return false;
  return keys.every((key) => Object.hasOwn(right, key) && equals(left[key]!, getField(right, key)!));
}

function ordering(holds: (order: number) => boolean): Operation {
  return (left, right) => {
    const order = compare(left, right);
    return order === undefined ? undefined : holds(order);
  };
}

export const OPERATORS: Readonly<Record<Operator, { readonly verb: string; readonly apply: Operation }>> = {
  '+': { verb: 'add', apply: add },
  '-': { verb: 'subtract', apply: subtract },
  '*': { verb: 'multiply', apply: multiply },
  '/': { verb: 'divide', apply: divide },
  '%': { verb: 'modulo', apply: modulo },
  '==': { verb: 'compare', apply: equals },
  '!=': { verb: 'compare', apply: (left, right) => !equals(left, right) },
  '<': { verb: 'compare', apply: ordering((order) => order < 0) },
  '<=': { verb: 'compare', apply: ordering((order) => order <= 0) },
  '>': { verb: 'compare', apply: ordering((order) => order > 0) },
  '>=': { verb: 'compare', apply: ordering((order) => order >= 0) },
};

/** Says why `operator` gave `outcome` in place of a value. The two names are those of the operands' queries. */
export function operatorFailure(
  operator: Operator,
  leftName: string,
  rightName: string,
): (outcome: Failure | undefined, left: Result, right: Result) => Failure {
  const { verb } = OPERATORS[operator];
  return (outcome, left, right) =>
    outcome?.blame(rightName) ??
    new Failure(
      `cannot ${verb} types ${typeName(left)} (from ${leftName}) and ${typeName(right)} (from ${rightName})`,
      '',
    );
}
