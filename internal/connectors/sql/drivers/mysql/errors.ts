/** By the error references of MySQL and MariaDB, which leave many faults of data under the general state HY000. */
import { Doubt, ExpectedError, Objection, errorCode } from '../../../../core/base/errors.ts';
import { DuplicateKey, MalformedStatement, type Statement } from '../../driver.ts';

export interface ServerError extends Error {
  readonly errno?: number;
  readonly sqlState?: string;
  readonly fatal?: boolean;
}

/** The connection, a read-only transaction, a deadlock, memory, or an interruption. */
const STATE_NEVER_A_ROW = /^(?:08|25|40|HY001|70|XA)/;

const LOCKS = [1205, 1206];
/** A full disk or table, memory, a quota, or the server's own time limit. */
const RESOURCES = [1021, 1030, 1041, 1114, 1226, 1461, 3024];
const READ_ONLY = [1036, 1290, 1836];
/** A database, table, column, routine or grant. */
const MISSING = [1044, 1046, 1049, 1136, 1142, 1143, 1146, 1305, 1370];
const SPENT_SEQUENCE = [167, 1467, 4084];
const NUMBER_NEVER_A_ROW = new Set([LOCKS, RESOURCES, READ_ONLY, MISSING, SPENT_SEQUENCE].flat());

/** A bad value, a broken constraint, a view's check option, or a class that only a trigger's SIGNAL uses. */
const STATE_BLAMES_VALUES = /^(?:22|23|44|45|[5-9I-Z])/;

const NUMBER_BLAMES_VALUES: ReadonlySet<number> = new Set([
  1242, // a subquery gave more than one row
  1265, // data truncated
  1300, // invalid character string
  1366, // incorrect value for column
  1369, // CHECK OPTION failed
  1411, // incorrect value for function
  1643, // SIGNAL of the class "not found"
  1644, // SIGNAL of any other class
  3819, // check constraint violated
  3854, // cannot convert string
  3988, // conversion impossible for parameter
]);

const DUPLICATE_ENTRY = 1062;
/** An ambiguous column, whose state is that of a broken constraint, an unknown column, and a syntax error. */
const MALFORMED: ReadonlySet<number> = new Set([1052, 1054, 1064]);
const LARGEST_INTEGERS = [7n, 8n, 15n, 16n, 23n, 24n, 31n, 32n, 63n].map((bits) => String(2n ** bits - 1n));

/** mysql2 advises options of its own, which a DSN cannot set. */
export function loginError(error: Error): Error {
  if (errorCode(error) !== 'PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED') return error;
  return new ExpectedError(
    'this account needs TLS to log in safely; add tls=true to the dsn or, on a trusted network, allowPublicKeyRetrieval=true',
  );
}

export function endsSession({ sqlState, fatal }: ServerError): boolean {
  return fatal === true || !sqlState || /^(?:08|70)/.test(sqlState);
}

/** `executed` is the statement that was running. An error from preparing one is never about its values. */
export function classify(error: ServerError, executed: Statement | undefined): Error {
  const { errno = 0, sqlState } = error;
  if (!sqlState) return error;
  const [message, kind] = [`${error.message} (error ${errno})`, String(errno)];
  if (STATE_NEVER_A_ROW.test(sqlState) || NUMBER_NEVER_A_ROW.has(errno)) return new ExpectedError(message);
  if (MALFORMED.has(errno)) return new MalformedStatement(message);
  if (errno === DUPLICATE_ENTRY) return isSpent(error, executed) ? new Doubt(message, kind) : new DuplicateKey(message);
  if (STATE_BLAMES_VALUES.test(sqlState) || NUMBER_BLAMES_VALUES.has(errno)) return new Objection(message, kind);
  return executed === undefined ? new ExpectedError(message) : new Doubt(message, kind);
}

/** Once an AUTO_INCREMENT is spent, MySQL gives every row the column's largest value. */
function isSpent({ message }: ServerError, executed: Statement | undefined): boolean {
  const largest = LARGEST_INTEGERS.find((value) => message.includes(`'${value}'`));
  if (largest === undefined || executed === undefined) return false;
  return (
    !executed.sql.includes(largest) &&
    !executed.args.some((cell) => typeof cell !== 'object' && String(cell) === largest)
  );
}
