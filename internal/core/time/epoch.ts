/** Times that are counted from 1970. */
import { Refusal } from '../base/errors.ts';
import { quoted } from './format.ts';
import { Timestamp } from './timestamp.ts';

/** For each format, how many digits lie between its unit and a nanosecond. */
const DIGITS_PER_UNIT = { unix_epoch: 9, unix_epoch_ms: 6, unix_epoch_us: 3, unix_epoch_ns: 0 };
const END_OF_9999 = 253_402_300_800;

export type EpochFormat = keyof typeof DIGITS_PER_UNIT;
export const EPOCH_FORMATS = Object.keys(DIGITS_PER_UNIT) as readonly EpochFormat[];

export function isEpochFormat(format: string): format is EpochFormat {
  return Object.hasOwn(DIGITS_PER_UNIT, format);
}

/** Throws a `Refusal`. */
export function parseEpoch(text: string, format: EpochFormat): Timestamp {
  const [, sign, whole, fraction = ''] = /^(-?)(\d{1,21})(?:\.(\d+))?$/.exec(text) ?? [];
  if (whole === undefined) throw new Refusal(`${quoted(text)} is not a number`);
  const digits = DIGITS_PER_UNIT[format];
  // Counted in whole nanoseconds, since a float would not keep the last digits.
  const nanos = BigInt(sign + whole + fraction.padEnd(digits, '0').slice(0, digits));
  const rest = ((nanos % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n;
  const seconds = Number((nanos - rest) / 1_000_000_000n);
  if (Math.abs(seconds) < END_OF_9999) return new Timestamp(seconds, Number(rest));
  throw new Refusal(`${text} is after the year 9999${format === 'unix_epoch' ? '; is the type unix_epoch_ms?' : ''}`);
}
