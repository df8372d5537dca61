import { daysInMonth, daysOf, isLeapYear, SECONDS_PER_DAY, wallClock } from './calendar.ts';
import { isDigitAt, NANOS_PER_STEP } from './digits.ts';
import { Timestamp } from './timestamp.ts';
import { fromWallClock, inZone, localZone, UTC, type Zone } from './zone.ts';

/** The value of a field that the text has not given, and the result of a read that found nothing. */
export const ABSENT = -1;

const OFFSET = /([-+])(\d\d)(?:(:?)(\d\d)(?:\3(\d\d))?)?/y;

/** A place in a text, and the fields of a time that were found before it. */
export class Reading {
  at = 0;
  century = ABSENT;
  month = ABSENT;
  day = ABSENT;
  dayOfYear = ABSENT;
  week = ABSENT;
  weekday = ABSENT;
  hour = 0;
  minute = 0;
  second = 0;
  nanos = 0;
  /** 0 before noon and 1 after it, on a 12-hour clock. */
  half = ABSENT;
  offset: number | undefined = undefined;
  abbreviation = '';
  /** A zone that the text itself names. */
  zone: Zone | undefined = undefined;
  /** Seconds since 1970, which leave no use for the date and the time of day. */
  instant: number | undefined = undefined;
  /** Why the time is impossible, if it is. */
  problem = '';

  constructor(
    readonly text: string,
    public year: number,
  ) {}

  get isAtEnd(): boolean {
    return this.at === this.text.length;
  }

  /** Notes the problem, and returns false for the caller to pass on. */
  impossible(problem: string): false {
    this.problem = problem;
    return false;
  }

  skip(character: string): boolean {
    if (this.text[this.at] !== character) return false;
    this.at++;
    return true;
  }

  /** `pattern` must be sticky. */
  match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match !== null) this.at = pattern.lastIndex;
    return match;
  }

  digits(fewest: number, most: number): number {
    const { text, at } = this;
    let value = 0;
    let end = at;
    for (const limit = Math.min(text.length, at + most); end < limit; end++) {
      const digit = text.charCodeAt(end) - 0x30;
      if (digit < 0 || digit > 9) break;
      value = value * 10 + digit;
    }
    if (end - at < fewest) return ABSENT;
    this.at = end;
    return value;
  }

  /** Reads the digits of a fraction of a second. Those past the ninth are dropped. */
  fraction(fewest: number, most: number): boolean {
    const start = this.at;
    const value = this.digits(Math.min(fewest, 9), Math.min(most, 9));
    if (value === ABSENT) return false;
    this.nanos = value * NANOS_PER_STEP[this.at - start]!;
    while (this.at - start < most && isDigitAt(this.text, this.at)) this.at++;
    return this.at - start >= fewest;
  }

  /** Reads a point or comma and the fraction after it, if they are next. */
  optionalFraction(): true {
    if (isDigitAt(this.text, this.at + 1) && (this.skip('.') || this.skip(','))) this.fraction(1, Infinity);
    return true;
  }

  /** Reads `Z`, `+01`, `+0100`, `+01:00` or `+01:00:00`. */
  anyOffset(): boolean {
    if (this.skip('Z')) return this.setOffset('+');
    const match = this.match(OFFSET);
    return match !== null && this.setOffset(match[1]!, match[2], match[4], match[5]);
  }

  setOffset(sign: string, hours: string = '', minutes: string = '', seconds: string = ''): boolean {
    if (Number(hours) > 24) return this.impossible('time zone offset hour out of range');
    if (Number(minutes) > 60) return this.impossible('time zone offset minute out of range');
    if (Number(seconds) > 60) return this.impossible('time zone offset second out of range');
    const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
    this.offset = sign === '-' && size > 0 ? -size : size;
    return true;
  }

  /** The time that was read, in `zone` unless the text said otherwise. Undefined if the calendar has no such day. */
  finish(zone: Zone): Timestamp | undefined {
    const { nanos, offset, abbreviation } = this;
    if (this.instant !== undefined) {
      const time = new Timestamp(this.instant, nanos, offset, abbreviation);
      return offset === undefined ? inZone(time, this.zone ?? zone) : time;
    }
    if (this.century !== ABSENT) this.year = this.century * 100 + (this.year % 100);
    if (this.dayOfYear !== ABSENT && !this.applyDayOfYear()) return undefined;
    const month = this.month === ABSENT ? 1 : this.month;
    const day = this.day === ABSENT ? 1 : this.day;
    if (day < 1 || day > daysInMonth(this.year, month)) return void this.impossible('day out of range');
    const hour = this.half === ABSENT || this.hour > 12 ? this.hour : (this.hour % 12) + this.half * 12;
    const wall = daysOf(this.year, month, day) * SECONDS_PER_DAY + hour * 3600 + this.minute * 60 + this.second;
    if (offset !== undefined) return new Timestamp(wall - offset, nanos, offset, abbreviation);
    return abbreviation === '' ? fromWallClock(wall, nanos, this.zone ?? zone) : abbreviated(wall, nanos, abbreviation);
  }

  private applyDayOfYear(): boolean {
    const { year, dayOfYear } = this;
    if (dayOfYear < 1 || dayOfYear > (isLeapYear(year) ? 366 : 365)) return this.impossible('day-of-year out of range');
    const { month, day } = wallClock(daysOf(year, 1, dayOfYear) * SECONDS_PER_DAY);
    if (this.month !== ABSENT && this.month !== month) return this.impossible('day-of-year does not match month');
    if (this.day !== ABSENT && this.day !== day) return this.impossible('day-of-year does not match day');
    this.month = month;
    this.day = day;
    return true;
  }
}

const HALF_A_YEAR = 182 * SECONDS_PER_DAY;

/** An abbreviation does not settle an offset. As in Go, those of the machine's zone count and others stand for UTC. */
function abbreviated(wall: number, nanos: number, abbreviation: string): Timestamp {
  const local = abbreviation === 'UTC' ? UTC : localZone();
  const sample = [wall, wall - HALF_A_YEAR].find((seconds) => local.abbreviationAt(seconds) === abbreviation);
  if (sample === undefined) return new Timestamp(wall, nanos, 0, abbreviation);
  return inZone(new Timestamp(wall - local.offsetAt(sample), nanos), local);
}
