import { Refusal } from '../base/errors.ts';
import { parseSignedDuration } from '../base/units.ts';
import type { Batch } from '../message/message.ts';
import type { Interpolation } from './expressions.ts';

/** Milliseconds for one message, or undefined where the text is empty. Throws a `Refusal` if it is not a duration. */
export type DurationFor = (batch: Batch, index: number) => number | undefined;

/** Reads a duration that may hold queries. One that holds none is read at once, so a mistake in it is a lint error. */
export function durationOf(template: Interpolation, field: string): DurationFor {
  function read(text: string): number | undefined {
    if (text === '') return undefined;
    const ms = parseSignedDuration(text);
    if (ms !== undefined) return ms;
    throw new Refusal(`${field}: ${JSON.stringify(text.slice(0, 100))} is not a duration such as 500ms, 30s or 1h30m`);
  }
  if (template.fixed === undefined) return (batch, index) => read(template.text(batch, index));
  const fixed = read(template.fixed);
  return () => fixed;
}
