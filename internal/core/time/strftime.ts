/** Formats such as `%Y-%m-%d %H:%M:%S`, for writing (strftime) and reading (strptime), with GNU's flags and widths. */
import { dayOfYear, daysOf, isoWeek, SECONDS_PER_DAY, wallClock, weekday, type WallClock } from './calendar.ts';
import { offsetText, padded } from './digits.ts';
import { assemble, quoted, type Dialect, type Part, type SpeltPart, type TimeFormat } from './format.ts';
import {
  DAY,
  DAY_OF_YEAR,
  field,
  HALF,
  HOUR,
  HOUR_OF_HALF,
  literalPart,
  MINUTE,
  MONTH,
  MONTH_NAMES,
  namePart,
  numberPart,
  SECOND,
  SHORT_MONTH_NAMES,
  SHORT_WEEKDAY_NAMES,
  SHORT_YEAR,
  WEEKDAY,
  WEEKDAY_NAMES,
  writeAbbreviation,
  YEAR,
  type Field,
} from './parts.ts';
import { ABSENT, type Reading } from './reading.ts';

const PIECE = /%([-_^#0]*)(\d*)(:{1,3}z|[^]?)|[^]/gu;
const WIDEST = 1024;

const SHORTHANDS: ReadonlyMap<string, string> = new Map([
  ['c', '%a %b %e %H:%M:%S %Y'],
  ['+', '%a %b %e %H:%M:%S %Z %Y'],
  ['F', '%Y-%m-%d'],
  ['D', '%m/%d/%y'],
  ['x', '%m/%d/%y'],
  ['v', '%e-%b-%Y'],
  ['T', '%H:%M:%S'],
  ['X', '%H:%M:%S'],
  ['r', '%I:%M:%S %p'],
  ['R', '%H:%M'],
]);

const STRPTIME: Dialect = {
  defaultYear: 1900,
  explain({ text, source, problem, expected, rest }) {
    const start = `failed to parse ${quoted(text)} with ${quoted(source)}`;
    if (expected === undefined || expected === '') return `${start}: ${problem || `unparsed string ${quoted(rest)}`}`;
    return expected.startsWith('%') ? `${start}: cannot parse "${expected}"` : `${start}: expected '${expected}'`;
  },
};

/** Around New Year, an ISO week belongs to another year than its days do. */
const NEEDS_ISO_YEAR: Part = {
  write: () => '',
  read: (reading) => reading.day !== ABSENT || reading.impossible('use "%G" to parse ISO year for "%V"'),
};

export function strftime(format: string): TimeFormat {
  const parts = partsOf(format, false);
  const weekDirective = parts.findLast(([spelling]) => /^%.*[UVW]$/.test(spelling))?.[0];
  const weekStart = WEEK_STARTS.get(weekDirective?.at(-1) ?? '');
  if (weekDirective?.endsWith('V') && !/%[Gg]/.test(format)) parts.push(['', NEEDS_ISO_YEAR]);
  else if (weekStart !== undefined)
    parts.push(['', { write: () => '', read: (reading) => applyWeek(reading, weekStart) }]);
  return assemble(format, parts, STRPTIME);
}

/** What stands between the `%` and the letter. */
interface Style {
  /** `0`, a space, or nothing at all; undefined for the directive's own. */
  readonly pad: string | undefined;
  readonly width: number;
  readonly upper: boolean;
  readonly swapped: boolean;
}

const PADS: Readonly<Record<string, string>> = { '-': '', _: ' ', 0: '0' };

function partsOf(format: string, inCapitals: boolean): SpeltPart[] {
  return [...format.matchAll(PIECE)].flatMap(([spelling, flags, width, letter]): SpeltPart[] => {
    if (flags === undefined) return [[spelling, literalPart(spelling)]];
    const upper = inCapitals || flags.includes('^');
    const shorthand = SHORTHANDS.get(letter!);
    if (shorthand !== undefined) return partsOf(shorthand, upper);
    const pad = PADS[flags.replace(/[#^]/g, '').slice(-1)];
    const style = { pad, width: Math.min(Number(width), WIDEST), upper, swapped: flags.includes('#') };
    // A directive that means nothing is written as it stands, and matches no text.
    return [[spelling, directive(letter!, style) ?? textPart({ write: () => spelling, read: () => false }, style)]];
  });
}

const setWeek = (reading: Reading, week: number): number => (reading.week = week);
const weeksSince = (first: number) => (clock: WallClock) =>
  Math.floor((dayOfYear(clock) + 6 - weekday(clock.days - first)) / 7);

const HOUR_TO_TWELVE: Field = { ...HOUR_OF_HALF, least: 1, set: (reading, hour) => (reading.hour = hour % 12) };

/** Each number, with its usual width and padding. */
const NUMBERS: ReadonlyMap<string, readonly [Field, width: number, pad?: string]> = new Map([
  ['Y', [YEAR, 4]],
  ['y', [SHORT_YEAR, 2]],
  [
    'C',
    [
      field(
        'century',
        0,
        99,
        ({ year }) => Math.trunc(year / 100),
        (reading, century) => (reading.century = century),
      ),
      2,
    ],
  ],
  ['G', [{ ...YEAR, get: ({ days }) => isoWeek(days).year }, 4]],
  ['g', [{ ...SHORT_YEAR, get: ({ days }) => isoWeek(days).year % 100 }, 2]],
  ['m', [MONTH, 2]],
  ['V', [field('week', 1, 53, ({ days }) => isoWeek(days).week, setWeek), 2]],
  ['U', [field('week', 0, 53, weeksSince(0), setWeek), 2]],
  ['W', [field('week', 0, 53, weeksSince(1), setWeek), 2]],
  ['w', [WEEKDAY, 1]],
  ['u', [{ ...WEEKDAY, least: 1, most: 7, get: ({ days }) => weekday(days) || 7 }, 1]],
  ['d', [DAY, 2]],
  ['e', [DAY, 2, ' ']],
  ['j', [DAY_OF_YEAR, 3]],
  ['H', [HOUR, 2]],
  ['k', [HOUR, 2, ' ']],
  ['I', [HOUR_TO_TWELVE, 2]],
  ['l', [HOUR_TO_TWELVE, 2, ' ']],
  ['M', [MINUTE, 2]],
  // A leap second reads as the start of the next minute.
  ['S', [{ ...SECOND, most: 60 }, 2]],
]);

const WHITE_SPACE = /\s+/y;
const ABBREVIATION = /[A-Z]{3,5}/y;

function directive(letter: string, style: Style): Part | undefined {
  const number = NUMBERS.get(letter);
  if (number !== undefined) {
    const [of, usualWidth, usualPad] = number;
    const width = style.pad === '' ? style.width : Math.max(style.width, usualWidth);
    return numberPart(of, width, 1, (style.pad ?? usualPad ?? '0') || ' ');
  }
  const named = (of: Field, names: readonly string[], upper: boolean = style.upper || style.swapped): Part =>
    textPart(namePart(of, upper ? names.map((name) => name.toUpperCase()) : names), style);
  switch (letter) {
    case 'B':
      return named(MONTH, MONTH_NAMES);
    case 'b':
    case 'h':
      return named(MONTH, SHORT_MONTH_NAMES);
    case 'A':
      return named(WEEKDAY, WEEKDAY_NAMES);
    case 'a':
      return named(WEEKDAY, SHORT_WEEKDAY_NAMES);
    case 'P':
      return named(HALF, ['am', 'pm']);
    case 'p':
      return named(HALF, ['am', 'pm'], !style.swapped);
    case 'f':
      return microsecondsPart(style);
    case 's':
      return textPart({ write: (_, { seconds }) => String(seconds), read: readInstant }, style);
    case 'Z':
      return textPart(abbreviationPart(style), style);
    case 'z':
    case ':z':
    case '::z':
    case ':::z':
      return offsetPart(letter.length - 1, style);
    case 't':
    case 'n':
      return textPart(
        { write: () => (letter === 't' ? '\t' : '\n'), read: (reading) => reading.match(WHITE_SPACE) !== null },
        style,
      );
    case '%':
      return textPart(literalPart('%'), style);
    default:
      return undefined;
  }
}

function textPart(part: Part, { width, pad }: Style): Part {
  return width === 0 ? part : { ...part, write: (clock, time) => part.write(clock, time).padStart(width, pad || ' ') };
}

function microsecondsPart({ width, pad = '0' }: Style): Part {
  return {
    write: (_, { nanos }) => padded(Math.floor(nanos / 1000), width || (pad === '' ? 0 : 6), pad || ' '),
    read: (reading) => reading.fraction(1, 9),
  };
}

function readInstant(reading: Reading): boolean {
  const sign = reading.skip('-') ? -1 : 1;
  const seconds = reading.digits(1, 15);
  reading.instant = sign * seconds;
  return seconds !== ABSENT;
}

function abbreviationPart({ swapped }: Style): Part {
  return {
    write: (clock, time) => (swapped ? writeAbbreviation(clock, time).toLowerCase() : writeAbbreviation(clock, time)),
    read(reading) {
      reading.abbreviation = reading.match(ABBREVIATION)?.[0] ?? '';
      return reading.abbreviation !== '' || reading.anyOffset();
    },
  };
}

/** Padding goes into the hours, which are its first number. */
function offsetPart(colons: number, { width, pad = '0' }: Style): Part {
  return {
    write(_, { offset }) {
      const needed = offset % 3600 === 0 ? 1 : offset % 60 === 0 ? 2 : 3;
      const text = offsetText(offset, colons === 0 ? '' : ':', [2, 2, 3, needed][colons]);
      if (pad === '0') return text[0] + text.slice(1).padStart(width - 1, '0');
      return text.replace(/^(.)0/, '$1').padStart(Math.max(width, pad === '' ? 0 : text.length));
    },
    read: (reading) => reading.anyOffset(),
  };
}

/** The first day of week 1 of a year, as days since 1970, for each way of numbering weeks. */
const WEEK_STARTS: ReadonlyMap<string, (year: number) => number> = new Map([
  ['V', (year) => daysOf(year, 1, 4) - weekday(daysOf(year, 1, 3))],
  ['U', (year) => daysOf(year, 1, 7) - weekday(daysOf(year, 1, 7))],
  ['W', (year) => daysOf(year, 1, 7) - weekday(daysOf(year, 1, 6))],
]);

/** A week settles the date, unless the text also gave a day. */
function applyWeek(reading: Reading, startOf: (year: number) => number): true {
  if (reading.day !== ABSENT || reading.dayOfYear !== ABSENT) return true;
  const start = startOf(reading.year) + (reading.week - 1) * 7;
  const days = reading.weekday === ABSENT ? start : start + ((reading.weekday + 7 - weekday(start)) % 7);
  ({ year: reading.year, month: reading.month, day: reading.day } = wallClock(days * SECONDS_PER_DAY));
  return true;
}
