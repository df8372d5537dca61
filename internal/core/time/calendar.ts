/** The Gregorian calendar as plain arithmetic, which is several times faster than `Date` and has no limit on the year. */

export const SECONDS_PER_DAY = 86_400;

const DAYS_PER_400_YEARS = 146_097;
/** Years are counted from 1 March here, so that the leap day comes last. This is 0000-03-01 to 1970-01-01. */
const DAYS_BEFORE_EPOCH = 719_468;

/** What a clock and a calendar on the wall show. Months and days count from 1. */
export interface WallClock {
  readonly year: number;
  readonly month: number;
  readonly day: number;
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  /** Since 1970-01-01. */
  readonly days: number;
}

export function isLeapYear(year: number): boolean {
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
}

export function daysInMonth(year: number, month: number): number {
  if (month === 2) return isLeapYear(year) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}

/** Days since 1970-01-01. A day past the end of the month runs on into the next. */
export function daysOf(year: number, month: number, day: number): number {
  const years = month > 2 ? year : year - 1;
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  const daysSinceMarch = Math.floor((153 * (month > 2 ? month - 3 : month + 9) + 2) / 5) + day - 1;
  return years * 365 + leapDays + daysSinceMarch - DAYS_BEFORE_EPOCH;
}

/** `seconds` counts from when the same clock showed 1970-01-01 00:00:00. */
export function wallClock(seconds: number): WallClock {
  const days = Math.floor(seconds / SECONDS_PER_DAY);
  const time = (seconds - days * SECONDS_PER_DAY) | 0;
  const era = Math.floor((days + DAYS_BEFORE_EPOCH) / DAYS_PER_400_YEARS);
  const dayOfEra = (days + DAYS_BEFORE_EPOCH - era * DAYS_PER_400_YEARS) | 0;
  const yearOfEra =
    ((dayOfEra - ((dayOfEra / 1460) | 0) + ((dayOfEra / 36_524) | 0) - ((dayOfEra / 146_096) | 0)) / 365) | 0;
  const daysSinceMarch = dayOfEra - (365 * yearOfEra + (yearOfEra >> 2) - ((yearOfEra / 100) | 0));
  const monthsSinceMarch = ((5 * daysSinceMarch + 2) / 153) | 0;
  return {
    year: era * 400 + yearOfEra + (monthsSinceMarch < 10 ? 0 : 1),
    month: monthsSinceMarch < 10 ? monthsSinceMarch + 3 : monthsSinceMarch - 9,
    day: daysSinceMarch - (((153 * monthsSinceMarch + 2) / 5) | 0) + 1,
    hour: (time / 3600) | 0,
    minute: ((time / 60) | 0) % 60,
    second: time % 60,
    days,
  };
}

/** From 0 for Sunday. */
export function weekday(days: number): number {
  return (((days + 4) % 7) + 7) % 7;
}

/** From 1. */
export function dayOfYear({ year, days }: WallClock): number {
  return days - daysOf(year, 1, 0);
}

/** The ISO 8601 week, which belongs to the year of its Thursday. */
export function isoWeek(days: number): { year: number; week: number } {
  const thursday = wallClock((days + 3 - weekday(days - 1)) * SECONDS_PER_DAY);
  return { year: thursday.year, week: Math.ceil(dayOfYear(thursday) / 7) };
}
