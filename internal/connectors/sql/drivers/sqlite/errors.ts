/** By SQLite's "Result and Error Codes". */
import { Doubt, ExpectedError, Objection, Refusal } from '../../../../core/base/errors.ts';
import { DuplicateKey, LEFT_OPEN, MalformedStatement, type Statement } from '../../driver.ts';
import { missingValue } from '../../missing-value.ts';
import { SYNTAX, type Failure } from './protocol.ts';

const ERROR = 1;
const TOO_BIG = 18;
const CONSTRAINT = 19;
const MISMATCH = 20;
export const RANGE = 25;
export const CONSTRAINT_FOREIGN_KEY = 787;
const CONSTRAINT_NOT_NULL = 1299;
const CONSTRAINT_PRIMARY_KEY = 1555;
const CONSTRAINT_UNIQUE = 2067;

const BLAMES_DATA = new Set([TOO_BIG, CONSTRAINT, MISMATCH, RANGE]);

// These have only the general code.
const BAD_VALUE = /^(?:malformed JSON|integer overflow|bad JSON path|JSON cannot hold)/;
const MALFORMED = /syntax error|^unrecognized token|^incomplete input|^no such column/;
const MISSING = /^no such |has no column named|values were supplied$|values for \d+ columns$/;

/** Whether the file is at fault, and not the statement. Opening it anew also finds a file that has been replaced. */
export function endsSession({ code, message }: Failure): boolean {
  // Such an error is Node's or our own.
  if (code === undefined) return /\b(?:database|disk|memory|connection)\b/.test(message);
  return (code & 0xff) !== ERROR && !BLAMES_DATA.has(code & 0xff);
}

export function classify({ code = 0, message }: Failure, statements: readonly Statement[]): Error {
  const kind = String(code);
  if (code === CONSTRAINT_PRIMARY_KEY || code === CONSTRAINT_UNIQUE) return new DuplicateKey(message);
  if (code === RANGE) return new Refusal(message);
  if (code === CONSTRAINT_NOT_NULL)
    return missingValue(message.replace(/.*\./s, ''), statements, SYNTAX, message, kind);
  if (BLAMES_DATA.has(code & 0xff) || BAD_VALUE.test(message)) return new Objection(message, kind);
  if (message === LEFT_OPEN || MALFORMED.test(message)) return new MalformedStatement(message);
  return MISSING.test(message) ? new ExpectedError(message) : new Doubt(message, kind);
}
