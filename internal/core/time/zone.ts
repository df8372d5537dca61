/**
 * Time zones. Offsets come from Node's own zone data through `Intl`, which is slow, so each day is asked about once.
 *
 * Where clocks go back, a local time that happens twice means the first. Where they go forward, a local time that never
 * happens is read with the offset from before the change, so 02:30 in a skipped hour becomes 03:30.
 */
import { Refusal } from '../base/errors.ts';
import { SECONDS_PER_DAY } from './calendar.ts';
import { offsetText } from './digits.ts';
import { Timestamp } from './timestamp.ts';
import { abbreviate } from './zone-abbreviations.ts';

export interface Zone {
  readonly name: string;
  /** Seconds east of UTC at this instant. */
  offsetAt(seconds: number): number;
  /** Such as `CEST`, or `+04` where there is no usual one. */
  abbreviationAt(seconds: number): string;
}

export function fixedZone(name: string, offset: number): Zone {
  return { name, offsetAt: () => offset, abbreviationAt: () => name };
}

export const UTC: Zone = fixedZone('UTC', 0);

/** The same instant, shown in `zone`. */
export function inZone(time: Timestamp, zone: Zone): Timestamp {
  return new Timestamp(time.seconds, time.nanos, zone.offsetAt(time.seconds), zone.name);
}

/** The instant at which clocks in `zone` show this time, given as if they were in UTC. */
export function fromWallClock(wallSeconds: number, nanos: number, zone: Zone): Timestamp {
  const before = zone.offsetAt(wallSeconds - SECONDS_PER_DAY);
  const after = zone.offsetAt(wallSeconds + SECONDS_PER_DAY);
  if (before === after) return new Timestamp(wallSeconds - before, nanos, before, zone.name);
  const hasChanged = zone.offsetAt(wallSeconds - before) !== before && zone.offsetAt(wallSeconds - after) === after;
  return inZone(new Timestamp(wallSeconds - (hasChanged ? after : before), nanos), zone);
}

/** The zone that `time` is shown in. A bare offset has an empty name. */
export function zoneOf(time: Timestamp): Zone {
  const named = findZone(time.zone);
  return named?.offsetAt(time.seconds) === time.offset ? named : fixedZone(time.zone, time.offset);
}

/** Names may come from messages, so there is a limit to how many are remembered. */
const REMEMBERED_NAMES = 2000;
const zones = new Map<string, Zone | undefined>();

/** The zone with this IANA name. `Local` is the machine's, and an empty name is UTC. */
export function findZone(name: string): Zone | undefined {
  if (name === 'UTC' || name === '') return UTC;
  const known = zones.get(name);
  if (known !== undefined || zones.has(name)) return known;
  if (zones.size >= REMEMBERED_NAMES) zones.clear();
  const zone = name === 'Local' ? loadLocalZone() : loadZone(name);
  zones.set(name, zone);
  return zone;
}

/** As `findZone`, but it also takes an offset such as `+01:00`, and throws a `Refusal` for an unknown name. */
export function zoneNamed(name: string): Zone {
  const zone = offsetZone(name) ?? findZone(name);
  if (zone === undefined) throw new Refusal(`unknown time zone ${name}`);
  return zone;
}

function offsetZone(name: string): Zone | undefined {
  const [, sign, hours, minutes = 0] = /^([-+])(0\d|1[0-4])(?::?([0-5]\d))?$/.exec(name) ?? [];
  if (sign === undefined) return undefined;
  const size = Number(hours) * 3600 + Number(minutes) * 60;
  return size === 0 ? UTC : fixedZone(name, sign === '-' ? -size : size);
}

export function localZone(): Zone {
  return zoneNamed('Local');
}

/** `Intl` also takes these for zones, and not the ones that people mean: `BST` would be Bangladesh. */
const MISLEADING_NAME = /^(?!CET|EET|EST|GMT|HST|MET|MST|PRC|ROC|ROK|UCT|UTC|WET)[a-z]{3}$/i;

function loadZone(name: string): Zone | undefined {
  if (MISLEADING_NAME.test(name)) return undefined;
  try {
    return changingZone(name, name);
  } catch {
    return undefined;
  }
}

function loadLocalZone(): Zone {
  // Most servers are on UTC, and `Date` can tell so without the 20 ms that the first use of `Intl` costs.
  const isUtc = [0, 6].every((month) =>
    String(new Date(2020, month)).endsWith(' GMT+0000 (Coordinated Universal Time)'),
  );
  return isUtc ? UTC : changingZone('Local', undefined);
}

/** One day of UTC in a zone. No zone changes its clocks twice in a day. */
interface Day {
  readonly before: number;
  readonly changesAt: number;
  readonly after: number;
  readonly abbreviations: [before?: string, after?: string];
}

const REMEMBERED_DAYS = 40_000;
/** The range of `Date`. */
const LAST_SECOND = 8.64e12;

function changingZone(name: string, timeZone: string | undefined): Zone {
  const askOffset = zoneNamer(timeZone, 'longOffset');
  let askLongName: ((seconds: number) => string) | undefined;
  const days = new Map<number, Day>();

  function measure(seconds: number): number {
    const text = askOffset(seconds);
    const [hours = 0, minutes = 0, rest = 0] = text.match(/\d+/g)?.map(Number) ?? [];
    const size = hours * 3600 + minutes * 60 + rest;
    return size > 0 && !text.includes('+') ? -size : size;
  }

  function survey(start: number): Day {
    let [early, late] = [start, start + SECONDS_PER_DAY];
    const [before, after] = [measure(early), measure(late)];
    while (before !== after && late - early > 1) {
      const middle = Math.floor((early + late) / 2);
      if (measure(middle) === before) early = middle;
      else late = middle;
    }
    return { before, changesAt: late, after, abbreviations: [] };
  }

  function dayOf(seconds: number): Day {
    const index = Math.floor(seconds / SECONDS_PER_DAY);
    let day = days.get(index);
    if (day === undefined) {
      if (days.size >= REMEMBERED_DAYS) days.clear();
      days.set(index, (day = survey(index * SECONDS_PER_DAY)));
    }
    return day;
  }

  function offsetAt(seconds: number): number {
    const day = dayOf(seconds);
    return seconds < day.changesAt ? day.before : day.after;
  }

  function abbreviationAt(seconds: number): string {
    const day = dayOf(seconds);
    const offset = offsetAt(seconds);
    askLongName ??= zoneNamer(timeZone, 'long');
    return (day.abbreviations[seconds < day.changesAt ? 0 : 1] ??=
      abbreviate(name, askLongName(seconds)) ?? offsetText(offset, '', offset % 3600 === 0 ? 1 : 2));
  }

  return { name, offsetAt, abbreviationAt };
}

function zoneNamer(timeZone: string | undefined, timeZoneName: 'long' | 'longOffset'): (seconds: number) => string {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName, year: 'numeric' });
  return (seconds) => {
    const parts = format.formatToParts(Math.max(-LAST_SECOND, Math.min(LAST_SECOND, seconds)) * 1000);
    return parts.find(({ type }) => type === 'timeZoneName')!.value;
  };
}
