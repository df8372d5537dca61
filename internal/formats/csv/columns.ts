/** Declared types. A cell either is its type beyond doubt, or its row is refused: nothing is rounded or guessed. */
import { Refusal } from '../../core/base/errors.ts';
import { integer, numberFromText, shortDecimal, type Value } from '../../core/message/value.ts';
import { isEpochFormat, parseEpoch } from '../../core/time/epoch.ts';
import { tryParseIso } from '../../core/time/iso.ts';
import { tokenFormat } from '../../core/time/token-format.ts';
import { inZone, UTC, zoneNamed } from '../../core/time/zone.ts';

export const COLUMN_TYPES = ['text', 'integer', 'number', 'boolean', 'timestamp'] as const;

export interface ColumnSpec {
  readonly type: (typeof COLUMN_TYPES)[number];
  readonly format?: string | undefined;
  readonly timezone?: string | undefined;
}

export type StoredColumn = {
  readonly index: number;
  readonly type: ColumnSpec['type'];
  readonly format?: string;
  readonly timezone?: string;
};

export interface Spelling {
  /** Undefined if the user has not said. */
  readonly decimal: '.' | ',' | undefined;
  readonly nullValues: readonly string[];
}

/** Throws a `Refusal` that completes the sentence `"the cell" …`. */
export type CellReader = (cell: string) => Value;

/** What one file's numbers have shown. Reading a number may add to it. */
export interface Marks {
  /** Whether `1.234` could mean thousands: semicolons suggest a decimal comma, until a number shows otherwise. */
  doubtsPoint: boolean;
}

export function cellReader(spec: ColumnSpec, { decimal, nullValues }: Spelling, marks: Marks): CellReader {
  const read = typeReader(spec, decimal, marks);
  if (spec.type === 'text') return (cell) => (nullValues.includes(cell) ? null : cell);
  const isNumeric = spec.type === 'integer' || spec.type === 'number';
  const takesShort = isNumeric && !nullValues.some((text) => shortDecimal(text) !== undefined);
  const takesPoint = spec.type === 'number' && decimal !== ',';
  return (cell) => {
    const short = takesShort ? shortDecimal(cell) : undefined;
    if (short !== undefined && (Number.isInteger(short) || (takesPoint && !marks.doubtsPoint))) return short;
    const text = cell.trim();
    return text === '' || nullValues.includes(text) ? null : read(text);
  };
}

function typeReader(spec: ColumnSpec, decimal: Spelling['decimal'], marks: Marks): CellReader {
  switch (spec.type) {
    case 'text':
      return (cell) => cell;
    case 'integer':
      return integerReader(numeralReader(decimal, marks));
    case 'number':
      return numberReader(numeralReader(decimal, marks));
    case 'boolean':
      return readBoolean;
    case 'timestamp':
      return timestampReader(spec);
  }
}

const NULL_HINT = '; if it stands for no value, add it to null_values';
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;
/** One thousand two hundred and thirty-four, or a little over one. */
const EITHER_WAY = /^[-+−]?[1-9]\d{0,2}[.,]\d{3}$/;

export function provesPoint(cell: string): boolean {
  return /^[-+]?\d+\.\d+$/.test(cell) && !EITHER_WAY.test(cell);
}

function numeralPattern(decimal: string, group: string): RegExp {
  const grouped = String.raw`[1-9]\d{0,2}(?<mark>[${group} '’\u00a0\u202f])(?:\d{2,3}\k<mark>)*\d{3}`;
  return new RegExp(
    String.raw`^(?<sign>[-+−]?)(?=[${decimal}]?\d)(?<whole>\d*|${grouped})(?:[${decimal}](?<fraction>\d*))?(?<power>[eE][-+]?\d+)?$`,
  );
}

const NUMERALS = { '.': numeralPattern('.', ','), ',': numeralPattern(',', '.') };

/** Gives a number as JSON spells it. */
function numeralReader(decimal: Spelling['decimal'], marks: Marks): (cell: string) => string {
  const [mark, otherMark] = decimal === ',' ? ([',', '.'] as const) : (['.', ','] as const);
  return (cell) => {
    if (marks.doubtsPoint && provesPoint(cell)) marks.doubtsPoint = false;
    const { doubtsPoint } = marks;
    if (mark === '.' && !doubtsPoint && JSON_NUMBER.test(cell)) return cell;
    if (decimal === undefined && EITHER_WAY.test(cell) && (doubtsPoint || cell.includes(','))) {
      throw new Refusal('could have a decimal mark or a thousands mark; set decimal to "." or ","');
    }
    const parts = NUMERALS[mark].exec(cell)?.groups;
    if (parts === undefined) {
      const hint = NUMERALS[otherMark].test(cell)
        ? ` unless decimal is "${otherMark}"`
        : /\d/.test(cell)
          ? ''
          : NULL_HINT;
      throw new Refusal(`is not a number${hint}`);
    }
    const sign = parts.sign === '' || parts.sign === '+' ? '' : '-';
    const whole = parts.whole!.replace(/\D/g, '').replace(/^0+/, '') || '0';
    return `${sign}${whole}${parts.fraction ? `.${parts.fraction}` : ''}${parts.power ?? ''}`;
  };
}

function numberReader(readNumeral: (cell: string) => string): CellReader {
  return (cell) => {
    const numeral = readNumeral(cell);
    const value = numberFromText(numeral);
    if (typeof value !== 'number' && !Number.isFinite(Number(numeral))) throw new Refusal('is too large for a number');
    return value;
  };
}

function integerReader(readNumeral: (cell: string) => string): CellReader {
  return (cell) => {
    const numeral = readNumeral(cell);
    // Three zeros are more likely thousands, written with the other mark.
    const digits = /^(-?\d+)(?:\.(?!000$)0+)?$/.exec(numeral)?.[1];
    if (digits === undefined) {
      throw new Refusal(
        `is not an integer${EITHER_WAY.test(cell) ? '; if that mark is for thousands, set decimal' : ''}`,
      );
    }
    const value = digits.length > 21 ? undefined : BigInt(digits);
    if (value === undefined || value < -(2n ** 63n) || value >= 2n ** 64n) throw new Refusal('does not fit 64 bits');
    return integer(value);
  };
}

const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', 'off', '0'].map((word) => [word, false] as const),
]);

function readBoolean(cell: string): boolean {
  const value = BOOLEANS.get(cell.toLowerCase());
  if (value === undefined) throw new Refusal('is not a boolean, such as true, false, yes, no, 1 or 0');
  return value;
}

function timestampReader({ format, timezone = '' }: ColumnSpec): CellReader {
  const zone = zoneNamed(timezone);
  if (format === undefined) {
    return (cell) => {
      const time = tryParseIso(cell, zone);
      if (time === undefined) throw new Refusal("is not a time that starts with its year; set the column's format");
      return inZone(time, UTC);
    };
  }
  const parser = isEpochFormat(format) ? { parse: (cell: string) => parseEpoch(cell, format) } : tokenFormat(format);
  return (cell) => {
    try {
      return inZone(parser.parse(cell, zone), UTC);
    } catch (error) {
      throw error instanceof Refusal ? new Refusal(`does not fit the column's format: ${error.message}`) : error;
    }
  };
}
