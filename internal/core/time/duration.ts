/** Lengths of time to the nanosecond, as Go and ISO 8601 write them, and arithmetic with them. */
import { Refusal } from '../base/errors.ts';
import { daysOf, SECONDS_PER_DAY, wallClock } from './calendar.ts';
import { quoted } from './format.ts';
import { Timestamp } from './timestamp.ts';
import { inZone, zoneOf } from './zone.ts';

const SECOND = 1_000_000_000n;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
const DAY = 24n * HOUR;
/** The average of the Gregorian calendar, 365.2425 days. */
const YEAR = 31_556_952n * SECOND;
const LONGEST = 2n ** 63n - 1n;
/** Digits past this many cannot change a result, or else overflow it. */
const MOST_DIGITS = 30;

function scaled(whole: string, fraction: string, unit: bigint): bigint {
  const digits = whole.replace(/^0+/, '').slice(0, MOST_DIGITS);
  if (fraction === '') return BigInt(digits) * unit;
  const kept = fraction.slice(0, MOST_DIGITS);
  return (BigInt(digits + kept) * unit) / 10n ** BigInt(kept.length);
}

const GO_UNITS: ReadonlyMap<string, bigint> = new Map(
  Object.entries({ ns: 1n, us: 1000n, µs: 1000n, μs: 1000n, ms: 1_000_000n, s: SECOND, m: MINUTE, h: HOUR }),
);
const GO_PIECE = /(\d*)(?:\.(\d*))?([^\d.]*)/y;

/** Nanoseconds in a text such as `-1h30m`. Throws a `Refusal`, in Go's words. */
export function parseGoDuration(text: string): bigint {
  const isNegative = text.startsWith('-');
  let at = isNegative || text.startsWith('+') ? 1 : 0;
  if (text.slice(at) === '0') return 0n;
  const invalid = (): Refusal => new Refusal(`time: invalid duration ${quoted(text)}`);
  let total = 0n;
  do {
    GO_PIECE.lastIndex = at;
    const [piece, whole = '', fraction = '', name = ''] = GO_PIECE.exec(text)!;
    if (whole === '' && fraction === '') throw invalid();
    const unit = GO_UNITS.get(name);
    const problem = name === '' ? 'missing unit' : `unknown unit ${quoted(name)}`;
    if (unit === undefined) throw new Refusal(`time: ${problem} in duration ${quoted(text)}`);
    total += scaled(whole, fraction, unit);
    at += piece.length;
  } while (at < text.length);
  if (total > (isNegative ? LONGEST + 1n : LONGEST)) throw invalid();
  return isNegative ? -total : total;
}

/** An ISO 8601 duration. Months and days are steps of the calendar, so their length depends on where they start. */
export interface Period {
  readonly months: number;
  readonly days: number;
  readonly nanos: bigint;
  /** All of it, counting a day as 24 hours and years and months at their average. */
  readonly averageNanos: bigint;
}

const PERIOD_UNITS: ReadonlyMap<string, { nanos: bigint; months?: number; days?: number }> = new Map([
  ['Y', { nanos: YEAR, months: 12 }],
  ['M', { nanos: YEAR / 12n, months: 1 }],
  ['W', { nanos: 7n * DAY, days: 7 }],
  ['D', { nanos: DAY, days: 1 }],
  ['TH', { nanos: HOUR }],
  ['TM', { nanos: MINUTE }],
  ['TS', { nanos: SECOND }],
]);
const PERIOD_PIECE = /T|(-?)(?=[.,]?\d)(\d*)(?:[.,](\d*))?([YMWDHS])/gy;

/** Reads a text such as `P1DT2H30M`. Throws a `Refusal`. */
export function parsePeriod(text: string): Period {
  const [, sign, body = ''] = /^([-+]?)P(.*)$/.exec(text) ?? [];
  const invalid = (): Refusal => new Refusal(`${quoted(text)} is not an ISO 8601 duration, such as P1DT2H30M`);
  const period = { months: 0, days: 0, nanos: 0n, averageNanos: 0n };
  const seen = new Set<string>();
  let [section, length, hasFraction, followsCalendar] = ['', 0, false, true];
  for (const [piece, minus, whole = '', fraction = '', letter] of body.matchAll(PERIOD_PIECE)) {
    length += piece.length;
    if (piece === 'T' && section === '') {
      section = 'T';
      continue;
    }
    const unit = PERIOD_UNITS.get(section + letter);
    if (unit === undefined || seen.has(section + letter) || (hasFraction && /[1-9]/.test(piece))) throw invalid();
    seen.add(section + letter);
    hasFraction ||= /[1-9]/.test(fraction);
    if (hasFraction && section === '') followsCalendar = false;
    const direction = (minus === '-') === (sign === '-') ? 1 : -1;
    const nanos = BigInt(direction) * scaled(whole, fraction, unit.nanos);
    period.averageNanos += nanos;
    period.months += direction * Number(whole) * (unit.months ?? 0);
    period.days += direction * Number(whole) * (unit.days ?? 0);
    if (section === 'T') period.nanos += nanos;
  }
  if (seen.size === 0 || length < body.length) throw invalid();
  return followsCalendar ? period : { ...period, months: 0, days: 0, nanos: period.averageNanos };
}

/** Adds a period, or with a `direction` of -1 takes it away. A day past the end of a month runs on into the next. */
export function addPeriod(time: Timestamp, { months, days, nanos }: Period, direction: 1 | -1): Timestamp {
  const zone = zoneOf(time);
  let { seconds } = time;
  if (months !== 0 || days !== 0) {
    const clock = wallClock(seconds + time.offset);
    const monthIndex = clock.year * 12 + clock.month - 1 + direction * months;
    const year = Math.floor(monthIndex / 12);
    const date = daysOf(year, monthIndex - year * 12 + 1, clock.day + direction * days);
    const wall = checkedSeconds(seconds + time.offset + (date - clock.days) * SECONDS_PER_DAY);
    // This lands where Go does when the time is skipped or repeated.
    seconds = wall - zone.offsetAt(wall - zone.offsetAt(wall));
  }
  return inZone(fromNanos(toNanos(new Timestamp(seconds, time.nanos)) + BigInt(direction) * nanos), zone);
}

/** From 0001-01-01, a Monday, to 1970-01-01. */
const NANOS_BEFORE_EPOCH = 719_162n * DAY;

/** The nearest multiple of `step`, counted in UTC from the year 1. Half rounds up. */
export function roundTime(time: Timestamp, step: bigint): Timestamp {
  if (step <= 0n) return time;
  const nanos = toNanos(time);
  const past = (((nanos + NANOS_BEFORE_EPOCH) % step) + step) % step;
  return inZone(fromNanos(nanos - past + (past * 2n < step ? 0n : step)), zoneOf(time));
}

/** Nanoseconds since 1970. */
export function toNanos({ seconds, nanos }: Timestamp): bigint {
  return BigInt(seconds) * SECOND + BigInt(nanos);
}

function fromNanos(total: bigint): Timestamp {
  const nanos = ((total % SECOND) + SECOND) % SECOND;
  return new Timestamp(checkedSeconds(Number((total - nanos) / SECOND)), Number(nanos));
}

/** Throws a `Refusal` for a time hundreds of millions of years away, whose seconds a number cannot count. */
export function checkedSeconds(seconds: number): number {
  if (!Number.isSafeInteger(seconds)) throw new Refusal('the time is out of range');
  return seconds;
}
