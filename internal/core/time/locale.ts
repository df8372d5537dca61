import { Refusal } from '../base/errors.ts';
import { MONTH_NAMES, SHORT_MONTH_NAMES, SHORT_WEEKDAY_NAMES, WEEKDAY_NAMES } from './parts.ts';

type Names = readonly string[];

/** The words that a language has for times. */
export interface Vocabulary {
  /** As in a date. Some languages inflect them there. */
  readonly months: Record<Length, Names>;
  readonly monthsAlone: Record<Length, Names>;
  /** From Sunday. */
  readonly weekdays: Record<Length, Names>;
  readonly halves: Names;
}

export type Length = 'short' | 'long';

const ENGLISH_MONTHS = { short: SHORT_MONTH_NAMES, long: MONTH_NAMES };

const ENGLISH: Vocabulary = {
  months: ENGLISH_MONTHS,
  monthsAlone: ENGLISH_MONTHS,
  weekdays: { short: SHORT_WEEKDAY_NAMES, long: WEEKDAY_NAMES },
  halves: ['AM', 'PM'],
};

/** `locale` is a tag such as `fr` or `de-AT`. Throws a `Refusal` for one that Node does not know. */
export function vocabularyOf(locale: string): Vocabulary {
  if (locale === 'en' || locale === 'en-US') return ENGLISH;
  const tag = locale.replace('_', '-');
  if (!isKnown(tag)) throw new Refusal(`unknown locale ${locale}; write a tag such as en, fr or de-AT`);

  function names(type: string, options: Intl.DateTimeFormatOptions, instants: readonly number[]): Names {
    const format = new Intl.DateTimeFormat(tag, { ...options, timeZone: 'UTC', calendar: 'gregory' });
    return instants.map((instant) => format.formatToParts(instant).find((part) => part.type === type)!.value);
  }
  const eachMonth = MONTH_NAMES.map((_, month) => Date.UTC(2023, month, 1));
  const eachWeekday = WEEKDAY_NAMES.map((_, day) => Date.UTC(2023, 0, 1 + day));
  const byLength = (list: (length: Length) => Names): Record<Length, Names> => ({
    short: list('short'),
    long: list('long'),
  });

  const monthsAlone = byLength((month) => {
    const format = new Intl.DateTimeFormat(tag, { month, timeZone: 'UTC', calendar: 'gregory' });
    return eachMonth.map((instant) => format.format(instant));
  });
  return {
    months: byLength((month) => {
      const inDate = names('month', { month, day: 'numeric' }, eachMonth);
      // Some languages put a number in a date even where a name was asked for.
      return /^\d+$/.test(inDate[0]!) ? monthsAlone[month] : inDate;
    }),
    monthsAlone,
    weekdays: byLength((weekday) => names('weekday', { weekday }, eachWeekday)),
    halves: names('dayPeriod', { hour: 'numeric', hourCycle: 'h12' }, [9 * 36e5, 15 * 36e5]),
  };
}

function isKnown(tag: string): boolean {
  try {
    return Intl.DateTimeFormat.supportedLocalesOf(tag).length > 0;
  } catch {
    return false;
  }
}
