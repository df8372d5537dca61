/** The operators of JSONPath expressions. As in Bento, a string that spells a number counts as one. */
import { float, isArray, type Value } from '../../../core/message/value.ts';
import { Pattern } from '../../../core/regex/pattern.ts';
import { Failure } from '../failure.ts';
import { goTypeName } from '../go-format.ts';
import { compare, equals } from '../operators.ts';
import { isNumeric, toText } from '../values.ts';
import { numberOf, truthOf, type Term } from './selectors.ts';

export interface Operator {
  /** Higher binds tighter. */
  readonly precedence: number;
  join(left: Term, right: Term): Term;
}

/** Undefined for operands that it does not suit. */
type Operation = (left: Value, right: Value) => Value | undefined;

function operator(
  symbol: string,
  precedence: number,
  makeOperation: () => Operation,
  settles?: (left: Value) => Value | undefined,
): [string, Operator] {
  function join(leftTerm: Term, rightTerm: Term): Term {
    const apply = makeOperation();
    return (current, root) => {
      const left = leftTerm(current, root);
      if (left instanceof Failure) return left;
      const right = settles?.(left) === undefined ? rightTerm(current, root) : undefined;
      if (right === undefined) return settles!(left)!;
      if (right instanceof Failure) return right;
      const result = apply(left, right);
      return result === undefined
        ? new Failure(`invalid operation (${goTypeName(left)}) ${symbol} (${goTypeName(right)})`)
        : result;
    };
  }
  return [symbol, { precedence, join }];
}

function arithmetic(apply: (left: number, right: number) => number): Operation {
  return (left, right) => {
    const result = apply(numberOf(left), numberOf(right));
    return Number.isFinite(result) ? float(result) : undefined;
  };
}

const sum = arithmetic((left, right) => left + right);

function order(left: Value, right: Value): number | undefined {
  if (isNumeric(left) && isNumeric(right)) return compare(left, right);
  const difference = numberOf(left) - numberOf(right);
  if (!Number.isNaN(difference)) return difference;
  return left === null || right === null ? undefined : compare(toText(left), toText(right));
}

function ordering(holds: (order: number) => boolean): Operation {
  return (left, right) => {
    const difference = order(left, right);
    return difference === undefined ? undefined : holds(difference);
  };
}

function same(left: Value, right: Value): boolean {
  return typeof left === 'string' || typeof right === 'string' ? order(left, right) === 0 : equals(left, right);
}

function matching(wanted: boolean): Operation {
  let last: { source: string; pattern: Pattern } | undefined;
  return (text, source) => {
    if (typeof source !== 'string') return undefined;
    if (last?.source !== source) last = { source, pattern: new Pattern(source) };
    return last.pattern.test(toText(text)) === wanted;
  };
}

const rightTruth: Operation = (left, right) => (truthOf(left) === undefined ? undefined : truthOf(right));

export const OPERATORS: ReadonlyMap<string, Operator> = new Map([
  operator(
    '??',
    1,
    () => (_, right) => right,
    (left) => (left === null || left === false ? undefined : left),
  ),
  operator(
    '||',
    2,
    () => rightTruth,
    (left) => (truthOf(left) === true ? true : undefined),
  ),
  operator(
    '&&',
    3,
    () => rightTruth,
    (left) => (truthOf(left) === false ? false : undefined),
  ),
  operator('==', 4, () => same),
  operator('!=', 4, () => (left, right) => !same(left, right)),
  operator('<', 4, () => ordering((difference) => difference < 0)),
  operator('<=', 4, () => ordering((difference) => difference <= 0)),
  operator('>', 4, () => ordering((difference) => difference > 0)),
  operator('>=', 4, () => ordering((difference) => difference >= 0)),
  operator('=~', 4, () => matching(true)),
  operator('!~', 4, () => matching(false)),
  operator('in', 4, () => (left, right) => (isArray(right) ? right.some((item) => equals(item, left)) : undefined)),
  operator(
    '+',
    5,
    () => (left, right) =>
      sum(left, right) ?? (left === null || right === null ? undefined : toText(left) + toText(right)),
  ),
  operator('-', 5, () => arithmetic((left, right) => left - right)),
  operator('*', 6, () => arithmetic((left, right) => left * right)),
  operator('/', 6, () => arithmetic((left, right) => left / right)),
  operator('%', 6, () => arithmetic((left, right) => left % right)),
  operator('**', 7, () => arithmetic((left, right) => left ** right)),
]);
