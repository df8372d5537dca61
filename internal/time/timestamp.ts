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

  /** RFC 3339, with as many digits of the fraction as it needs. */
  toString(): string {
    const wallClock = new Date((this.seconds + this.offset) * 1000).toISOString().slice(0, -5);
    const fraction = this.nanos === 0 ? '' : `.${String(this.nanos).padStart(9, '0').replace(/0+$/, '')}`;
    if (this.offset === 0) return `${wallClock}${fraction}Z`;
    const hoursAndMinutes = new Date(Math.abs(this.offset) * 1000).toISOString().slice(11, 16);
    return `${wallClock}${fraction}${this.offset < 0 ? '-' : '+'}${hoursAndMinutes}`;
  }
}
