/** Formats such as `yyyy-MM-dd HH:mm:ss.SSS`. docs/time-formats.md lists the tokens. */
import { Refusal } from '../base/errors.ts';
import { fractionDigits, offsetText } from './digits.ts';
import { assemble, quoted, type Dialect, type Part, type SpeltPart, type TimeFormat } from './format.ts';
import { vocabularyOf, type Length, type Vocabulary } from './locale.ts';
import {
  DAY,
  DAY_OF_YEAR,
  HALF,
  HOUR,
  HOUR_OF_HALF,
  literalPart,
  MINUTE,
  MONTH,
  namePart,
  numberPart,
  SECOND,
  SHORT_YEAR,
  WEEKDAY,
  YEAR,
  type Field,
} from './parts.ts';
import { findZone } from './zone.ts';

export interface TokenFormat extends TimeFormat {
  /** The smallest unit that it shows, in milliseconds: 1,000 for `ss` and 0.001 for `SSSSSS`. A month counts as 31 days. */
  readonly unitMs: number;
  /** Whether its texts, compared character by character, are in the order of the clock times that they show. */
  readonly sortsAsTime: boolean;
}

/** Quoted text, a run of one letter, or anything else. `T` is no token, so it needs no quotes. */
const PIECE = /'(?:[^']|'')*'|([A-SU-Za-z])\1*|[^A-SU-Za-z']+|'/g;
const NUMERIC = /^(?:[ydoHhmsS]+|MM?|LL?)$/;
const DAY_MS = 86_400_000;
const UNIT_MS: Readonly<Record<string, number>> = {
  y: 366 * DAY_MS,
  M: 31 * DAY_MS,
  L: 31 * DAY_MS,
  d: DAY_MS,
  o: DAY_MS,
  H: 3_600_000,
  h: 3_600_000,
  m: 60_000,
  s: 1000,
};
/** Fixed-width numbers from the year down, with none left out. */
const SORTED = /^yyyy(?:(?:MM|LL)|(?:(?:MM|LL)dd|ooo)(?:HH(?:mm(?:ssS*)?)?)?)?(?:[XxZ]+|z)?$/;
const MEANT: Readonly<Record<string, string>> = {
  YYYY: 'yyyy',
  YY: 'yy',
  DD: 'dd',
  D: 'd',
  A: 'a',
  tt: 'a',
  fff: 'SSS',
};

const TOKENS: Dialect = {
  defaultYear: 1970,
  explain({ text, source, problem, expected, rest }) {
    const start = `${quoted(text)} is not a time in the format ${quoted(source)}`;
    if (problem !== '') return `${start}: ${problem}`;
    if (expected === undefined) return `${start}: ${quoted(rest)} is left over`;
    return `${start}: expected ${quoted(expected)} at ${rest === '' ? 'the end' : quoted(rest)}`;
  },
};

const isToken = (piece: string): boolean => /^[A-SU-Za-z]/.test(piece);

/** Throws a `Refusal` for a mistake in the format or an unknown locale. */
export function tokenFormat(source: string, locale: string = 'en'): TokenFormat {
  const pieces: readonly string[] = source.match(PIECE) ?? [];
  const tokens = pieces.filter(isToken);
  const words = vocabularyOf(locale);
  const parts = pieces.map((piece, index): SpeltPart => {
    if (!isToken(piece)) return [piece, textPart(piece)];
    // With nothing between two numbers, only their widths tell them apart.
    const isPacked = NUMERIC.test(pieces[index - 1] ?? '') || NUMERIC.test(pieces[index + 1] ?? '');
    return [piece, tokenPart(piece, isPacked, words)];
  });
  checkSense(tokens);
  return {
    ...assemble(source, parts, TOKENS),
    unitMs: Math.min(
      ...tokens.map((token) => (token[0] === 'S' ? 1000 / 10 ** token.length : (UNIT_MS[token[0]!] ?? Infinity))),
    ),
    sortsAsTime: SORTED.test(tokens.join('')),
  };
}

/** Refuses the slips that would otherwise misread times in silence. */
function checkSense(tokens: readonly string[]): void {
  const count = (letters: string): number => tokens.filter((token) => letters.includes(token[0]!)).length;
  if (count('yMLdoHhms') === 0) throw new Refusal('a time format needs tokens, as in yyyy-MM-dd HH:mm:ss');
  if (count('h') > 0 && count('a') === 0)
    throw new Refusal('h is the hour from 1 to 12, and needs a for AM or PM; for 0 to 23 write HH');
  const minutesForMonths = count('m') > 0 && count('d') > 0 && count('ML') === 0 && count('y') > 0;
  const monthsForMinutes = /[Hh]MM?(?!M)/.test(tokens.join('')) && count('m') === 0;
  if (minutesForMonths || monthsForMinutes) throw new Refusal('in a time format, MM is the month and mm is the minute');
}

function textPart(piece: string): Part {
  if (piece === "'") throw new Refusal("a quote in the time format is never closed; for a quote itself write ''");
  if (!piece.startsWith("'")) return literalPart(piece);
  return literalPart(piece === "''" ? "'" : piece.slice(1, -1).replaceAll("''", "'"));
}

function tokenPart(token: string, isPacked: boolean, words: Vocabulary): Part {
  const width = token.length;
  const number = (of: Field): Part => numberPart(of, width, isPacked ? width : 1);
  const length: Length = width === 4 ? 'long' : 'short';
  const months = [...Object.values(words.months), ...Object.values(words.monthsAlone)];
  switch (token) {
    case 'y':
    case 'yyyy':
      return numberPart(YEAR, 4);
    case 'yy':
      return numberPart(SHORT_YEAR, 2);
    case 'M':
    case 'MM':
    case 'L':
    case 'LL':
      return number(MONTH);
    case 'MMM':
    case 'MMMM':
      return wordPart(MONTH, words.months[length], months);
    case 'LLL':
    case 'LLLL':
      return wordPart(MONTH, words.monthsAlone[length], months);
    case 'd':
    case 'dd':
      return number(DAY);
    case 'o':
    case 'ooo':
      return number(DAY_OF_YEAR);
    case 'E':
    case 'EEE':
    case 'EEEE':
    case 'ccc':
    case 'cccc':
      return wordPart(WEEKDAY, words.weekdays[length], Object.values(words.weekdays));
    case 'H':
    case 'HH':
      return number(HOUR);
    case 'h':
    case 'hh':
      return number(HOUR_OF_HALF);
    case 'a':
      return wordPart(HALF, words.halves, [['AM', 'PM']]);
    case 'm':
    case 'mm':
      return number(MINUTE);
    case 's':
    case 'ss':
      return number(SECOND);
    case 'X':
    case 'XX':
    case 'XXX':
    case 'x':
    case 'xx':
    case 'xxx':
      return offsetPart(width === 3 ? ':' : '', width === 1, token[0] === 'X');
    case 'Z':
    case 'ZZ':
    case 'ZZZ':
      return offsetPart(width === 2 ? ':' : '', false, false);
    case 'z':
      return ZONE_NAME;
  }
  if (token[0] === 'S' && width <= 9) {
    return { write: (_, { nanos }) => fractionDigits(nanos, width), read: (reading) => reading.fraction(1, Infinity) };
  }
  const advice = Object.hasOwn(MEANT, token) ? `write ${MEANT[token]}` : "put plain text in 'single quotes'";
  throw new Refusal(`${token} is not a token of a time format; ${advice}`);
}

/** Programs differ on whether a short name ends in a full stop and keeps its accents, so a text may have either. */
function wordPart(of: Field, names: readonly string[], others: readonly (readonly string[])[]): Part {
  const lists = [names, ...others];
  const withoutStops = lists.map((list) => list.map((name) => name.replace(/\.$/, '')));
  const withoutAccents = [...lists, ...withoutStops].map((list) =>
    list.map((name) => name.normalize('NFD').replace(/[\u0300-\u036f]/g, '')),
  );
  return namePart(of, names, [...others, ...withoutStops, ...withoutAccents]);
}

function offsetPart(separator: string, dropsZeroMinutes: boolean, takesZ: boolean): Part {
  return {
    write: (_, { offset }) =>
      takesZ && offset === 0 ? 'Z' : offsetText(offset, separator, dropsZeroMinutes && offset % 3600 === 0 ? 1 : 2),
    read: (reading) => reading.anyOffset(),
  };
}

const IANA_NAME = /[A-Za-z][\w+/-]*/y;

const ZONE_NAME: Part = {
  write: (_, { zone, offset }) =>
    zone !== '' && zone !== 'Local' ? zone : offset === 0 ? 'UTC' : offsetText(offset, ':'),
  read(reading) {
    const name = reading.match(IANA_NAME)?.[0];
    if (name === undefined) return reading.anyOffset();
    reading.zone = findZone(name === 'Z' ? 'UTC' : name);
    return reading.zone !== undefined || reading.impossible(`unknown time zone ${name}`);
  },
};
