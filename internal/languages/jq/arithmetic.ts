import { Refusal } from '../../core/base/errors.ts';
import {
  getField,
  integer,
  isArray,
  isObject,
  setField,
  type Value,
  type ValueObject,
} from '../../core/message/value.ts';
import { compare, isNumber, preview } from './values.ts';

type Operation = (left: Value, right: Value) => Value;

function cannot(verb: string, left: Value, right: Value): never {
  throw new Refusal(`cannot ${verb}: ${preview(left)} and ${preview(right)}`);
}

function byZero(verb: string, left: Value, right: Value): never {
  throw new Refusal(`cannot ${verb} ${preview(left)} by: ${preview(right)}`);
}

function isInteger(value: number | bigint): boolean {
  return typeof value === 'bigint' || Number.isSafeInteger(value);
}

/** Integers stay exact, however large the result. */
function numeric(
  onFloats: (a: number, b: number) => number,
  onIntegers: (a: bigint, b: bigint) => bigint,
): (a: number | bigint, b: number | bigint) => Value {
  return (a, b) => {
    const result = onFloats(Number(a), Number(b));
    if (typeof a === 'number' && typeof b === 'number' && Math.abs(result) <= Number.MAX_SAFE_INTEGER) return result;
    return isInteger(a) && isInteger(b) ? integer(onIntegers(BigInt(a), BigInt(b))) : result;
  };
}

const sum = numeric(
  (a, b) => a + b,
  (a, b) => a + b,
);
const difference = numeric(
  (a, b) => a - b,
  (a, b) => a - b,
);
const product = numeric(
  (a, b) => a * b + 0,
  (a, b) => a * b,
);

export function add(left: Value, right: Value): Value {
  if (typeof left === 'string' && typeof right === 'string') return left + right;
  if (isNumber(left) && isNumber(right)) return sum(left, right);
  if (left === null || right === null) return left ?? right;
  if (isArray(left) && isArray(right)) return left.concat(right);
  return isObject(left) && isObject(right) ? { ...left, ...right } : cannot('add', left, right);
}

export function subtract(left: Value, right: Value): Value {
  if (isNumber(left) && isNumber(right)) return difference(left, right);
  if (!isArray(left) || !isArray(right)) return cannot('subtract', left, right);
  return left.filter((item) => right.every((other) => compare(item, other) !== 0));
}

function multiply(left: Value, right: Value): Value {
  if (isNumber(left) && isNumber(right)) return product(left, right);
  if (isObject(left) && isObject(right)) return mergeDeep(left, right);
  if (isNumber(left) && typeof right === 'string') return multiply(right, left);
  if (typeof left === 'string' && isNumber(right)) return right >= 0 ? left.repeat(Number(right)) : null;
  return cannot('multiply', left, right);
}

function mergeDeep(left: ValueObject, right: ValueObject): ValueObject {
  const merged = { ...left };
  for (const [key, value] of Object.entries(right)) {
    const old = getField(left, key);
    setField(merged, key, isObject(old) && isObject(value) ? mergeDeep(old, value) : value);
  }
  return merged;
}

export function splitText(text: string, separator: string): string[] {
  return separator === '' ? Array.from(text) : text.split(separator);
}

function divide(left: Value, right: Value): Value {
  if (typeof left === 'string' && typeof right === 'string') return left === '' ? [] : splitText(left, right);
  if (!isNumber(left) || !isNumber(right)) return cannot('divide', left, right);
  if (right === 0) return byZero('divide', left, right);
  const exact = typeof left === 'bigint' && isInteger(right) && left % BigInt(right) === 0n;
  return exact ? integer(left / BigInt(right)) : Number(left) / Number(right);
}

function remainder(left: Value, right: Value): Value {
  if (!isNumber(left) || !isNumber(right)) return cannot('modulo', left, right);
  const [a, b] = [truncate(left), truncate(right)];
  if (b === 0) return byZero('modulo', left, right);
  if (typeof a === 'number' && typeof b === 'number') return (a % b) + 0;
  return integer(BigInt(a) % BigInt(b));
}

function truncate(value: number | bigint): number | bigint {
  return typeof value === 'bigint' ? value : Math.trunc(value);
}

export const ARITHMETIC: Readonly<Record<string, Operation>> = {
  '+': add,
  '-': subtract,
  '*': multiply,
  '/': divide,
  '%': remainder,
};

export const COMPARISONS: Readonly<Record<string, Operation>> = {
  '==': (left, right) => (typeof left === 'string' ? left === right : compare(left, right) === 0),
  '!=': (left, right) => (typeof left === 'string' ? left !== right : compare(left, right) !== 0),
  '<': (left, right) => compare(left, right) < 0,
  '<=': (left, right) => compare(left, right) <= 0,
  '>': (left, right) => compare(left, right) > 0,
  '>=': (left, right) => compare(left, right) >= 0,
};
