/** The built-ins for times: seconds since 1970, or an array of year, month from 0, day, hour, minute, second and so on. */
import { LRUCache } from 'lru-cache';
import type { Value } from '../../core/message/value.ts';
import { dayOfYear, daysOf, SECONDS_PER_DAY, wallClock, weekday } from '../../core/time/calendar.ts';
import { checkedSeconds } from '../../core/time/duration.ts';
import type { TimeFormat } from '../../core/time/format.ts';
import { strftime } from '../../core/time/strftime.ts';
import { Timestamp } from '../../core/time/timestamp.ts';
import { fromWallClock, inZone, localZone, UTC, type Zone } from '../../core/time/zone.ts';
import { plainAll, type Builtins } from './filter.ts';
import { asArray, asFloat, asText, expected, isNumber } from './values.ts';

const formats = new LRUCache<string, TimeFormat>({ max: 64, memoMethod: (source) => strftime(source) });

function instant(seconds: number): Timestamp {
  const whole = checkedSeconds(Math.floor(seconds));
  return new Timestamp(whole, Math.floor((seconds - whole) * 1e9));
}

function brokenDown(time: Timestamp, zone: Zone): Value {
  const clock = wallClock(time.seconds + inZone(time, zone).offset);
  const { year, month, day, hour, minute, second, days } = clock;
  return [year, month - 1, day, hour, minute, second + time.nanos / 1e9, weekday(days), dayOfYear(clock) - 1];
}

/** The seconds at which a clock in UTC shows this time. */
function wallSeconds(parts: Value): number {
  if (asArray(parts).length < 6) expected('a broken-down time', parts);
  const [year, month, day, hour, minute, second] = asArray(parts).map(asFloat) as [
    number,
    number,
    number,
    number,
    number,
    number,
  ];
  const days = daysOf(year + Math.floor(month / 12), month - 12 * Math.floor(month / 12) + 1, day);
  return days * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;
}

function format(value: Value, layout: Value, zone: Zone): string {
  const time = instant(isNumber(value) ? Number(value) : wallSeconds(value));
  return formats
    .memo(asText(layout))
    .format(isNumber(value) ? time : fromWallClock(time.seconds, time.nanos, zone), zone);
}

export const TIMES: Builtins = plainAll({
  'now/0': () => Date.now() / 1000,
  'gmtime/0': (seconds) => brokenDown(instant(asFloat(seconds)), UTC),
  'localtime/0': (seconds) => brokenDown(instant(asFloat(seconds)), localZone()),
  'mktime/0': wallSeconds,
  'strftime/1': (value, layout) => format(value, layout, UTC),
  'strflocaltime/1': (value, layout) => format(value, layout, localZone()),
  'strptime/1': (text, layout) => brokenDown(formats.memo(asText(layout)).parse(asText(text)), UTC),
});
