import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseIso } from '../../../internal/core/time/iso.ts';
import { parseSchedule } from '../../../internal/core/time/schedule.ts';
import { findZone, zoneNamed } from '../../../internal/core/time/zone.ts';

test.each([
  ['Europe/Paris', '2024-10-27 02:30', '2024-10-27T02:30:00+02:00'],
  ['Europe/Paris', '2024-10-27 03:00', '2024-10-27T03:00:00+01:00'],
  ['Europe/Paris', '2024-03-31 02:30', '2024-03-31T03:30:00+02:00'],
  ['America/New_York', '2024-11-03 01:30', '2024-11-03T01:30:00-04:00'],
  ['America/New_York', '2024-03-10 02:00', '2024-03-10T03:00:00-04:00'],
  ['Pacific/Apia', '2011-12-30 12:00', '2011-12-31T12:00:00+14:00'],
])('in %s, %s is %s', (zone, text, expected) => expect(String(parseIso(text, zoneNamed(zone)))).toBe(expected));

test('local times around changes of the clocks are read as Temporal reads them', async () => {
  const zones = fc.constantFrom('Europe/Berlin', 'America/St_Johns', 'Australia/Lord_Howe', 'America/Santiago');
  const agrees = (zone, year, seconds) => {
    const change = Temporal.ZonedDateTime.from(`${year}-02-01[${zone}]`).getTimeZoneTransition('next');
    const local = change.toPlainDateTime().add({ seconds });
    expect(parseIso(String(local), zoneNamed(zone)).toMillis()).toBe(local.toZonedDateTime(zone).epochMilliseconds);
  };
  const near = fc.oneof(fc.integer({ min: -7200, max: 7200 }), fc.constantFrom(-3601, -3600, -1, 0, 3599, 3600));
  await fc.assert(fc.property(zones, fc.integer({ min: 1996, max: 2024 }), near, agrees), { seed: 1, numRuns: 150 });
});

test.each(['Mars/Olympus', 'BST', 'IST'])('%s is no zone', (name) => expect(findZone(name)).toBeUndefined());

test.each([
  ['90s', '2024-03-30T12:01:30.5Z'],
  ['@every 1m', '2024-03-30T12:01:00Z'],
  ['@every 10ms', '2024-03-30T12:00:01Z'],
  ['@midnight', '2024-03-31T00:00:00Z'],
  ['*/15 * * * *', '2024-03-30T12:15:00Z'],
  ['30 * * * * ?', '2024-03-30T12:00:30Z'],
  ['0 6 * * MON-FRI', '2024-04-01T06:00:00Z'],
  ['TZ=Europe/Paris 0 6 * * *', '2024-03-31T04:00:00Z'],
])('the next turn of %s is at %s', (text, expected) => {
  expect(parseSchedule(text).next(Date.parse('2024-03-30T12:00:00.5Z'))).toBe(Date.parse(expected));
});

test.each(['10', '* * *', '61 * * * *', '@every day', 'TZ=Nowhere * * * * *'])('%s is no schedule', (text) => {
  expect(() => parseSchedule(text)).toThrow('is neither a duration');
});
