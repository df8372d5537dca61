/**
 * The cell of a TIMESTAMP is its time in UTC with a mark, as in `2026-03-05 06:07:08.120-00:00`. So polling needs no
 * setting to read it, and a stored cursor keeps its meaning in any session. The mark never reaches a message.
 */
import { tryParseIso } from '../../../../core/time/iso.ts';
import { inZone, UTC, type Zone } from '../../../../core/time/zone.ts';
import { wallClockText } from '../../cells.ts';
import type { Cell } from '../../driver.ts';

/** RFC 3339's way to say that a time is in UTC and has no local offset. */
const MARK = '-00:00';
const MARKED = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?-00:00$/;
const TO_SECOND = 19;

export function isInstant(cell: Cell | undefined): cell is string {
  return typeof cell === 'string' && MARKED.test(cell);
}

/** A zero date is no instant, and stays as it is. */
export function toInstant(wallClock: string, zone: Zone): string {
  return wallClock.startsWith('0000') ? wallClock : moved(wallClock, zone, UTC) + MARK;
}

export function fromInstant(instant: string, zone: Zone): string {
  return moved(instant.slice(0, -MARK.length), UTC, zone);
}

/** Keeps the digits of the fraction as they are. */
function moved(wallClock: string, from: Zone, to: Zone): string {
  const time = from === to ? undefined : tryParseIso(wallClock, from);
  if (time === undefined) return wallClock;
  return wallClockText(inZone(time, to)).slice(0, TO_SECOND) + wallClock.slice(TO_SECOND);
}
