/**
 * Names the kind of an error in our own words, since its text may quote a row or a secret. It goes by the text, which is
 * all that is left of an error that has crossed a thread, been stored or been wrapped by a library.
 */
import { describeError } from '../../core/base/errors.ts';
import type { Trouble } from '../../core/component/health.ts';

/** Where the next step is to look. */
export type Lead = 'network' | 'name' | 'path' | 'disk';

type Kind = readonly [pattern: RegExp, kind: string, advice?: string, lead?: Lead];

const CHECK_LOGIN = 'Check the credentials in the config.';
const CHECK_LINK = 'Check the server, and the link to it.';

/** The first that matches counts. `$1` is its group, which must match nothing but a short code. */
const KINDS: readonly Kind[] = [
  // These come first, since the body of the response follows.
  [/unexpected (?:response code \(|server response: )(40[137])/i, 'HTTP $1', CHECK_LOGIN],
  [/unexpected (?:response code \(|server response: )(\d{3})/i, 'HTTP $1'],
  [/cannot get an OAuth 2 token/, 'no OAuth 2 token', CHECK_LOGIN],

  [/SQLSTATE 42P01\)$|error 1146\)$|\bno such table\b/, 'no such table', 'Create it, or correct the config.'],
  [
    /SQLSTATE 42703\)$|error 1054\)$|no such column|no column named/,
    'no such column',
    'Add it, or correct the config.',
  ],
  [/SQLSTATE 3D000\)$|error 1049\)$|no such database file/, 'no such database', 'Create it, or correct the dsn.'],
  [/SQLSTATE 28\w{3}\)$|error 1045\)$/, 'login refused', CHECK_LOGIN],
  [/SQLSTATE 42501\)$|error (?:1044|114[23])\)$/, 'not permitted', 'Grant the user what it lacks.'],
  [/SQLSTATE 42601\)$|error 1064\)$|: syntax error$/, 'mistake in the SQL', 'Correct the config.'],
  [/SQLSTATE 53100\)$|error (?:1021|1114)\)$|OOM command not allowed/, 'the server is full'],
  [/SQLSTATE 25006\)$|error (?:1290|1836)\)$|readonly database|\bREADONLY\b/, 'the server is read-only'],
  [/SQLSTATE (?:55P03|40P01)\)$|error 12(?:05|13)\)$|database is locked/, 'locked by another session'],
  [/SQLSTATE 57P0[1-3]\)$|error 1053\)$|server shutting down/, 'the server is stopping or starting'],
  [/SQLSTATE 23\w{3}\)$|constraint failed/, 'broken constraint'],
  [/\(SQLSTATE (\w{5})\)$/, 'SQLSTATE $1'],
  [/\(error (\d{4})\)$/, 'MySQL error $1'],

  [
    /ECONNREFUSED|connection refused$/,
    'connection refused',
    'Check that the server is running, and listens there.',
    'network',
  ],
  [/E(?:HOST|NET)UNREACH|ENETDOWN/, 'no route to the host', CHECK_LINK, 'network'],
  [/ENOTFOUND|EAI_AGAIN/, 'name not found', 'Check the name, and DNS.', 'name'],
  [/certificate|CERT_/i, 'certificate not accepted', 'Check the certificate, the `tls` settings and the clock.'],
  [/SSL routines|does not offer TLS/, 'TLS failed', 'Check that both ends expect TLS.'],
  [
    /WRONGPASS|NOAUTH|ACCESS.REFUSED|Authorization Violation|broker refused the connection|needs TLS to log in/,
    'login refused',
    CHECK_LOGIN,
  ],
  [/NOPERM|Permissions Violation|not authorized/, 'not permitted', "Check the server's access rules."],
  [/no stream (?:takes|holds)|no queue|NOT.FOUND/, 'no such stream or queue', 'Create it, or correct the config.'],
  [/ETIMEDOUT|time(?:d )?out|been silent|not answer/i, 'timeout', CHECK_LINK, 'network'],
  [/ECONNRESET|EPIPE|hung up|hang up|closed|terminated|was reset/i, 'connection lost', CHECK_LINK, 'network'],
  [/EADDRINUSE/, 'address in use', 'Stop what listens there, or choose another port.'],

  [/ENOSPC|EDQUOT|disk is full/, 'disk full', 'Free some space.', 'disk'],
  [/EACCES|EPERM|EROFS/, 'permission denied', 'Let the user that runs Tiffin use the path.', 'path'],
  [/ENOENT|ENOTDIR|EISDIR|EEXIST/, 'wrong path', 'A file or a folder is missing, or is in the way.', 'path'],
  [/in use by another process/, 'file in use', 'Stop the program that has it.'],
];

function entryFor(error: unknown): [code: string, entry?: Kind] {
  const text = describeError(error);
  const entry = KINDS.find(([pattern]) => pattern.test(text));
  return [entry?.[0].exec(text)?.[1] ?? '', entry];
}

export function kindOf(error: unknown): Pick<Trouble, 'kind' | 'advice'> {
  const [code, entry] = entryFor(error);
  return { kind: entry?.[1].replace('$1', code) ?? 'other error', advice: entry?.[2] };
}

export function leadFor(kind: string): Lead | undefined {
  return KINDS.find((entry) => entry[1] === kind)?.[3];
}
