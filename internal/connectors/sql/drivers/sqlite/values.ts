import { Refusal } from '../../../../core/base/errors.ts';
import { NumberText, WholeFloat } from '../../../../core/message/value.ts';
import { offsetText } from '../../../../core/time/digits.ts';
import { tryParseIso } from '../../../../core/time/iso.ts';
import type { Timestamp } from '../../../../core/time/timestamp.ts';
import { inZone, UTC, zoneOf } from '../../../../core/time/zone.ts';
import { wallClockText } from '../../cells.ts';
import type { Cell, Column } from '../../driver.ts';
import type { Address } from './dsn.ts';
import type { Stored } from './protocol.ts';
import { sqliteTables } from './tables.ts';

export function columnOf({ name, type }: { name: string; type: string | null }): Column {
  const isTime = /^(?:DATE|DATETIME|TIMESTAMP)$/i.test(type ?? '');
  const own = sqliteTables.typeOf(type ?? '');
  // A DECIMAL here holds integers and floats, so its values say more than its name.
  return { name, type: own === 'decimal' ? undefined : own, present: isTime ? presentTime : undefined };
}

/** Any column can hold anything, so what is not a time stays as it is. */
function presentTime(cell: Cell): Cell {
  return (typeof cell === 'string' && cell[4] === '-' && tryParseIso(cell.replace(/ m=\S+$/, ''))) || cell;
}

export function toCells(stored: Stored[]): Cell[] {
  const cells = stored as Cell[];
  for (let index = 0; index < stored.length; index++) {
    const cell = stored[index];
    if (Array.isArray(cell)) cells[index] = new WholeFloat(cell[0]);
  }
  return cells;
}

export function toStored(cell: Cell, address: Address): Stored {
  if (typeof cell === 'string' || cell === null || cell instanceof Uint8Array) return cell;
  if (typeof cell === 'boolean') return Number(cell);
  if (typeof cell === 'number') {
    if (Number.isNaN(cell)) throw new Refusal('SQLite cannot hold the number NaN');
    return cell;
  }
  if (typeof cell === 'bigint') {
    if (!fitsInteger(cell)) throw new Refusal(`${cell} is too large for a SQLite integer`);
    return cell;
  }
  if (cell instanceof WholeFloat) return [cell.value];
  if (!(cell instanceof NumberText)) return address.writesGoTimes ? goTime(cell) : sqliteTime(cell);
  // As text it keeps every digit, and a column of numbers converts it.
  return /^-?\d{1,19}$/.test(cell.text) && fitsInteger(BigInt(cell.text)) ? BigInt(cell.text) : cell.text;
}

function fitsInteger(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

/** SQLite reads only offsets of whole minutes, and of less than 15 hours. */
function sqliteTime(time: Timestamp): string {
  const shown = time.offset % 60 === 0 && Math.abs(time.offset) < 15 * 3600 ? time : inZone(time, UTC);
  return wallClockText(shown) + offsetText(shown.offset, ':');
}

function goTime(time: Timestamp): string {
  const offset = offsetText(time.offset, '');
  return `${wallClockText(time)} ${offset} ${zoneOf(time).abbreviationAt(time.seconds) || offset}`;
}
