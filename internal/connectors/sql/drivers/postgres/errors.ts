/** By SQLSTATE, from the appendix "PostgreSQL Error Codes". */
import { ExpectedError, Refusal } from '../../../../core/base/errors.ts';
import { DuplicateKey, MalformedStatement, RowChangedTwice } from '../../driver.ts';

interface ServerError extends Error {
  readonly severity?: string;
  readonly code?: string;
  readonly routine?: string;
}

/** A bad value, a broken constraint, a view's check option, a value too large to index, or a trigger's RAISE or ASSERT. */
const BLAMES_DATA = /^(?:2[1237]|44|54000|P000[1-4])/;

export function isFromServer(error: ServerError): boolean {
  return error.severity !== undefined;
}

/** Whether the session is over. The severity would say so too, but it is translated. */
export function endsSession(error: ServerError): boolean {
  return !isFromServer(error) || /^(?:08|57P)/.test(error.code ?? '');
}

export function classify(error: ServerError): Error {
  if (!isFromServer(error)) return error;
  const { code = '', routine } = error;
  const message = `${error.message} (SQLSTATE ${code})`;
  if (code === '23505') return new DuplicateKey(message);
  if (code === '21000') return new RowChangedTwice(message);
  if (code === '42601' || code === '42703') return new MalformedStatement(message);
  // These two share their codes with a missing grant and with a broken connection.
  const breaksRowSecurity = code === '42501' && routine === 'ExecWithCheckOptions';
  const hasWrongArgumentCount = code === '08P01' && routine === 'exec_bind_message';
  const blamesData = BLAMES_DATA.test(code) || breaksRowSecurity || hasWrongArgumentCount;
  return blamesData ? new Refusal(message) : new ExpectedError(message);
}
