/** Bento's `tls` block, and what Node needs to connect with it. Certificates are verified unless the user says not to. */
import { constants } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext, type ConnectionOptions, type SecureContextOptions } from 'node:tls';
import { z } from 'zod';
import { describeError, FatalError } from '../../core/base/errors.ts';
import { secret } from '../../core/component/fields.ts';

const clientCertificate = z
  .strictObject({
    cert: z.string().default('').describe('The certificate, as PEM text.'),
    key: secret.prefault('').describe('Its private key, as PEM text.'),
    cert_file: z.string().default('').describe('A file that holds the certificate.'),
    key_file: z.string().default('').describe('A file that holds its private key.'),
    password: secret.prefault('').describe('The password of an encrypted key.'),
  })
  .refine(
    ({ cert, key, cert_file, key_file }) =>
      cert_file || key_file ? cert_file && key_file && !cert && !key : cert && key,
    'give either cert and key, or cert_file and key_file',
  );

export const tlsField = z
  .strictObject({
    enabled: z.boolean().default(false).describe('Whether to use these settings.'),
    skip_cert_verify: z
      .boolean()
      .default(false)
      .describe("Accept any server's certificate, which lets others listen in."),
    enable_renegotiation: z.boolean().default(false).describe('Let the server renegotiate the session.'),
    root_cas: secret.prefault('').describe('The authorities to trust instead of the usual ones, as PEM text.'),
    root_cas_file: z.string().default('').describe('A file that holds the authorities to trust.'),
    client_certs: z
      .array(clientCertificate)
      .prefault([])
      .describe('The first of these is shown to a server that asks for a certificate.'),
  })
  .refine(({ root_cas, root_cas_file }) => !root_cas || !root_cas_file, 'give either root_cas or root_cas_file')
  .prefault({})
  .describe('TLS settings.');

export type TlsSettings = z.output<typeof tlsField>;

/** Few enough of Node's options that every driver passes them on. */
export interface TlsOptions extends Pick<ConnectionOptions, 'passphrase' | 'secureOptions'> {
  readonly rejectUnauthorized: boolean;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/**
 * Options for `tls.connect`, or undefined unless `enabled`. It reads the files, so call it in `connect`, which also picks
 * up a renewed certificate. Settings that can never work are a `FatalError`.
 */
export function tlsOptions(settings: TlsSettings): TlsOptions | undefined {
  if (!settings.enabled) return undefined;
  const ca = textOrFile(settings.root_cas, settings.root_cas_file);
  // Node would take anything else for an empty list, and then blame the server's certificate.
  if ((ca || settings.root_cas_file) && !ca.includes('CERTIFICATE-----')) {
    throw new FatalError(`tls: ${settings.root_cas_file || 'root_cas'} holds no PEM certificate`);
  }
  const [own] = settings.client_certs;
  return checked({
    rejectUnauthorized: !settings.skip_cert_verify,
    secureOptions: settings.enable_renegotiation ? 0 : constants.SSL_OP_NO_RENEGOTIATION,
    ...(ca && { ca }),
    ...(own && {
      cert: textOrFile(own.cert, own.cert_file),
      key: textOrFile(own.key, own.key_file),
      passphrase: own.password,
    }),
  });
}

/** A server's certificate and key. */
export function serverIdentity(certFile: string, keyFile: string): { cert: string; key: string } {
  return checked({ cert: readPem(certFile), key: readPem(keyFile) });
}

export function readPem(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new FatalError(`cannot read a certificate or key: ${describeError(error)}`);
  }
}

function textOrFile(text: string, path: string): string {
  return path === '' ? text : readPem(path);
}

function checked<Options extends SecureContextOptions>(options: Options): Options {
  try {
    createSecureContext(options);
    return options;
  } catch (error) {
    throw new FatalError(`tls: the certificate, key or password is wrong: ${describeError(error)}`);
  }
}
