/**
 * The one engine behind Go layouts, strftime formats and `yyyy-MM-dd` tokens. Each of those compiles to a list of parts,
 * and a part both writes and reads its piece of the text.
 */
import { Refusal } from '../base/errors.ts';
import { wallClock, type WallClock } from './calendar.ts';
import { Reading } from './reading.ts';
import type { Timestamp } from './timestamp.ts';
import { inZone, UTC, type Zone } from './zone.ts';

export interface TimeFormat {
  readonly source: string;
  /** Shows `time` in `zone`, or else in its own. */
  format(time: Timestamp, zone?: Zone): string;
  /** A text with no offset of its own is read in `zone`, by default UTC. Throws a `Refusal` that says what is wrong. */
  parse(text: string, zone?: Zone): Timestamp;
}

export interface Part {
  write(clock: WallClock, time: Timestamp): string;
  /** Moves past its piece of the text and notes what it found, or returns false. */
  read(reading: Reading): boolean;
}

/** A part, and how the format spelt it. */
export type SpeltPart = readonly [spelling: string, part: Part];

/** What went wrong: the time is impossible, a part did not fit, or (with neither) text was left over. */
export interface Failure {
  readonly text: string;
  readonly source: string;
  readonly problem: string;
  readonly expected: string | undefined;
  /** The text from where the trouble starts. */
  readonly rest: string;
}

export interface Dialect {
  /** The year of a text that has none. */
  readonly defaultYear: number;
  explain(failure: Failure): string;
}

export function assemble(source: string, spelt: readonly SpeltPart[], dialect: Dialect): TimeFormat {
  const parts = spelt.map(([, part]) => part);

  function refuse({ text, problem }: Reading, at: number, expected?: string): never {
    throw new Refusal(dialect.explain({ text, source, problem, expected, rest: text.slice(at) }));
  }

  return {
    source,
    format(time, zone) {
      const shown = zone === undefined ? time : inZone(time, zone);
      const clock = wallClock(shown.seconds + shown.offset);
      let text = '';
      for (const part of parts) text += part.write(clock, shown);
      return text;
    },
    parse(text, zone = UTC) {
      const reading = new Reading(text, dialect.defaultYear);
      for (let index = 0; index < parts.length; index++) {
        const { at } = reading;
        if (!parts[index]!.read(reading)) refuse(reading, at, spelt[index]![0]);
      }
      return (reading.isAtEnd ? reading.finish(zone) : undefined) ?? refuse(reading, reading.at);
    },
  };
}

const LONGEST_QUOTE = 100;

/** Quotes text for an error message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}
