import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { goLayout } from '../../../internal/core/time/go-layout.ts';
import { parseIso } from '../../../internal/core/time/iso.ts';
import { strftime } from '../../../internal/core/time/strftime.ts';
import { Timestamp } from '../../../internal/core/time/timestamp.ts';
import { tokenFormat } from '../../../internal/core/time/token-format.ts';
import { zoneNamed } from '../../../internal/core/time/zone.ts';

const paris = zoneNamed('Europe/Paris');
const times = fc
  .tuple(
    fc.integer({ min: -62_000_000_000, max: 253_000_000_000 }),
    fc.nat(999_999_999),
    fc.integer({ min: -48, max: 56 }),
  )
  .map(([seconds, nanos, quarters]) => new Timestamp(seconds, nanos, quarters * 900));

test('a time is spelt as Date spells it', async () => {
  const agrees = ({ seconds }) => {
    expect(String(new Timestamp(seconds))).toBe(new Date(seconds * 1000).toISOString().replace('.000', ''));
  };
  await fc.assert(fc.property(times, agrees), { seed: 1, numRuns: 2000 });
});

test.each([
  goLayout('Mon Jan _2 03:04:05.999999999 PM 2006 Z07:00'),
  goLayout('2006 002 150405,000000000 -0700'),
  tokenFormat('yyyyMMddHHmmssSSSSSSSSSXX'),
  tokenFormat("EEEE d MMMM yyyy 'à' h:m:s.SSSSSSSSS a ZZ", 'fr'),
  tokenFormat('d MMM yyyy H:m:s.SSSSSSSSS X', 'ru'),
  tokenFormat('yyyy MMM d a h:m:s.SSSSSSSSS xxx', 'ja'),
])('$source reads what it writes', async (format) => {
  await fc.assert(
    fc.property(times, (time) => {
      expect(format.parse(format.format(time))).toEqual(time);
    }),
    { seed: 2, numRuns: 300 },
  );
});

test.each(['%G-W%V-%u %T %z', '%Y %U %a %r %:z', '%Y %W %w %k:%M%S %z', '%C%y %j %R:%S %z', '%s %z'])(
  '%j reads what it writes',
  async (source) => {
    const format = strftime(source);
    await fc.assert(
      fc.property(times, (time) => format.parse(format.format(time)).seconds === time.seconds),
      { seed: 3, numRuns: 300 },
    );
  },
);

describe('with no format', () => {
  test.each([
    ['2024-03-05T06:07:08.1234567891Z', '2024-03-05T06:07:08.123456789Z'],
    ['2024-03-05 06:07:08,5', '2024-03-05T06:07:08.5+01:00'],
    ['2024/3/5 6:07', '2024-03-05T06:07:00+01:00'],
    ['2024.07.05', '2024-07-05T00:00:00+02:00'],
    ['2024-03-05 06:07:08-03', '2024-03-05T06:07:08-03:00'],
    ['2024-03-05 06:07:08 UTC', '2024-03-05T06:07:08Z'],
    ['2024-03-05 06:07:08 -0500 EST', '2024-03-05T06:07:08-05:00'],
    ['20240305T060708+0530', '2024-03-05T06:07:08+05:30'],
  ])('%s', (text, expected) => expect(String(parseIso(text, paris))).toBe(expected));

  test.each([
    ['05/03/2024', 'which number is the day'],
    ['13.03.24 06:07', 'which number is the day'],
    ['20240305', 'set a format'],
    ['2024-03/05', 'set a format'],
    ['2024-03-05 06:07 PM', 'set a format'],
    ['2024-03-05 06:07:08 EST', 'set a format'],
    ['', 'set a format'],
    ['2023-02-29', 'day out of range'],
    ['2024-13-01', 'month out of range'],
    ['2024-03-05 24:00', 'hour out of range'],
  ])('%j is refused', (text, cause) => expect(() => parseIso(text)).toThrow(cause));
});

describe('tokens', () => {
  test('give what the manual shows', () => {
    const page = readFileSync(new URL('../../../docs/time-formats.md', import.meta.url), 'utf8');
    const rows = page
      .split('## Tokens')[1]
      .split('## Go')[0]
      .split('\n')
      .filter((line) => line.startsWith('| `'));
    expect(rows).toHaveLength(16);
    const time = parseIso('2024-03-05 16:07:08.123456789', paris);
    for (const cells of rows.map((row) => row.replaceAll('`', '').split('|'))) {
      expect(tokenFormat(`s: ${cells[1].trim()}`).format(time)).toBe(`8: ${cells[3].trim()}`);
    }
  });

  test.each([
    ['dd MMM yyyy', 'fr', '05 févr. 2024', '2024-02-05T00:00:00+01:00'],
    ['dd MMM yyyy', 'fr', '5 AOUT 2024', '2024-08-05T00:00:00+02:00'],
    ['dd-MMM-yy', 'de', '05-Mär-99', '1999-03-05T00:00:00+01:00'],
    ['dd.MM.yyyy HH:mm:ss.SSS', 'en', '5.3.2024 6:07:08.123456', '2024-03-05T06:07:08.123456+01:00'],
    ['M/d/yyyy h:mm a', 'en', '3/5/2024 12:07 am', '2024-03-05T00:07:00+01:00'],
    ['yyyy-MM-ddTHH:mmZ', 'en', '2024-03-05T06:07-03:00', '2024-03-05T06:07:00-03:00'],
    ['yyyy-MM-dd HH z', 'en', '2024-03-05 06 Asia/Tokyo', '2024-03-05T06:00:00+09:00'],
  ])('%s in %s reads %s', (format, locale, text, expected) => {
    expect(String(tokenFormat(format, locale).parse(text, paris))).toBe(expected);
  });

  test.each([
    ['dd.MM.yyyy', '31.04.2024', 'day out of range'],
    ['dd.MM.yyyy', '05.03.24', 'expected "yyyy" at "24"'],
    ['dd.MM.yy', '05.03.2024', '"24" is left over'],
    ['yyyyMMdd', '2024111', 'expected "dd"'],
    ['MM/dd/yyyy', '13/03/2024', 'month out of range'],
    ['YYYY-MM-dd', '', 'write yyyy'],
    ['yyyy-MM-dd hh:mm', '', 'write HH'],
    ['yyyy-mm-dd', '', 'MM is the month'],
    ['yyyy-MM-dd HH:MM:ss', '', 'MM is the month'],
    ['2006-01-02', '', 'needs tokens'],
    ["yyyy 'at", '', 'never closed'],
  ])('%s refuses %j', (format, text, cause) => expect(() => tokenFormat(format).parse(text)).toThrow(cause));

  test('need a known locale', () => expect(() => tokenFormat('MMM', 'french!')).toThrow('unknown locale'));

  test.each([
    ['yyyy-MM-dd HH:mm:ss', 1000, true],
    ["yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", 0.001, true],
    ['yyyyMMdd', 86_400_000, true],
    ['dd.MM.yyyy HH:mm', 60_000, false],
    ['yyyy-M-d HH', 3_600_000, false],
    ['yyyy-MMM-dd', 86_400_000, false],
    ['yyyy-MM-dd hh:mm a', 60_000, false],
  ])('%s knows its unit and order', (format, unitMs, sortsAsTime) => {
    expect(tokenFormat(format)).toMatchObject({ unitMs, sortsAsTime });
  });
});
