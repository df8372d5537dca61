/** What is special about a cursor whose first column is a date or a time. */
import { wallClock } from '../../../core/time/calendar.ts';
import { tryParseIso } from '../../../core/time/iso.ts';
import { fixedZone, type Zone } from '../../../core/time/zone.ts';
import type { Cell } from '../driver.ts';
import { HOUR_MS, spell, spellingOf, WIDEST_OFFSET_MS } from '../polling/time-text.ts';

/** With no zone given, a time is in the future only if it is so everywhere. */
const EASTERNMOST = fixedZone('', WIDEST_OFFSET_MS / 1000);

export function timeOf(cell: Cell | undefined, zone: Zone | undefined): number | undefined {
  return spellingOf(cell) && tryParseIso(cell as string, zone)!.toMillis();
}

/**
 * Now, spelt as the column spells it, if `greatest` lies beyond that: a cursor that went there would hide every row to
 * come. So would one that went to `infinity` or `n/a` in a column whose other `samples` are times.
 */
export function horizonBefore(
  greatest: Cell,
  samples: readonly (Cell | undefined)[],
  zone: Zone = EASTERNMOST,
): string | undefined {
  const now = Date.now();
  if ((timeOf(greatest, zone) ?? Infinity) <= now) return undefined;
  const spelling = [...samples, greatest].map(spellingOf).find(Boolean);
  return spelling && spell(now, spelling, zone);
}

/** How long after local clocks have shown this time they may show it again, because they go back in autumn. */
export function repeatsAfterMs(cell: Cell | undefined, readAt: number, zone: Zone | undefined): number {
  if (spellingOf(cell)?.suffix !== '') return 0;
  const time = tryParseIso(cell as string, zone)!;
  if (Math.abs(time.toMillis() - readAt) > WIDEST_OFFSET_MS + HOUR_MS) return 0;
  if (zone !== undefined) {
    return Math.max(0, zone.offsetAt(time.seconds - 7200) - zone.offsetAt(time.seconds + 7200)) * 1000;
  }
  // Wherever the zone is, its repeated hour lies between 23:00 and 04:00.
  const { hour } = wallClock(time.seconds);
  return hour >= 23 || hour <= 4 ? HOUR_MS : 0;
}

/** With no zone to go by, a time near the present may be hours ahead although `horizonBefore` lets it pass. */
export function mayBeAhead(cell: Cell | undefined, zone: Zone | undefined): boolean {
  return zone === undefined && spellingOf(cell)?.suffix === '' && timeOf(cell, zone)! > Date.now() - WIDEST_OFFSET_MS;
}
