/** The type of a new column. Text is never taken for anything else, unless its source says what it is. */
import type { ColumnType } from '../../../core/message/columns.ts';
import { isArray, isObject, NumberText, WholeFloat, type Value } from '../../../core/message/value.ts';
import { tryParseIso } from '../../../core/time/iso.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { fitsFloat, fitsInt64, isNumeral } from './numbers.ts';

export interface Choice {
  readonly type: ColumnType;
  /** Whether it is a type of number that only the values suggest, which later ones may outgrow. */
  readonly isGuess: boolean;
}

const TIMES: readonly ColumnType[] = ['timestamp', 'local time', 'date', 'time of day'];
const NUMBERS: readonly ColumnType[] = ['integer', 'float', 'decimal'];

/** `values` has no null. A processor may have changed a field, so `declared` counts only if the first value agrees. */
export function chooseType(declared: ColumnType | null, values: readonly Value[]): Choice | undefined {
  const [first] = values;
  if (first === undefined) return declared === null ? undefined : { type: declared, isGuess: false };
  const own = typeOfValue(first);
  if (!NUMBERS.includes(own)) return { type: declared && spells(first, declared) ? declared : own, isGuess: false };

  const numerals = values.flatMap((value) => numeralOf(value) ?? []);
  const isWhole = values.every((value) => typeOfValue(value) !== 'float') && numerals.every(fitsInt64);
  const needed = isWhole && declared !== 'float' ? 'integer' : numerals.every(fitsFloat) ? 'float' : 'decimal';
  const type = declared === 'decimal' ? declared : needed;
  return { type, isGuess: type !== declared && type !== 'decimal' };
}

function typeOfValue(value: Value): ColumnType {
  if (typeof value === 'string') return 'text';
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return 'integer';
  if (value instanceof NumberText) return /^-?\d+$/.test(value.text) ? 'integer' : 'float';
  if (value instanceof Timestamp) return 'timestamp';
  if (value instanceof Uint8Array) return 'bytes';
  return isArray(value) || isObject(value) ? 'json' : 'float';
}

/** Whether a source gives values of the type in this form. */
function spells(value: Value, type: ColumnType): boolean {
  if (value instanceof Timestamp) return TIMES.includes(type);
  if (typeof value !== 'string') return false;
  if (TIMES.includes(type)) return tryParseIso(value) !== undefined;
  return type === 'json' || (type === 'decimal' && isNumeral(value));
}

/** Undefined for anything but a finite number. */
export function numeralOf(value: Value): string | undefined {
  if (value instanceof NumberText) return value.text;
  const number = value instanceof WholeFloat ? value.value : value;
  return typeof number === 'bigint' || (typeof number === 'number' && Number.isFinite(number))
    ? `${number}`
    : undefined;
}
