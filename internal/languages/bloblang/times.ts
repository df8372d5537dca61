/** How Bloblang reads a time from a value, and counts one from 1970. */
import { integer } from '../../core/message/value.ts';
import { checkedSeconds } from '../../core/time/duration.ts';
import { goLayout } from '../../core/time/go-layout.ts';
import { Timestamp } from '../../core/time/timestamp.ts';
import { inZone, localZone } from '../../core/time/zone.ts';
import { asFailure, Failure, wrongType } from './failure.ts';
import type { Kind } from './kinds.ts';
import { floatOf, isNumeric, isTextual, MAX_INT64, MIN_INT64, toText } from './values.ts';

export const RFC_3339 = goLayout('2006-01-02T15:04:05.999999999Z07:00');

/** A timestamp, a string in RFC 3339, or seconds since 1970, which are shown in the machine's zone. */
export const timeKind: Kind<Timestamp> = {
  name: 'timestamp',
  read(value) {
    if (value instanceof Timestamp) return value;
    try {
      if (isTextual(value)) return RFC_3339.parse(toText(value));
      return isNumeric(value) ? fromSeconds(floatOf(value)) : wrongType(value, 'number', 'string');
    } catch (error) {
      return asFailure(error);
    }
  },
};

function fromSeconds(value: number): Timestamp {
  const whole = checkedSeconds(Math.trunc(value)) || 0;
  const nanos = Math.trunc((value - whole) * 1e9) || 0;
  return inZone(nanos < 0 ? new Timestamp(whole - 1, nanos + 1e9) : new Timestamp(whole, nanos), localZone());
}

/** Each unit of Unix time: how its names end, what it is called, and how many make a second. */
export const UNIX_UNITS = [
  ['', 'seconds', 1],
  ['_milli', 'milliseconds', 1e3],
  ['_micro', 'microseconds', 1e6],
  ['_nano', 'nanoseconds', 1e9],
] as const;

export function unixTime({ seconds, nanos }: Timestamp, perSecond: number): number | bigint | Failure {
  const fraction = Math.floor(nanos / (1e9 / perSecond));
  if (Number.isSafeInteger((Math.abs(seconds) + 1) * perSecond)) return seconds * perSecond + fraction;
  return checkedInteger(BigInt(seconds) * BigInt(perSecond) + BigInt(fraction));
}

export function checkedInteger(value: bigint): number | bigint | Failure {
  return value >= MIN_INT64 && value <= MAX_INT64
    ? integer(value)
    : new Failure('the result overflows a 64-bit integer');
}
