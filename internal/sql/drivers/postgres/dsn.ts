/** Reads a URL or `key=value` pairs, with the defaults of Go's lib/pq, which Bento uses. */
import { readFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import { ExpectedError } from '../../../base/errors.ts';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

export interface Address {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string | undefined;
  readonly database: string;
  readonly connectTimeoutMs: number | undefined;
  readonly ssl: {
    readonly mode: string;
    readonly ca: string | undefined;
    readonly cert: string | undefined;
    readonly key: string | undefined;
    /** Whether the three above are PEM text and not paths. */
    readonly isInline: boolean;
  };
  /** Settings for the session, such as `search_path`. */
  readonly session: Readonly<Record<string, string>>;
}

export function parseDsn(dsn: string): Address {
  const given = /^postgres(?:ql)?:\/\//.test(dsn) ? fromUrl(dsn) : fromPairs(dsn);
  const take = (key: string, variable?: string): string | undefined => {
    const value = given.get(key) || (variable && process.env[variable]) || undefined;
    given.delete(key);
    return value;
  };
  const host = take('host', 'PGHOST') ?? 'localhost';
  const port = Number(take('port', 'PGPORT') ?? 5432);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw new ExpectedError('the port in the dsn is not valid');
  const mode = take('sslmode', 'PGSSLMODE') ?? 'require';
  if (!SSL_MODES.includes(mode)) throw new ExpectedError(`sslmode in the dsn must be one of ${SSL_MODES.join(', ')}`);
  const user = take('user', 'PGUSER') ?? userInfo().username;
  for (const option of ['binary_parameters', 'disable_prepared_binary_result', 'sslsni', 'client_encoding'])
    take(option);
  const application_name = take('application_name', 'PGAPPNAME');
  const fallbackName = take('fallback_application_name') ?? 'tiffin';
  return {
    host,
    port,
    user,
    password: take('password', 'PGPASSWORD'),
    database: take('dbname', 'PGDATABASE') ?? user,
    connectTimeoutMs: Number(take('connect_timeout', 'PGCONNECT_TIMEOUT')) * 1000 || undefined,
    ssl: {
      mode: host.startsWith('/') ? 'disable' : mode,
      ca: take('sslrootcert', 'PGSSLROOTCERT'),
      cert: take('sslcert', 'PGSSLCERT'),
      key: take('sslkey', 'PGSSLKEY'),
      isInline: take('sslinline') === 'true',
    },
    session: { ...Object.fromEntries(given), application_name: application_name ?? fallbackName },
  };
}

const URL_PARTS =
  /^\w+:\/\/(?:([^:/?#]*)(?::([^/?#]*))?@)?(\[[^\]]+\]|[^:/?#@]*)(?::(\d*))?(?:\/([^?#]*))?(?:\?(.*))?$/s;

function fromUrl(dsn: string): Map<string, string> {
  const malformed = new ExpectedError('the dsn is not a valid URL; in a password, write % / ? # as %25 %2F %3F %23');
  const match = URL_PARTS.exec(dsn);
  if (match === null) throw malformed;
  const [, user, password, host, port, dbname, query] = match;
  const parts = Object.entries({ user, password, host: host?.replace(/^\[|\]$/g, ''), port, dbname });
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

/** As in libpq, `require` checks the certificate only if it is given a root to check it against. */
export async function tlsOptions({ ssl }: Address): Promise<ConnectionOptions> {
  const load = async (source: string | undefined): Promise<string | undefined> =>
    source === undefined || ssl.isInline ? source : readFile(source, 'utf8');
  return {
    ca: ssl.ca === 'system' ? undefined : await load(ssl.ca),
    cert: await load(ssl.cert),
    key: await load(ssl.key),
    rejectUnauthorized: ssl.mode.startsWith('verify') || ssl.ca !== undefined,
    ...(ssl.mode === 'verify-full' ? {} : { checkServerIdentity: () => undefined }),
  };
}
