import mysql, { type FieldPacket } from 'mysql2';
import { asBuffer } from '../../../../core/base/bytes.ts';
import { Refusal } from '../../../../core/base/errors.ts';
import type { ColumnType } from '../../../../core/message/columns.ts';
import { float, NumberText, WholeFloat } from '../../../../core/message/value.ts';
import { parseIso, tryParseIso } from '../../../../core/time/iso.ts';
import { inZone, type Zone } from '../../../../core/time/zone.ts';
import { integerFromText, wallClockText } from '../../cells.ts';
import type { Cell, Column } from '../../driver.ts';
import type { Address } from './dsn.ts';
import { fromInstant, isInstant, toInstant } from './instants.ts';
import type { SessionZone } from './session-zone.ts';

const { Types, TypedParameter } = mysql;

export type Reader = (cell: never) => Cell;

/** For a cell as mysql2 gives it when big numbers, dates and JSON are all asked for as text. */
export function readerOf(field: FieldPacket, session: SessionZone): Reader | undefined {
  const { columnType } = field;
  if (columnType === Types.LONGLONG) return integerFromText;
  if (columnType === Types.FLOAT || columnType === Types.DOUBLE) return float;
  if (!givesInstants(field, session)) return undefined;
  const { shown } = session;
  return (text: string) => toInstant(text, shown);
}

export function givesInstants({ columnType }: FieldPacket, { fixedHome }: SessionZone): boolean {
  return columnType === Types.TIMESTAMP && fixedHome !== undefined;
}

const TYPES: readonly (readonly [ColumnType, ...number[]])[] = [
  ['integer', Types.TINY, Types.SHORT, Types.INT24, Types.LONG, Types.LONGLONG, Types.YEAR],
  ['float', Types.FLOAT, Types.DOUBLE],
  ['decimal', Types.DECIMAL, Types.NEWDECIMAL],
  ['date', Types.DATE],
  ['local time', Types.DATETIME, Types.TIMESTAMP],
  ['json', Types.JSON],
];
const BINARY_CHARSET = 63;

export function columnOf(field: FieldPacket, address: Address, session: SessionZone): Column {
  const { name, columnType, characterSet } = field;
  const isBytes = characterSet === BINARY_CHARSET && columnType !== Types.TIME;
  const type = TYPES.find((types) => types.includes(columnType!))?.[0] ?? (isBytes ? 'bytes' : 'text');
  return { name, type, present: presenterOf(field, address, session) };
}

function presenterOf(field: FieldPacket, { parseTime, zone }: Address, session: SessionZone): Column['present'] {
  const { columnType } = field;
  if (columnType === Types.FLOAT) return shortestSingle;
  const isTime = columnType === Types.DATE || columnType === Types.DATETIME || columnType === Types.TIMESTAMP;
  if (isTime && parseTime) {
    const shownIn = columnType === Types.TIMESTAMP ? session.shown : zone;
    return (cell) => readTime(cell as string, shownIn, zone);
  }
  if (!givesInstants(field, session)) return undefined;
  const home = session.fixedHome!;
  return (cell) => (isInstant(cell) ? fromInstant(cell, home) : cell);
}

function readTime(text: string, shownIn: Zone, loc: Zone): Cell {
  if (text.startsWith('0000-00-00')) return parseIso('0001-01-01');
  const time = tryParseIso(text, shownIn);
  return time === undefined ? text : inZone(time, loc);
}

/** mysql2 would turn these into objects of its own. */
export function isOpaque({ columnType }: FieldPacket): boolean {
  return columnType === Types.GEOMETRY || columnType === Types.VECTOR;
}

/** 0.1, and not the 0.10000000149011612 that the same single-precision number is as a double. */
function shortestSingle(cell: Cell): Cell {
  if (typeof cell !== 'number') return cell;
  for (let digits = 6; digits <= 9; digits++) {
    const shorter = Number(cell.toPrecision(digits));
    if (Math.fround(shorter) === cell) return float(shorter);
  }
  return cell;
}

export function toArgument(cell: Cell, zone: Zone): unknown {
  if (typeof cell === 'string' || typeof cell === 'boolean' || cell === null) return cell;
  if (typeof cell === 'bigint') return cell < 0n ? TypedParameter.BIGINT(cell) : TypedParameter.BIGINT.unsigned(cell);
  if (typeof cell === 'number') {
    if (!Number.isFinite(cell)) throw new Refusal(`MySQL cannot hold the number ${cell}`);
    return Number.isSafeInteger(cell) ? TypedParameter.BIGINT(cell) : cell;
  }
  if (cell instanceof WholeFloat) return cell.value;
  if (cell instanceof NumberText) return cell.text;
  return cell instanceof Uint8Array ? asBuffer(cell) : wallClockText(inZone(cell, zone));
}
