/** Values travel as PostgreSQL's own text, in both directions, so nothing is rounded on the way. */
import { asBuffer } from '../../../../core/base/bytes.ts';
import type { ColumnType } from '../../../../core/message/columns.ts';
import { float, NumberText, WholeFloat } from '../../../../core/message/value.ts';
import { daysOf, SECONDS_PER_DAY } from '../../../../core/time/calendar.ts';
import { offsetText } from '../../../../core/time/digits.ts';
import { tryParseIso } from '../../../../core/time/iso.ts';
import { Timestamp } from '../../../../core/time/timestamp.ts';
import { integerFromText, wallClockText } from '../../cells.ts';
import type { Cell, Column } from '../../driver.ts';

export const BYTEA = 17;

export type Reader = (text: string) => Cell;

const readFloat: Reader = (text) => float(Number(text));

/** By the type's OID. Any other type stays text. */
const READERS: ReadonlyMap<number, Reader> = new Map([
  [16, (text) => text === 't'],
  [BYTEA, readBytes],
  [20, integerFromText],
  [21, Number],
  [23, Number],
  [700, readFloat],
  [701, readFloat],
]);

const PRESENTERS: ReadonlyMap<number, Column['present']> = new Map([
  [1082, presentMoment], // date
  [1083, presentTimeOfDay], // time
  [1114, presentMoment], // timestamp
  [1184, presentMoment], // timestamptz
  [1266, presentTimeOfDay], // timetz
]);

const TYPES: ReadonlyMap<number, ColumnType> = new Map([
  [16, 'boolean'],
  [BYTEA, 'bytes'],
  [20, 'integer'],
  [21, 'integer'],
  [23, 'integer'],
  [114, 'json'],
  [700, 'float'],
  [701, 'float'],
  [1082, 'date'],
  [1083, 'time of day'],
  [1114, 'local time'],
  [1184, 'timestamp'],
  [1700, 'decimal'],
  [3802, 'json'],
]);

export function readerOf(type: number): Reader | undefined {
  return READERS.get(type);
}

export function columnOf(name: string, type: number, text?: Omit<Column, 'name'>): Column {
  const present = PRESENTERS.get(type);
  return { name, type: TYPES.get(type) ?? 'text', ...(present || READERS.has(type) ? { present } : text) };
}

/** In either setting of `bytea_output`. */
function readBytes(text: string): Buffer {
  if (text.startsWith('\\x')) return Buffer.from(text.slice(2), 'hex');
  const unescape = (escape: string): string =>
    escape === '\\\\' ? '\\' : String.fromCharCode(parseInt(escape.slice(1), 8));
  return Buffer.from(text.replace(/\\\\|\\\d{3}/g, unescape), 'latin1');
}

/** `infinity` stays text. */
function presentMoment(cell: Cell): Cell {
  const text = cell as string;
  return tryParseIso(text) ?? readDistantMoment(text) ?? text;
}

/** A year BC or after 9999, or an offset with seconds in it, which zones had before standard time. */
function readDistantMoment(text: string): Timestamp | undefined {
  const match = /^(\d+)-(\d\d)-(\d\d)(?: (\d\S+))?( BC)?$/.exec(text);
  if (match === null) return undefined;
  const [, year, month, day, time = '00:00:00', isBeforeChrist] = match;
  return onDay(daysOf(isBeforeChrist ? 1 - Number(year) : Number(year), Number(month), Number(day)), time);
}

function presentTimeOfDay(cell: Cell): Cell {
  return onDay(daysOf(0, 1, 1), cell as string);
}

function onDay(days: number, time: string): Timestamp {
  const [, clock = '', fraction = '', sign, zone = '0'] = /^([\d:]+)(?:\.(\d+))?(?:([-+])(.+))?$/.exec(time)!;
  const seconds = (text: string): number =>
    text.split(':').reduce((sum, part, index) => sum + Number(part) * 60 ** (2 - index), 0);
  const offset = sign === '-' ? -seconds(zone) : seconds(zone);
  return new Timestamp(days * SECONDS_PER_DAY + seconds(clock) - offset, Number(fraction.padEnd(9, '0')), offset);
}

/** Text bound to a `bytea` is its bytes, and bytes bound to any other type are its text. */
export function argumentText(cell: Exclude<Cell, null>, isBytea: boolean): string | Uint8Array {
  if (isBytea) {
    const plain = argumentText(cell, false);
    return `\\x${(typeof plain === 'string' ? Buffer.from(plain) : asBuffer(plain)).toString('hex')}`;
  }
  if (typeof cell === 'string' || cell instanceof Uint8Array) return cell;
  if (typeof cell !== 'object') return String(cell);
  if (cell instanceof WholeFloat) return String(cell.value);
  return cell instanceof NumberText ? cell.text : timeText(cell);
}

function timeText(time: Timestamp): string {
  const offset = time.offset === 0 ? 'Z' : offsetText(time.offset, ':', time.offset % 60 === 0 ? 2 : 3);
  const text = wallClockText(time) + offset;
  if (!text.startsWith('0000') && !text.startsWith('-')) return text;
  return `${text.replace(/^-?\d+/, (year) => String(1 - Number(year)).padStart(4, '0'))} BC`;
}

/** Whether it is written differently for a `bytea`, so that the type of its placeholder must be known. */
export function dependsOnType(cell: Cell): boolean {
  return typeof cell === 'string' ? cell.includes('\\') || cell.includes('\0') : cell instanceof Uint8Array;
}
