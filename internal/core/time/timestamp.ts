import { wallClock } from './calendar.ts';
import { offsetText, padded, shortestFraction, twoDigits } from './digits.ts';

/** An instant to the nanosecond, and the zone that it is shown in. */
export class Timestamp {
  constructor(
    /** Whole seconds since 1970-01-01T00:00:00Z. */
    readonly seconds: number,
    /** From 0 to 999,999,999. */
    readonly nanos: number = 0,
    /** Seconds east of UTC. */
    readonly offset: number = 0,
    /** The IANA name or abbreviation that the offset came from, if any. */
    readonly zone: string = '',
  ) {}

  static fromMillis(millis: number): Timestamp {
    const seconds = Math.floor(millis / 1000);
    return new Timestamp(seconds, Math.floor((millis - seconds * 1000) * 1e6));
  }

  /** Whole milliseconds since 1970, rounded down. */
  toMillis(): number {
    return this.seconds * 1000 + Math.floor(this.nanos / 1e6);
  }

  /** Negative if this instant is the earlier one, and 0 if they are the same. */
  compare(other: Timestamp): number {
    return this.seconds - other.seconds || this.nanos - other.nanos;
  }

  /** RFC 3339, with as many digits of the fraction as it needs. */
  toString(): string {
    const wall = this.seconds + this.offset;
    const minute = Math.floor(wall / 60);
    const fraction = this.nanos === 0 ? '' : `.${shortestFraction(this.nanos, 9)}`;
    const offset = this.offset === 0 ? 'Z' : offsetText(this.offset, ':');
    return minuteText(minute) + (twoDigits(wall - minute * 60) + fraction + offset);
  }
}

let last = { minutes: NaN, text: '' };

/** Neighbouring rows mostly share their minute. */
function minuteText(minutes: number): string {
  if (minutes !== last.minutes) {
    const { year, month, day, hour, minute } = wallClock(minutes * 60);
    const text = `${padded(year, 4)}-${twoDigits(month)}-${twoDigits(day)}T${twoDigits(hour)}:${twoDigits(minute)}:`;
    last = { minutes, text };
  }
  return last.text;
}
