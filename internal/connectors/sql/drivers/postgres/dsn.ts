/** Reads a URL or `key=value` pairs, with the defaults of Go's lib/pq, which Bento uses. */
import { userInfo } from 'node:os';
import { ExpectedError } from '../../../../core/base/errors.ts';
import { bareHost } from '../../../../runtime/net/address.ts';
import { loginRules, type LoginRules } from './login.ts';
import { Options } from './options.ts';
import { tlsSettings, type TlsSettings } from './tls.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string | undefined;
  readonly database: string;
  readonly connectTimeoutMs: number | undefined;
  /** That of text in a SQL_ASCII database. Any other database converts its text to UTF-8. */
  readonly clientEncoding: string | undefined;
  readonly tls: TlsSettings;
  readonly login: LoginRules;
  /** Settings for the session, such as `search_path`. */
  readonly session: Readonly<Record<string, string>>;
}

export function parseDsn(dsn: string): Address {
  const options = new Options(/^postgres(?:ql)?:\/\//.test(dsn) ? fromUrl(dsn) : fromPairs(dsn));
  const host = options.get('host') ?? 'localhost';
  const port = Number(options.get('port') ?? 5432);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw new ExpectedError('the port in the dsn is not valid');
  const user = options.get('user') ?? userInfo().username;
  const application_name = options.get('application_name') ?? options.get('fallback_application_name') ?? 'tiffin';
  const tls = tlsSettings(options);
  return {
    host,
    port,
    user,
    password: options.get('password'),
    database: options.get('dbname') ?? user,
    connectTimeoutMs: Number(options.get('connect_timeout')) * 1000 || undefined,
    clientEncoding: options.get('client_encoding'),
    tls: host.startsWith('/') ? { ...tls, mode: 'disable' } : tls,
    login: loginRules(options),
    session: { ...options.forSession(), application_name },
  };
}

const URL_PARTS =
  /^\w+:\/\/(?:([^:/?#]*)(?::([^/?#]*))?@)?(\[[^\]]+\]|[^:/?#@]*)(?::(\d*))?(?:\/([^?#]*))?(?:\?(.*))?$/s;

function fromUrl(dsn: string): Map<string, string> {
  const malformed = new ExpectedError(
    'the dsn is not a valid URL; in a password or a name, write % / ? # @ as %25 %2F %3F %23 %40',
  );
  const match = URL_PARTS.exec(dsn);
  if (match === null) throw malformed;
  const [, user, password, host, port, dbname, query] = match;
  // A password that was cut at a / or a ? would pass for the name of a database, and be shown as one.
  if (user === undefined && /^[^=]*@/.test(`${dbname}?${query}`)) throw malformed;
  const parts = Object.entries({ user, password, host: host && bareHost(host), port, dbname });
  try {
    const decoded = parts.map(([key, text]): [string, string] => [key, decodeURIComponent(text ?? '')]);
    return new Map([...decoded, ...new URLSearchParams(query)]);
  } catch {
    throw malformed;
  }
}

const PAIR = /\s*([\w.]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\]|\\.)*))\s*/gsy;

function fromPairs(dsn: string): Map<string, string> {
  const pairs = [...dsn.matchAll(PAIR)];
  if (pairs.map(([pair]) => pair).join('') !== dsn) {
    throw new ExpectedError('a postgres dsn looks like postgres://user:password@host:5432/database?sslmode=disable');
  }
  return new Map(pairs.map(([, key, quoted, bare]) => [key!, (quoted ?? bare!).replace(/\\(.)/gs, '$1')]));
}
