/** By SQLSTATE, from the appendix "PostgreSQL Error Codes", and by where the server was when it failed. */
import { Doubt, ExpectedError, Objection, Refusal } from '../../../../core/base/errors.ts';
import { missingValue } from '../../missing-value.ts';
import { DuplicateKey, MalformedStatement, RowChangedTwice, type Statement } from '../../driver.ts';
import { postgres } from './dialect.ts';

interface ServerError extends Error {
  readonly severity?: string;
  readonly code?: string;
  /** The function of the server's source that raised it. */
  readonly routine?: string;
  /** Set if it points at the text of the statement. */
  readonly position?: string;
  /** Set if it came from within something, such as a trigger or a field of a COPY. */
  readonly where?: string;
  readonly column?: string;
}

/** The connection, a read-only server, a deadlock, resources, a lock, a cancel, the disk, or a spent sequence. */
const NEVER_A_ROW = /^(?:08|25|40|53|55P03|55006|57|58|2200H)/;
/** A bad value, a broken constraint, a view's check option, a value too large to index, or an error of PL/pgSQL. */
const BLAMES_VALUES = /^(?:2[1237]|44|54000|P0)/;
/** A missing schema, table, column or grant. */
const MISSING = /^(?:3F000|42P01|42703|42501)/;
/** A server that translates this, or is older than 13 and leaves it out, gets a `Doubt` instead. */
const CONVERTING = /^(?:unnamed portal parameter \$\d|COPY .+, line \d+, column )/m;
const RAISING = new Set(['exec_stmt_raise', 'exec_stmt_assert']);
/** No partition, and row security. They share their codes with a broken CHECK and with a missing grant. */
const ROW_OR_TABLE = new Set(['23514 ExecFindPartition', '42501 ExecWithCheckOptions']);

function isFromServer(error: ServerError): boolean {
  return error.severity !== undefined;
}

/** Whether the session is over. The severity would say so too, but it is translated. */
export function endsSession(error: ServerError): boolean {
  return !isFromServer(error) || /^(?:08|57P)/.test(error.code ?? '');
}

export function classify(error: ServerError, statements: readonly Statement[]): Error {
  if (!isFromServer(error)) return error;
  const { code = '', routine = '', position, where, column } = error;
  const message = `${error.message} (SQLSTATE ${code})`;
  // The wrong number of arguments has the code of a broken connection.
  if (code === '08P01' && routine === 'exec_bind_message') return new Refusal(message);
  if (NEVER_A_ROW.test(code)) return new ExpectedError(message);
  if (code === '23505' || code === '23P01') return new DuplicateKey(message);
  if (RAISING.has(routine) || CONVERTING.test(where ?? '')) return new Objection(message, code);
  if (code === '21000') return new RowChangedTwice(message, code);
  if (code === '23502' && column !== undefined) return missingValue(column, statements, postgres, message, code);
  if (ROW_OR_TABLE.has(`${code} ${routine}`)) return new Doubt(message, code);
  if (BLAMES_VALUES.test(code)) return new Objection(message, code);
  const isOfStatement = position !== undefined || (where === undefined && MISSING.test(code));
  if (!isOfStatement) return new Doubt(message, code);
  return code === '42601' || code === '42703' ? new MalformedStatement(message) : new ExpectedError(message);
}
