/** By SQLite's "Result and Error Codes". */
import { ExpectedError, Refusal } from '../../../../core/base/errors.ts';
import { DuplicateKey, LEFT_OPEN, MalformedStatement } from '../../driver.ts';
import type { Failure } from './protocol.ts';

const ERROR = 1;
const TOO_BIG = 18;
const CONSTRAINT = 19;
const MISMATCH = 20;
export const RANGE = 25;
const CONSTRAINT_PRIMARY_KEY = 1555;
const CONSTRAINT_UNIQUE = 2067;

const BLAMES_DATA = new Set([TOO_BIG, CONSTRAINT, MISMATCH, RANGE]);

/** Whether the file is at fault, and not the statement. Opening it anew also finds a file that has been replaced. */
export function endsSession({ code, message }: Failure): boolean {
  // The package gives no code for an error that comes while rows are being read.
  if (code === undefined) return /\b(?:database|disk|memory|connection)\b/.test(message);
  return (code & 0xff) !== ERROR && !BLAMES_DATA.has(code & 0xff);
}

export function classify({ code = 0, message }: Failure): Error {
  if (code === CONSTRAINT_PRIMARY_KEY || code === CONSTRAINT_UNIQUE) return new DuplicateKey(message);
  if (BLAMES_DATA.has(code & 0xff)) return new Refusal(message);
  // These have only the general code.
  if (/^(?:malformed JSON|integer overflow|bad JSON path|JSON cannot hold)/.test(message)) return new Refusal(message);
  const isMalformed =
    message === LEFT_OPEN || /syntax error|^unrecognized token|^incomplete input|^no such column/.test(message);
  return isMalformed ? new MalformedStatement(message) : new ExpectedError(message);
}
