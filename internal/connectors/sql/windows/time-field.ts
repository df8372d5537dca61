/** A datetime field of `sql_poll`: how its cells are read, and how the ends of a window are written for it. */
import { z } from 'zod';
import { describeError, Refusal } from '../../../core/base/errors.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import { parseEpoch } from '../../../core/time/epoch.ts';
import { parseIso } from '../../../core/time/iso.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { tokenFormat } from '../../../core/time/token-format.ts';
import { UTC, type Zone } from '../../../core/time/zone.ts';
import type { Cell } from '../driver.ts';
import { zone } from '../polling/fields.ts';
import { HOUR_MS, spell, spellingOf, WIDEST_OFFSET_MS, type Spelling } from '../polling/time-text.ts';

/** A value of the reference field, which shows how the column spells its times. */
export type Sample = {
  readonly text: string;
  /** Whether the database compares it as text, and not as a time. */
  readonly isText: boolean;
};

export interface TimeField {
  readonly name: string;
  readonly isReference: boolean;
  readonly zone: Zone;
  /** Set if its values, compared as text, are not in the order of time. */
  readonly unsortedFormat?: string | undefined;
  /** Whether `before` and `after` are very wide until they have a sample. */
  readonly needsSample: boolean;
  /** Throws a `Refusal`. */
  read(cell: Cell): Timestamp;
  /** How long a time the cell stands for, in milliseconds: a day for a date. */
  precision(cell: Cell): number;
  /** A bound that is less than every value for `ms` or later. */
  before(ms: number, sample: Sample | null): Cell;
  /** The bound for `ms`, or if `isWidened` one that is greater than every value up to `ms`. */
  after(ms: number, sample: Sample | null, isWidened: boolean): Cell;
}

type Codec = Omit<TimeField, 'name' | 'isReference' | 'zone'>;

/** Where clocks go back, a day has 25 hours. */
const LONGEST_DAY_MS = 25 * HOUR_MS;

const settings = z.strictObject({
  field: z.string().min(1).describe('The name of a column of the result.'),
  reference: z.boolean().default(false).describe('Whether `@StartTime` follows this field. One field at most.'),
  type: z
    .enum(['string', 'iso_string', 'unix_epoch', 'unix_epoch_ms', 'datetime'])
    .optional()
    .describe("How it is stored. By default `string` if there is a `format`, or else `datetime`: the database's own."),
  format: z.string().optional().describe('For `string`: tokens such as `yyyy-MM-dd HH:mm:ss`.'),
  timezone: zone.prefault('UTC').describe('The zone of values that have none of their own.'),
  locale: z.string().default('en').describe('For `string`: the language of the names of months and days.'),
});

export const timeField = settings.transform((given, context): TimeField => {
  try {
    return { name: given.field, isReference: given.reference, zone: given.timezone, ...codecOf(given) };
  } catch (error) {
    context.addIssue(describeError(error));
    return z.NEVER;
  }
});

function codecOf({ type, format, timezone, locale }: z.output<typeof settings>): Codec {
  switch (type ?? (format === undefined ? 'datetime' : 'string')) {
    case 'string':
      if (format === undefined) throw new Refusal('the type string needs a format, such as yyyy-MM-dd HH:mm:ss');
      return formatted(format, locale, timezone);
    case 'unix_epoch':
      return epoch(1000);
    case 'unix_epoch_ms':
      return epoch(1);
    case 'iso_string':
      return iso({ separator: 'T', suffix: 'Z', offset: 0 }, timezone);
    case 'datetime':
      return iso({ separator: ' ', suffix: '', offset: 0 }, timezone);
  }
}

export function textOf(cell: Cell): string {
  if (typeof cell === 'string') return cell.trim();
  if (cell instanceof Uint8Array) return new TextDecoder().decode(cell);
  return typeof cell === 'object' ? jsonText(cell) : String(cell);
}

function formatted(source: string, locale: string, zone: Zone): Codec {
  const format = tokenFormat(source, locale);
  const unitMs = Math.ceil(format.unitMs) + (format.unitMs > HOUR_MS ? HOUR_MS : 0);
  const write = (ms: number): string => format.format(Timestamp.fromMillis(ms), zone);
  return {
    unsortedFormat: format.sortsAsTime ? undefined : source,
    needsSample: false,
    read: (cell) => format.parse(textOf(cell), zone),
    precision: () => Math.ceil(format.unitMs),
    before: (ms) => write(ms - unitMs),
    after: (ms, _, isWidened) => write(isWidened ? ms + unitMs : ms),
  };
}

function epoch(unitMs: 1 | 1000): Codec {
  return {
    needsSample: false,
    read: (cell) => parseEpoch(textOf(cell), unitMs === 1 ? 'unix_epoch_ms' : 'unix_epoch'),
    precision: (cell) => (textOf(cell).includes('.') ? 1 : unitMs),
    before: (ms) => Math.floor(ms / unitMs) - 1,
    after: (ms, _, isWidened) => Math.floor(ms / unitMs) + Number(isWidened),
  };
}

function iso(usual: Spelling, zone: Zone): Codec {
  const precision = (text: string): number =>
    text.length <= 10 ? 24 * HOUR_MS : text[16] !== ':' ? 60_000 : text[19] === '.' ? 1 : 1000;
  const unitOf = ({ text }: Sample): number => (text.length <= 10 ? LONGEST_DAY_MS : Math.max(1000, precision(text)));
  // Far enough for any zone, and for another separator, which as text outweighs the time of day.
  const blindMs = WIDEST_OFFSET_MS + LONGEST_DAY_MS;
  return {
    needsSample: true,
    read: (cell) => parseIso(textOf(cell), zone),
    precision: (cell) => precision(textOf(cell)),
    before(ms, sample) {
      const spelling = spellingOf(sample?.text);
      if (sample === null || spelling === undefined) return spell(ms - blindMs, usual, UTC);
      // As text, the rows that follow a change to winter time sort an hour before those that precede it.
      const slackMs = sample.isText && spelling.offset !== 0 ? HOUR_MS : 0;
      return spell(ms - unitOf(sample) - slackMs, spelling, zone);
    },
    after(ms, sample, isWidened) {
      const spelling = spellingOf(sample?.text);
      if (sample === null || spelling === undefined) return spell(ms + blindMs, usual, UTC);
      return spell(isWidened ? ms + unitOf(sample) : ms, spelling, zone);
    },
  };
}

/** Moves a time that is close to a change of clocks back to before it. Around one, local times are out of order. */
export function beforeClockChange(ms: number, zone: Zone): number {
  let early = Math.floor(ms / 1000) - 7200;
  let late = early + 2 * 7200;
  const offset = zone.offsetAt(early);
  const shift = Math.abs(zone.offsetAt(late) - offset);
  if (shift === 0) return ms;
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (zone.offsetAt(middle) === offset) early = middle;
    else late = middle;
  }
  return ms < (late + shift) * 1000 ? Math.min(ms, (late - shift) * 1000) : ms;
}
