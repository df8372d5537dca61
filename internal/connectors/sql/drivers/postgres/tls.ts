/** By libpq's "SSL Support". */
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions, SecureVersion } from 'node:tls';
import { ExpectedError } from '../../../../core/base/errors.ts';
import type { Options } from './options.ts';

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
const VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'] as const;
const SYSTEM_ROOTS = 'system';

export interface TlsSettings {
  readonly mode: (typeof MODES)[number];
  readonly negotiation: 'postgres' | 'direct';
  readonly ca: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
  /** Whether the three above are PEM text and not paths. */
  readonly isInline: boolean;
  readonly crl: string | undefined;
  readonly passphrase: string | undefined;
  readonly sendsCertificate: boolean;
  readonly minVersion: SecureVersion | undefined;
  readonly maxVersion: SecureVersion | undefined;
}

export function tlsSettings(options: Options): TlsSettings {
  const ca = options.get('sslrootcert');
  const mode = options.oneOf('sslmode', MODES) ?? (ca === SYSTEM_ROOTS ? 'verify-full' : 'require');
  // Anyone can get a public authority's certificate for a name of their own.
  if (ca === SYSTEM_ROOTS && mode !== 'verify-full') {
    throw options.error('sslmode', 'must be verify-full with sslrootcert=system');
  }
  const negotiation = options.oneOf('sslnegotiation', ['postgres', 'direct']) ?? 'postgres';
  if (negotiation === 'direct' && MODES.indexOf(mode) < MODES.indexOf('require')) {
    throw options.error('sslmode', 'must be require or stricter with sslnegotiation=direct');
  }
  return {
    mode,
    negotiation,
    ca,
    cert: options.get('sslcert'),
    key: options.get('sslkey'),
    isInline: options.get('sslinline') === 'true',
    crl: options.get('sslcrl'),
    passphrase: options.get('sslpassword'),
    sendsCertificate: options.oneOf('sslcertmode', ['allow', 'disable']) !== 'disable',
    minVersion: options.oneOf('ssl_min_protocol_version', VERSIONS),
    maxVersion: options.oneOf('ssl_max_protocol_version', VERSIONS),
  };
}

/** Reads the files anew for each connection, since they may be renewed. Any mode checks the certificate if it has a root. */
export async function tlsOptions(settings: TlsSettings): Promise<ConnectionOptions> {
  const { mode, isInline, passphrase, minVersion, maxVersion } = settings;
  const pem = async (given: string | undefined, usualName: string): Promise<string | undefined> =>
    isInline && given !== undefined ? given : read(given ?? usualPath(usualName));
  const ca = await (settings.ca === SYSTEM_ROOTS ? read(process.env.SSL_CERT_FILE) : pem(settings.ca, 'root.crt'));
  if (mode === 'verify-ca' && ca === undefined) {
    throw new ExpectedError('sslmode=verify-ca needs sslrootcert; for a public authority, use sslmode=verify-full');
  }
  const revoked = await read(settings.crl ?? usualPath('root.crl'));
  const cert = settings.sendsCertificate ? await pem(settings.cert, 'postgresql.crt') : undefined;
  return {
    ca,
    // Node reads only the first list in a text.
    crl: revoked?.split(/(?<=-----END X509 CRL-----)(?=[^]*-----BEGIN)/),
    cert,
    key: cert && (await pem(settings.key, 'postgresql.key')),
    passphrase,
    minVersion,
    maxVersion,
    rejectUnauthorized: mode === 'verify-full' || ca !== undefined,
    ...(mode === 'verify-full' ? {} : { checkServerIdentity: () => undefined }),
  };
}

/** Undefined if there is no such file. */
function usualPath(name: string): string | undefined {
  const path = join(homedir(), '.postgresql', name);
  return existsSync(path) ? path : undefined;
}

async function read(path: string | undefined): Promise<string | undefined> {
  return path ? readFile(path, 'utf8') : undefined;
}
