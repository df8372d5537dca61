/** Times as databases spell them, such as `2024-03-05 06:07:08.12+01`. A bound must be spelt as its column is. */
import { fractionDigits } from '../../../core/time/digits.ts';
import { tryParseIso } from '../../../core/time/iso.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { fixedZone, inZone, type Zone } from '../../../core/time/zone.ts';
import { wallClockText } from '../cells.ts';
import type { Cell } from '../driver.ts';

export const HOUR_MS = 3_600_000;
/** No zone is further from UTC than this. */
export const WIDEST_OFFSET_MS = 14 * HOUR_MS;

export interface Spelling {
  /** Between the date and the time. */
  readonly separator: string;
  /** What follows the time, or empty for a time with no zone. */
  readonly suffix: string;
  /** The offset that the suffix stands for, in seconds. */
  readonly offset: number;
}

/** Undefined for a cell that is no such time. */
export function spellingOf(cell: Cell | undefined): Spelling | undefined {
  if (typeof cell !== 'string') return undefined;
  const match = /^\d{4}-\d\d-\d\d(?:([ T])[\d:]+(?:[.,]\d+)?(.*))?$/.exec(cell);
  const time = match && tryParseIso(cell);
  return time ? { separator: match[1] ?? ' ', suffix: match[2] ?? '', offset: time.offset } : undefined;
}

/** To the millisecond. `zone` is for a spelling that has none. */
export function spell(ms: number, { separator, suffix, offset }: Spelling, zone: Zone): string {
  const time = inZone(Timestamp.fromMillis(ms), suffix === '' ? zone : fixedZone('', offset));
  return `${wallClockText(time).slice(0, 19).replace(' ', separator)}.${fractionDigits(time.nanos, 3)}${suffix}`;
}
