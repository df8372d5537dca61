/** The credentials that need no help from a server: basic, OAuth 1 and JWT. HTTP and WebSocket clients share them. */
import { createHmac, createPrivateKey, randomBytes, sign, type KeyObject } from 'node:crypto';
import { z } from 'zod';
import { asBuffer } from '../../../core/base/bytes.ts';
import { describeError, FatalError } from '../../../core/base/errors.ts';
import { secret } from '../../../core/component/fields.ts';
import { jsonBytes } from '../../../core/message/json-write.ts';
import type { Value } from '../../../core/message/value.ts';
import { readPem } from '../../../runtime/net/tls.ts';
import { percentDecode, percentEncode } from '../../../runtime/net/url-template.ts';
import type { HttpRequest } from '../transport.ts';

const JWT_DIGESTS: Readonly<Record<string, string | null>> = {
  RS256: 'sha256',
  RS384: 'sha384',
  RS512: 'sha512',
  EdDSA: null,
};

export const enabled = z.boolean().default(false).describe('Whether to use these credentials.');

export const userAndPassword = z.strictObject({
  enabled,
  username: z.string().default('').describe('The name of the user.'),
  password: secret.prefault('').describe('Their password.'),
});

export const signingFields = {
  basic_auth: userAndPassword.prefault({}).describe('Basic authentication.'),
  oauth: z
    .strictObject({
      enabled,
      consumer_key: z.string().default('').describe('Identifies the client.'),
      consumer_secret: secret.prefault('').describe("The client's secret."),
      access_token: secret.prefault('').describe('Identifies the grant.'),
      access_token_secret: secret.prefault('').describe("The grant's secret."),
    })
    .prefault({})
    .describe('OAuth 1.0, signed with HMAC-SHA1.'),
  jwt: z
    .strictObject({
      enabled,
      private_key_file: z.string().default('').describe('A PEM file that holds the key to sign with.'),
      signing_method: z.string().default('').describe('`RS256`, `RS384`, `RS512` or `EdDSA`.'),
      claims: z.record(z.string(), z.unknown()).default({}).describe('The claims of the token.'),
      headers: z.record(z.string(), z.unknown()).default({}).describe('More fields for its header.'),
    })
    .refine(
      (jwt) => !jwt.enabled || Object.hasOwn(JWT_DIGESTS, jwt.signing_method),
      'signing_method must be RS256, RS384, RS512 or EdDSA',
    )
    .prefault({})
    .describe('A signed JSON Web Token, sent as a bearer token.'),
};

export type SigningSettings = z.output<z.ZodObject<typeof signingFields>>;

/** Gives the `Authorization` header of a request, if it has credentials. */
export type Signer = (request: HttpRequest) => string | undefined;

/** Reads the key file, if there is one. */
export function signer({ basic_auth: basic, jwt, oauth }: SigningSettings): Signer {
  const fixed = basic.enabled ? basicHeader(basic.username, basic.password) : jwt.enabled ? jwtHeader(jwt) : undefined;
  if (fixed !== undefined) return () => fixed;
  if (oauth.enabled) return (request) => oauthHeader(oauth, request);
  return ({ url: { username, password }, headers }) =>
    (username || password) && !headers['Authorization']
      ? basicHeader(percentDecode(username), percentDecode(password))
      : undefined;
}

export function basicHeader(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function jwtHeader({ private_key_file: file, signing_method: alg, claims, headers }: SigningSettings['jwt']): string {
  const signed = [{ typ: 'JWT', ...headers, alg }, claims]
    .map((part) => jsonBytes(part as Value).toString('base64url'))
    .join('.');
  const key = readPrivateKey(file);
  if (key.asymmetricKeyType !== (alg === 'EdDSA' ? 'ed25519' : 'rsa')) {
    throw new FatalError(`jwt: ${file} holds a key of type ${key.asymmetricKeyType}, which cannot sign with ${alg}`);
  }
  return `Bearer ${signed}.${sign(JWT_DIGESTS[alg], Buffer.from(signed), key).toString('base64url')}`;
}

function readPrivateKey(file: string): KeyObject {
  const pem = readPem(file);
  try {
    return createPrivateKey(pem);
  } catch (error) {
    throw new FatalError(`jwt: ${file} holds no private key: ${describeError(error)}`);
  }
}

/** RFC 5849, section 3. */
export function oauthHeader(
  oauth: SigningSettings['oauth'],
  { method, url, headers, body }: HttpRequest,
  nonce: string = randomBytes(16).toString('hex'),
  seconds: number = Math.floor(Date.now() / 1000),
): string {
  const encode = (text: string): string => text.replace(/[^\w.~-]+/g, percentEncode);
  const own = Object.entries({
    oauth_consumer_key: oauth.consumer_key,
    oauth_nonce: nonce,
    oauth_signature_method: 'HMAC-SHA1',
    oauth_timestamp: String(seconds),
    ...(oauth.access_token && { oauth_token: oauth.access_token }),
    oauth_version: '1.0',
  });
  const isForm = body !== undefined && headers['Content-Type']?.startsWith('application/x-www-form-urlencoded');
  // A space sorts before anything that `encode` gives, so this orders by name and then by value.
  const parameters = [...own, ...url.searchParams, ...new URLSearchParams(isForm ? asBuffer(body).toString() : '')]
    .map(([name, value]) => `${encode(name)} ${encode(value)}`)
    .toSorted()
    .join('&')
    .replaceAll(' ', '=');
  const signature = createHmac('sha1', `${encode(oauth.consumer_secret)}&${encode(oauth.access_token_secret)}`)
    .update([method, url.origin + url.pathname, parameters].map(encode).join('&'))
    .digest('base64');
  const fields = [...own, ['oauth_signature', signature] as const];
  return `OAuth ${fields.map(([name, value]) => `${name}="${encode(value)}"`).join(', ')}`;
}
