/** Makes a value into the cell for a column, or refuses it. Databases round or keep much that does not fit, in silence. */
import { Refusal } from '../../../core/base/errors.ts';
import type { ColumnType } from '../../../core/message/columns.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import { float, isArray, isObject, NumberText, type Value } from '../../../core/message/value.ts';
import { tryParseIso } from '../../../core/time/iso.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { inZone, UTC } from '../../../core/time/zone.ts';
import { wallClockText } from '../cells.ts';
import type { Cell } from '../driver.ts';
import { numeralOf } from './choose-type.ts';
import { shown } from './names.ts';
import { decimalPlaces, fitsFloat, fitsInt64, integerText, isNumeral, withoutNoise } from './numbers.ts';
import type { TableSyntax } from './syntax.ts';

export interface TableColumn {
  readonly name: string;
  /** As the catalog spells it. */
  readonly declared: string;
  /** Whether Tiffin chose its type from the first values alone, and so may widen it. */
  readonly isGuess: boolean;
}

/** A number that a wider column would hold. */
export class TooNarrow extends Refusal {
  constructor(
    message: string,
    readonly column: TableColumn,
  ) {
    super(message);
  }
}

type Present = Exclude<Value, null>;
/** Gives undefined for a value that does not fit. */
type Fit = (value: Present) => Cell | undefined;

const NOT_FINITE = /^[-+]?(?:nan|inf|infinity)$/i;
const IN_UTC_OR_LOCAL = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?$/;
const BOOLEANS = new Map(Object.entries({ true: true, t: true, 1: true, false: false, f: false, 0: false }));

/** `source` is the type that the field had where it was read. The result throws a `Refusal`. */
export function fitterFor(
  column: TableColumn,
  source: ColumnType | null,
  syntax: TableSyntax,
): (value: Present) => Cell {
  const type = syntax.typeOf(column.declared);
  const fit = fitFor(type, column.declared, source, syntax);
  // In a CSV file, an empty cell is the only way to say that there is no value.
  const emptyIsNull = type !== undefined && type !== 'text' && type !== 'bytes' && type !== 'json';
  return (value) => {
    const cell = emptyIsNull && value === '' ? null : fit(value);
    if (cell !== undefined) return cell;
    const problem = `${shown(textOf(value))} does not fit the column ${shown(column.name)} (${column.declared})`;
    throw numeralOf(value) === undefined ? new Refusal(problem) : new TooNarrow(problem, column);
  };
}

function fitFor(type: ColumnType | undefined, declared: string, source: ColumnType | null, syntax: TableSyntax): Fit {
  // Such a column keeps an integer or a float, whichever it is given.
  if (syntax.isLoose && (type === 'integer' || type === 'decimal'))
    return (value) => asInteger(value, fitsInt64) ?? asFloat(value);
  switch (type) {
    case 'text':
      return (value) => (value instanceof Uint8Array ? value : textOf(value));
    case 'integer':
      // The database knows the range of its own type, but its refusal would not let a guess be widened.
      return (value) => asInteger(value, /unsigned/.test(declared) ? isWhole : fitsInt64);
    case 'float':
      return asFloat;
    case 'decimal':
      return asDecimal(Number(/\(\d+,\s*(-?\d+)\)/.exec(declared)?.[1] ?? (declared.includes('(') ? 0 : Infinity)));
    case 'boolean':
      return (value) =>
        typeof value === 'boolean' || Number.isInteger(value)
          ? (value as Cell)
          : BOOLEANS.get(textOf(value).toLowerCase());
    case 'timestamp':
    case 'local time':
      return (value) => asTime(value, syntax);
    case 'date':
      return (value) => /^(\S+) 00:00:00$/.exec(clockText(value) ?? '')?.[1] ?? ifLoose(value, syntax);
    case 'time of day':
      return (value) => clockText(value)?.replace(/^0000-01-01 /, '') ?? asScalar(value);
    case 'json':
      return (value) =>
        typeof value === 'string' && (source === 'json' || isDocument(value)) ? value : jsonText(value);
    default:
      return asScalar;
  }
}

function textOf(value: Present): string {
  return typeof value === 'string' ? value : value instanceof Timestamp ? value.toString() : jsonText(value);
}

function asScalar(value: Present): Cell {
  return isArray(value) || isObject(value) ? jsonText(value) : value;
}

/** A column of numbers takes text that spells one. */
function spelling(value: Present): string | undefined {
  if (typeof value !== 'string') return typeof value === 'boolean' ? `${Number(value)}` : numeralOf(value);
  return isNumeral(value.trim()) ? value.trim() : undefined;
}

function isWhole(numeral: string): boolean {
  return decimalPlaces(numeral) <= 0;
}

function asInteger(value: Present, fits: (numeral: string) => boolean): Cell | undefined {
  if (Number.isSafeInteger(value)) return value as number;
  const numeral = spelling(value);
  return numeral !== undefined && fits(numeral) ? new NumberText(integerText(numeral)) : undefined;
}

function asFloat(value: Present): Cell | undefined {
  if (typeof value === 'number') return value;
  const numeral = spelling(value);
  if (numeral === undefined)
    return typeof value === 'string' && NOT_FINITE.test(value)
      ? Number(value.replace(/inf\w*/i, 'Infinity'))
      : undefined;
  return fitsFloat(numeral) ? float(Number(numeral)) : undefined;
}

function asDecimal(scale: number): Fit {
  return (value) => {
    const numeral = spelling(value);
    if (numeral === undefined) return typeof value === 'string' && NOT_FINITE.test(value) ? value : undefined;
    const isComputed = typeof value === 'number' && !Number.isSafeInteger(value);
    return scale === Infinity || decimalPlaces(isComputed ? withoutNoise(value) : numeral) <= scale
      ? new NumberText(numeral)
      : undefined;
  };
}

/** Only a time that starts with its year is read, since a database would guess which number is the day. */
function asTime(value: Present, syntax: TableSyntax): Cell | undefined {
  if (typeof value === 'string' && syntax.readsIsoTimes && (IN_UTC_OR_LOCAL.test(value) || /^-?infinity$/.test(value)))
    return value;
  const time = timeOf(value);
  // In UTC, a column that has no zone keeps the instant too.
  return time ? inZone(time, UTC) : ifLoose(value, syntax);
}

function timeOf(value: Present): Timestamp | undefined {
  return value instanceof Timestamp ? value : typeof value === 'string' ? tryParseIso(value) : undefined;
}

function clockText(value: Present): string | undefined {
  const time = timeOf(value);
  return time && wallClockText(time);
}

/** There a time may be kept as a number. */
function ifLoose(value: Present, { isLoose }: TableSyntax): Cell | undefined {
  return isLoose && typeof value === 'number' ? value : undefined;
}

function isDocument(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}
