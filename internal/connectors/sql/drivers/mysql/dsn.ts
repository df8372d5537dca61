/** Reads `user:password@tcp(host:port)/database?name=value`, as Go's MySQL driver does. */
import { ExpectedError } from '../../../../core/base/errors.ts';
import { parseDuration } from '../../../../core/base/units.ts';
import { zoneNamed, type Zone } from '../../../../core/time/zone.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
  readonly socketPath: string | undefined;
  readonly user: string;
  readonly password: string;
  readonly database: string;
  readonly tls: 'false' | 'true' | 'skip-verify' | 'preferred';
  readonly connectTimeoutMs: number | undefined;
  /** Whether dates and times are read as timestamps, and not as text. */
  readonly parseTime: boolean;
  /** The zone of a DATE or a DATETIME, and the one that timestamps are shown in. */
  readonly zone: Zone;
  /** Whether `variables` set the session's zone. */
  readonly setsTimeZone: boolean;
  readonly collation: string;
  readonly multiStatements: boolean;
  readonly allowCleartextPasswords: boolean;
  /** Whether to take the server's word for its RSA key, on a connection without TLS. */
  readonly allowPublicKeyRetrieval: boolean;
  /** Assignments to system variables, such as `time_zone='+00:00'`. */
  readonly variables: readonly string[];
}

/** A password may hold any character, so the last `@` before the last `/` ends it. */
const PARTS = /^(?:([^:]*?)(?::(.*))?@)?(?:(tcp[46]?|unix)(?:\(([^)]*)\))?)?\/([^/?]*)(?:\?([^/]*))?$/s;

/** These tune Go's driver, and change nothing that reaches a message or a table. */
const DRIVER_TUNING = new Set(
  `allowAllFiles allowNativePasswords allowOldPasswords checkConnLiveness clientFoundRows interpolateParams
   maxAllowedPacket readTimeout rejectReadOnly writeTimeout`.split(/\s+/),
);

export function parseDsn(dsn: string): Address {
  const match = /^\w+:\/\//.test(dsn) ? null : PARTS.exec(dsn);
  if (match === null) {
    throw new ExpectedError(
      'a mysql dsn looks like user:password@tcp(host:3306)/database, with %2F for / in an option',
    );
  }
  const [, user = '', password = '', network, place, database = '', query = ''] = match;
  const options = new Map(new URLSearchParams(query));
  const take = (name: string): string | undefined => {
    const value = options.get(name);
    options.delete(name);
    return value;
  };
  const flag = (name: string): boolean => /^(?:1|true)$/i.test(take(name) ?? '');
  const tls = take('tls')?.toLowerCase().replace(/^1$/, 'true').replace(/^0$/, 'false') ?? 'false';
  if (tls !== 'false' && tls !== 'true' && tls !== 'skip-verify' && tls !== 'preferred') {
    throw new ExpectedError('tls in the dsn must be one of true, false, skip-verify, preferred');
  }
  if (flag('columnsWithAlias')) throw new ExpectedError('columnsWithAlias in the dsn is not supported');
  if (options.has('serverPubKey')) throw new ExpectedError('serverPubKey in the dsn is not supported; use tls=true');
  // As a variable, it would be sent in the clear and change the account's password.
  if ([...options.keys()].some((name) => name.toLowerCase() === 'password')) {
    throw new ExpectedError('the password in a mysql dsn goes before the @, as in user:password@tcp(host)/database');
  }
  // Text is always exchanged as utf8mb4, which the server converts from and to any column's own character set.
  take('charset');
  const collation = take('collation');
  const [, host = '', port = '3306'] = /^\[?(.*?)\]?(?::(\d+))?$/s.exec(network === 'unix' ? '' : (place ?? ''))!;
  return {
    host: host || '127.0.0.1',
    port: Number(port),
    socketPath: network === 'unix' ? place || '/tmp/mysql.sock' : undefined,
    user,
    password,
    database,
    tls: flag('allowFallbackToPlaintext') && tls === 'skip-verify' ? 'preferred' : tls,
    connectTimeoutMs: parseDuration(take('timeout') ?? '') || undefined,
    parseTime: flag('parseTime'),
    zone: zoneNamed(take('loc') ?? 'UTC'),
    setsTimeZone: [...options.keys()].some((name) => /\btime_zone$/i.test(name)),
    collation: collation?.startsWith('utf8mb4_') ? collation : 'utf8mb4_general_ci',
    multiStatements: flag('multiStatements'),
    allowCleartextPasswords: flag('allowCleartextPasswords'),
    allowPublicKeyRetrieval: flag('allowPublicKeyRetrieval'),
    variables: [...options].filter(([name]) => !DRIVER_TUNING.has(name)).map(([name, value]) => `${name}=${value}`),
  };
}
