/** The credentials that need no help from a server: basic, OAuth 1 and JWT. HTTP and WebSocket clients share them. */
import { createHmac, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { asBuffer } from '../../../core/base/bytes.ts';
import { FatalError } from '../../../core/base/errors.ts';
import { secret } from '../../../core/component/fields.ts';
import type { ValueObject } from '../../../core/message/value.ts';
import { tokenWriter } from '../../../languages/bloblang/crypto/jwt.ts';
import { asFailure } from '../../../languages/bloblang/failure.ts';
import { readPem } from '../../../runtime/net/tls.ts';
import { percentDecode, percentEncode } from '../../../runtime/net/url-template.ts';
import type { HttpRequest } from '../transport.ts';

const JWT_METHODS = ['RS256', 'RS384', 'RS512', 'EdDSA'];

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
      (jwt) => !jwt.enabled || JWT_METHODS.includes(jwt.signing_method),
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

function jwtHeader({ private_key_file: file, signing_method, claims, headers }: SigningSettings['jwt']): string {
  const pem = Buffer.from(readPem(file));
  try {
    return `Bearer ${tokenWriter(signing_method, pem, headers as ValueObject)(claims as ValueObject)}`;
  } catch (error) {
    throw new FatalError(`jwt: ${file}: ${asFailure(error).message}`);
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
