/** By the error references of MySQL and MariaDB, which leave many faults of data under the general state HY000. */
import { ExpectedError, Refusal } from '../../../../core/base/errors.ts';
import { DuplicateKey, MalformedStatement } from '../../driver.ts';

export interface ServerError extends Error {
  readonly errno?: number;
  readonly sqlState?: string;
  readonly fatal?: boolean;
}

/** A bad value, a broken constraint, a view's check option, or a trigger's SIGNAL. */
const STATE_BLAMES_DATA = /^(?:22|23|44|45)/;

const NUMBER_BLAMES_DATA: ReadonlySet<number | undefined> = new Set([
  1242, // a subquery gave more than one row
  1265, // data truncated
  1300, // invalid character string
  1366, // incorrect value for column
  1369, // CHECK OPTION failed
  1411, // incorrect value for function
  1526, // no partition for value
  3819, // check constraint violated
  3854, // cannot convert string
  3988, // conversion impossible for parameter
]);

const DUPLICATE_ENTRY = 1062;
/** Its state is that of a broken constraint. */
const AMBIGUOUS_COLUMN = 1052;
const UNKNOWN_COLUMN = 1054;
const SYNTAX_ERROR = 1064;

export function endsSession({ sqlState, fatal }: ServerError): boolean {
  return fatal === true || !sqlState || /^(?:08|70)/.test(sqlState);
}

export function classify(error: ServerError): Error {
  const { errno, sqlState } = error;
  if (!sqlState) return error;
  const message = `${error.message} (error ${errno})`;
  if (errno === DUPLICATE_ENTRY) return new DuplicateKey(message);
  if (errno === SYNTAX_ERROR || errno === UNKNOWN_COLUMN || errno === AMBIGUOUS_COLUMN) {
    return new MalformedStatement(message);
  }
  const blamesData = STATE_BLAMES_DATA.test(sqlState) || NUMBER_BLAMES_DATA.has(errno);
  return blamesData ? new Refusal(message) : new ExpectedError(message);
}
