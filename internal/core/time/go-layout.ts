/** Formats that show Go's reference time, `Mon Jan 2 15:04:05 -0700 MST 2006`. Errors are in Go's words. */
import { fractionDigits, offsetText, shortestFraction } from './digits.ts';
import { assemble, quoted, type Dialect, type Part, type SpeltPart, type TimeFormat } from './format.ts';
import {
  DAY,
  DAY_OF_YEAR,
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
} from './parts.ts';

const ELEMENT =
  /(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|2006|002|0[1-6]|15|[1-5]|__2|_2(?!006)|PM|pm|[-Z]07(?:0000|:00:00|00|:00)?|[.,](?:0+|9+)(?!\d))/;

const GO: Dialect = {
  defaultYear: 0,
  explain({ text, source, problem, expected, rest }) {
    const start = `parsing time ${quoted(text)}`;
    if (problem !== '') return `${start}: ${problem}`;
    if (expected === undefined) return `${start}: extra text: ${quoted(rest)}`;
    return `${start} as ${quoted(source)}: cannot parse ${quoted(rest)} as ${quoted(expected)}`;
  },
};

export function goLayout(layout: string): TimeFormat {
  // Text and elements take turns, starting with text.
  const pieces = layout.split(ELEMENT);
  const parts = pieces.map((piece, index): SpeltPart => [
    piece,
    index % 2 === 0 ? textPart(piece) : elementPart(piece, pieces[index + 2]),
  ]);
  return assemble(
    layout,
    parts.filter(([piece]) => piece !== ''),
    GO,
  );
}

const isFraction = (element: string = ''): boolean => element.startsWith('.') || element.startsWith(',');

function elementPart(element: string, next: string | undefined): Part {
  switch (element) {
    case '2006':
      return numberPart(YEAR, 4);
    case '06':
      return numberPart(SHORT_YEAR, 2);
    case 'January':
      return namePart(MONTH, MONTH_NAMES);
    case 'Jan':
      return namePart(MONTH, SHORT_MONTH_NAMES);
    case '1':
    case '01':
      return numberPart(MONTH, element.length);
    case 'Monday':
      return namePart(WEEKDAY, WEEKDAY_NAMES);
    case 'Mon':
      return namePart(WEEKDAY, SHORT_WEEKDAY_NAMES);
    case '2':
    case '02':
      return numberPart(DAY, element.length);
    case '_2':
      return numberPart(DAY, 2, 1, ' ');
    case '002':
      return numberPart(DAY_OF_YEAR, 3);
    case '__2':
      return numberPart(DAY_OF_YEAR, 3, 1, ' ');
    case '15':
      return numberPart(HOUR, 2, 1);
    case '3':
    case '03':
      return numberPart(HOUR_OF_HALF, element.length);
    case '4':
    case '04':
      return numberPart(MINUTE, element.length);
    case '5':
    case '05':
      return secondPart(element.length, !isFraction(next));
    case 'PM':
      return namePart(HALF, ['AM', 'PM']);
    case 'pm':
      return namePart(HALF, ['am', 'pm']);
    case 'MST':
      return ABBREVIATION;
    default:
      return isFraction(element) ? fractionPart(element) : offsetPart(element);
  }
}

/** Spaces in a layout stand for any number of them. */
function textPart(text: string): Part {
  if (!text.includes(' ')) return literalPart(text);
  return {
    write: () => text,
    read(reading) {
      for (let index = 0; index < text.length; index++) {
        if (text[index] !== ' ') {
          if (!reading.skip(text[index]!)) return false;
        } else if (text[index - 1] !== ' ' && !reading.isAtEnd) {
          if (!reading.skip(' ')) return false;
          while (reading.skip(' '));
        }
      }
      return true;
    },
  };
}

/** A text may have a fraction after its seconds even though the layout shows none. */
function secondPart(width: number, takesFraction: boolean): Part {
  const part = numberPart(SECOND, width);
  return takesFraction ? { ...part, read: (reading) => part.read(reading) && reading.optionalFraction() } : part;
}

function fractionPart(element: string): Part {
  const point = element[0]!;
  const length = element.length - 1;
  const digits = Math.min(length, 9);
  if (element.endsWith('0')) {
    return {
      write: (_, { nanos }) => point + fractionDigits(nanos, digits),
      read: (reading) => (reading.skip('.') || reading.skip(',')) && reading.fraction(length, length),
    };
  }
  return {
    write(_, { nanos }) {
      const fraction = shortestFraction(nanos, digits);
      return fraction === '' ? '' : point + fraction;
    },
    read: (reading) => reading.optionalFraction(),
  };
}

function offsetPart(element: string): Part {
  const takesZ = element.startsWith('Z');
  const separator = element.includes(':') ? ':' : '';
  const fields = element.match(/\d\d/g)!.length;
  const pattern = new RegExp(`([-+])${Array<string>(fields).fill('(\\d\\d)').join(separator)}`, 'y');
  return {
    write: (_, { offset }) => (takesZ && offset === 0 ? 'Z' : offsetText(offset, separator, fields)),
    read(reading) {
      if (takesZ && reading.skip('Z')) return reading.setOffset('+');
      const match = reading.match(pattern);
      return match !== null && reading.setOffset(match[1]!, match[2], match[3], match[4]);
    },
  };
}

const ZONE_NAME = /UTC|ChST|MeST|(?:GMT)?[-+]0*(?:1?\d|2[0-3])(?!\d)|GMT|(?:[A-Z]{3,4}T|WITA|[A-Z]{3})(?![A-Z])/y;

const ABBREVIATION: Part = {
  write: writeAbbreviation,
  read(reading) {
    const name = reading.match(ZONE_NAME)?.[0];
    if (name === undefined) return false;
    reading.abbreviation = name;
    const [, sign, hours] = /([-+])(\d+)/.exec(name) ?? [];
    return sign === undefined || reading.offset !== undefined || reading.setOffset(sign, hours);
  },
};
