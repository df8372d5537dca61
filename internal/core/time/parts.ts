/** The parts that the three kinds of format share. */
import { dayOfYear, weekday, type WallClock } from './calendar.ts';
import { offsetText, padded } from './digits.ts';
import type { Part } from './format.ts';
import { ABSENT, type Reading } from './reading.ts';
import { zoneOf } from './zone.ts';

/** A number that a clock or a calendar shows. */
export interface Field {
  /** For error messages. */
  readonly name: string;
  readonly least: number;
  readonly most: number;
  get(clock: WallClock): number;
  set(reading: Reading, value: number): void;
}

export function field(name: string, least: number, most: number, get: Field['get'], set: Field['set']): Field {
  return { name, least, most, get, set };
}

export const YEAR = field(
  'year',
  0,
  9999,
  (clock) => clock.year,
  (reading, year) => (reading.year = year),
);
/** From 1969 to 2068, as POSIX has it. */
export const SHORT_YEAR = field(
  'year',
  0,
  99,
  (clock) => Math.abs(clock.year) % 100,
  (reading, year) => (reading.year = year + (year < 69 ? 2000 : 1900)),
);
export const MONTH = field(
  'month',
  1,
  12,
  (clock) => clock.month,
  (reading, month) => (reading.month = month),
);
export const DAY = field(
  'day',
  1,
  31,
  (clock) => clock.day,
  (reading, day) => (reading.day = day),
);
export const DAY_OF_YEAR = field('day-of-year', 1, 366, dayOfYear, (reading, day) => (reading.dayOfYear = day));
/** Read, but not checked against the date. */
export const WEEKDAY = field(
  'weekday',
  0,
  6,
  (clock) => weekday(clock.days),
  (reading, day) => (reading.weekday = day),
);
export const HOUR = field(
  'hour',
  0,
  23,
  (clock) => clock.hour,
  (reading, hour) => (reading.hour = hour),
);
export const HOUR_OF_HALF: Field = { ...HOUR, most: 12, get: (clock) => clock.hour % 12 || 12 };
export const HALF = field(
  'half of the day',
  0,
  1,
  (clock) => (clock.hour < 12 ? 0 : 1),
  (reading, half) => (reading.half = half),
);
export const MINUTE = field(
  'minute',
  0,
  59,
  (clock) => clock.minute,
  (reading, minute) => (reading.minute = minute),
);
export const SECOND = field(
  'second',
  0,
  59,
  (clock) => clock.second,
  (reading, second) => (reading.second = second),
);

/** Reads a field's digits, and checks its range. */
export function readNumber(reading: Reading, of: Field, fewestDigits: number, mostDigits: number): boolean {
  const value = reading.digits(fewestDigits, mostDigits);
  if (value === ABSENT) return false;
  if (value < of.least || value > of.most) return reading.impossible(`${of.name} out of range`);
  of.set(reading, value);
  return true;
}

/** A number padded to `width`. A text must have at least `fewestDigits` of it. */
export function numberPart(of: Field, width: number, fewestDigits: number = width, pad: string = '0'): Part {
  const mostDigits = String(of.most).length;
  return {
    write: (clock) => padded(of.get(clock), width, pad),
    read(reading) {
      if (pad === ' ') for (let spaces = 1; spaces < mostDigits; spaces++) reading.skip(' ');
      return readNumber(reading, of, fewestDigits, mostDigits);
    },
  };
}

/** A field shown by name, from its least value up. A text may have any letter case, and the names of `alternatives`. */
export function namePart(of: Field, names: readonly string[], alternatives: readonly (readonly string[])[] = []): Part {
  const longestFirst = [names, ...alternatives]
    .flatMap((list) => list.map((name, index) => ({ name: name.toLowerCase(), value: of.least + index })))
    .sort((left, right) => right.name.length - left.name.length);
  const longest = longestFirst[0]!.name.length;
  return {
    write: (clock) => names[of.get(clock) - of.least]!,
    read(reading) {
      const ahead = reading.text.slice(reading.at, reading.at + longest).toLowerCase();
      const found = longestFirst.find(({ name }) => ahead.startsWith(name));
      if (found === undefined) return false;
      reading.at += found.name.length;
      of.set(reading, found.value);
      return true;
    },
  };
}

export function literalPart(text: string): Part {
  return {
    write: () => text,
    read(reading) {
      if (text.length === 1) return reading.skip(text);
      if (!reading.text.startsWith(text, reading.at)) return false;
      reading.at += text.length;
      return true;
    },
  };
}

/** Such as `CEST`, or the offset where the zone has no name. */
export const writeAbbreviation: Part['write'] = (_, time) =>
  zoneOf(time).abbreviationAt(time.seconds) || offsetText(time.offset, '');

export const MONTH_NAMES: readonly string[] =
  'January February March April May June July August September October November December'.split(' ');
export const WEEKDAY_NAMES: readonly string[] = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
export const SHORT_MONTH_NAMES: readonly string[] = MONTH_NAMES.map((name) => name.slice(0, 3));
export const SHORT_WEEKDAY_NAMES: readonly string[] = WEEKDAY_NAMES.map((name) => name.slice(0, 3));
