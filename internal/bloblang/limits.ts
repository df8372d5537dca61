/** Past these a mapping fails its message, rather than take the process down. */
import { MIB } from '../base/units.ts';
import { Failure } from './failure.ts';

/** Brackets, branches and chained operations inside one another, in the text of a mapping. */
export const MAX_NESTING = 500;
/** Named maps applied inside one another. */
export const MAX_RECURSION = 5000;
/** Items in an array from `range`. */
export const MAX_RANGE = 10_000_000;
/** The length of a string that a method makes by repeating or replacing. */
export const MAX_TEXT = 256 * MIB;

export function tooLong(): Failure {
  return new Failure(`the result would be longer than ${MAX_TEXT / MIB} MiB`);
}
