/** `value[index]` and `value[start:end:step]`. */
import { isArray, type Value } from '../../core/message/value.ts';
import { Failure, wrongType } from './failure.ts';
import { kind } from './kinds.ts';
import { isAscii, type Result } from './values.ts';

/** A string is indexed by its characters. */
function itemsOf(target: Result): string | Uint8Array | readonly Value[] | Failure {
  if (typeof target === 'string') return isAscii(target) ? target : Array.from(target);
  return isArray(target) || target instanceof Uint8Array ? target : wrongType(target, 'array', 'string');
}

export function indexInto(target: Result, position: Result): Value | Failure {
  const written = kind.integer.read(position);
  if (written instanceof Failure) return written.within('index');
  const items = itemsOf(target);
  if (items instanceof Failure) return items;
  const index = written < 0 ? written + items.length : written;
  const item = items[index];
  return item === undefined ? new Failure(`index ${index} out of bounds for length ${items.length}`) : item;
}

const BOUND_NAMES = ['slice start bound', 'slice end bound', 'slice step'];

/** As in Python. */
export function sliceOf(target: Result, ...written: (Result | undefined)[]): Value | Failure {
  const bounds: (number | undefined)[] = [];
  for (const bound of written) {
    const read = bound === undefined ? undefined : kind.integer.read(bound);
    if (read instanceof Failure) return read.within(BOUND_NAMES[bounds.length]!);
    bounds.push(read);
  }
  const [start, end, step] = bounds;
  if (step === 0) return new Failure('slice step cannot be zero');
  if (start !== undefined && end !== undefined && step === undefined && start > end) {
    return new Failure(`lower slice bound (${start}) must be lower than upper (${end})`);
  }
  const items = itemsOf(target);
  if (items instanceof Failure) return items;
  const picked = step === undefined ? items.slice(start, end) : stepThrough(items, start, end, step);
  if (!isArray(picked) || isArray(target)) return picked;
  return typeof target === 'string' ? (picked as string[]).join('') : Buffer.from(picked as number[]);
}

function stepThrough(
  items: ArrayLike<Value>,
  start: number | undefined,
  end: number | undefined,
  step: number,
): Value[] {
  const { length } = items;
  const [first, beyond] = step > 0 ? [0, length] : [length - 1, -1];
  const clamp = (bound: number, least: number): number =>
    bound < 0 ? Math.max(bound + length, least) : Math.min(bound, Math.max(first, beyond));
  const stop = end === undefined ? beyond : clamp(end, -1);
  const picked: Value[] = [];
  let index = start === undefined ? first : clamp(start, Math.min(0, length - 1));
  for (; index >= 0 && (step > 0 ? index < stop : index > stop); index += step) picked.push(items[index]!);
  return picked;
}
