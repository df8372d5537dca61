/** Times that start with a four-digit year, so that day and month cannot be mistaken for each other. */
import { Refusal } from '../base/errors.ts';
import { isDigitAt } from './digits.ts';
import { quoted } from './format.ts';
import { ABSENT, Reading } from './reading.ts';
import type { Timestamp } from './timestamp.ts';
import { UTC, type Zone } from './zone.ts';

/**
 * Reads `2024-03-05T06:07:08.123+01:00` and its kin: `/` or `.` in the date, a space for the `T`, no seconds or no time at
 * all, any spelling of the offset, or `20240305T060708Z`. A text with no offset is read in `zone`. Throws a `Refusal`.
 */
export function parseIso(text: string, zone: Zone = UTC): Timestamp {
  const reading = new Reading(text, 0);
  const time = readIso(reading) ? reading.finish(zone) : undefined;
  if (time !== undefined) return time;
  if (reading.problem !== '') throw new Refusal(`${quoted(text)} is not a possible time: ${reading.problem}`);
  const advice = /^\d\d?[-/.]\d\d?[-/.]\d/.test(text) ? 'to say which number is the day' : 'for any other spelling';
  throw new Refusal(`${quoted(text)} is not a time such as 2024-03-05 06:07:08; set a format ${advice}`);
}

/** As `parseIso`, but undefined where that throws. */
export function tryParseIso(text: string, zone: Zone = UTC): Timestamp | undefined {
  const reading = new Reading(text, 0);
  return readIso(reading) ? reading.finish(zone) : undefined;
}

function readIso(reading: Reading): boolean {
  const isPacked = isDigitAt(reading.text, 4);
  if (!readDate(reading, isPacked)) return false;
  // Eight digits alone may be any number, or have the day first.
  if (reading.isAtEnd) return !isPacked;
  const hasTime = reading.skip('T') || (!isPacked && (reading.skip(' ') || reading.skip('t')));
  return hasTime && readTime(reading, isPacked) && (reading.isAtEnd || readOffset(reading)) && reading.isAtEnd;
}

function readDate(reading: Reading, isPacked: boolean): boolean {
  reading.year = reading.digits(4, 4);
  const separator = reading.text[4];
  if (reading.year === ABSENT || !(isPacked || reading.skip('-') || reading.skip('/') || reading.skip('.')))
    return false;
  reading.month = reading.digits(isPacked ? 2 : 1, 2);
  if (reading.month === ABSENT || !(isPacked || reading.skip(separator!))) return false;
  reading.day = reading.digits(isPacked ? 2 : 1, 2);
  if (reading.day === ABSENT) return false;
  return (reading.month >= 1 && reading.month <= 12) || reading.impossible('month out of range');
}

function readTime(reading: Reading, isPacked: boolean): boolean {
  reading.hour = reading.digits(isPacked ? 2 : 1, 2);
  if (reading.hour === ABSENT || !(isPacked || reading.skip(':'))) return false;
  reading.minute = reading.digits(2, 2);
  if (isPacked ? isDigitAt(reading.text, reading.at) : reading.skip(':')) {
    reading.second = reading.digits(2, 2);
    reading.optionalFraction();
  }
  if (reading.minute === ABSENT || reading.second === ABSENT) return false;
  if (reading.hour > 23) return reading.impossible('hour out of range');
  if (reading.minute > 59) return reading.impossible('minute out of range');
  return reading.second <= 59 || reading.impossible('second out of range');
}

const NAME_OF_UTC = /z|UTC|GMT/y;
/** Go's drivers store times as `… +0100 CET`. */
const ABBREVIATION = / (?:[A-Z]{3,5}|[-+]\d+)/y;

function readOffset(reading: Reading): boolean {
  reading.skip(' ');
  if (!reading.anyOffset()) return reading.match(NAME_OF_UTC) !== null && reading.setOffset('+');
  if (!reading.isAtEnd) reading.match(ABBREVIATION);
  return true;
}
