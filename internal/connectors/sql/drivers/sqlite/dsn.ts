/** Reads a path or a `file:` URI, with the options of the Go driver that Bento uses. */
import { normalize } from 'node:path';
import { unescape } from 'node:querystring';
import { ExpectedError } from '../../../../core/base/errors.ts';

export interface Address {
  readonly path: string;
  readonly isInMemory: boolean;
  /** SQLite's own options, such as `mode` and `immutable`. */
  readonly options: Readonly<Record<string, string>>;
  /** Such as `journal_mode(WAL)`. */
  readonly pragmas: readonly string[];
  /** Whether timestamps are written as Go prints them, which SQLite's date functions cannot read. */
  readonly writesGoTimes: boolean;
}

export function parseDsn(dsn: string): Address {
  const [, scheme, written = '', query] = /^(file:(?:\/\/(?:localhost)?(?=\/))?)?([^?]*)(?:\?(.*))?$/s.exec(dsn)!;
  const path = scheme === undefined ? written : unescape(written);
  if (path === '' || /^\w+:\/\//.test(dsn.replace(/^file:\/\/(?:localhost)?\//, ''))) {
    throw new ExpectedError('a sqlite dsn is a path, or a URI such as file:./readings.db');
  }
  const parameters = new URLSearchParams(query);
  const timeFormat = parameters.get('_time_format') ?? 'sqlite';
  if (timeFormat !== 'sqlite' && timeFormat !== 'go') {
    throw new ExpectedError('_time_format in the dsn must be sqlite or go');
  }
  return {
    path: normalize(path),
    isInMemory: path === ':memory:' || parameters.get('mode') === 'memory',
    options: Object.fromEntries([...parameters].filter(([name]) => !name.startsWith('_'))),
    pragmas: parameters.getAll('_pragma'),
    writesGoTimes: timeFormat === 'go',
  };
}
