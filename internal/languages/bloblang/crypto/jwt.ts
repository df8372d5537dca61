/** JSON Web Tokens, signed with one algorithm that the config names. A token's own header never chooses it. */
import type { KeyObject } from 'node:crypto';
import { getField, isObject, type Value, type ValueObject } from '../../../core/message/value.ts';
import { asFailure, Failure } from '../failure.ts';
import { RAW_URL_BASE64 } from '../formats/binary-text.ts';
import { parseJsonWithFloats } from '../methods/json.ts';
import { escapedJson, floatOf, isNumeric, toText } from '../values.ts';
import { authenticator } from './hashes.ts';
import { nodeCrypto } from './node-crypto.ts';

export const JWT_ALGORITHMS = ['HS', 'RS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => `${family}${bits}`));

const CURVES: Readonly<Record<string, string>> = { ES256: 'prime256v1', ES384: 'secp384r1', ES512: 'secp521r1' };

const digestOf = (algorithm: string): string => `sha${algorithm.slice(2)}`;
const segment = (value: Value): string => Buffer.from(escapedJson(value)).toString('base64url');

function readKey(
  algorithm: string,
  pem: Buffer,
  read: (pem: Buffer) => KeyObject,
): { key: KeyObject; dsaEncoding: 'ieee-p1363' } {
  let key: KeyObject;
  try {
    key = read(pem);
  } catch {
    throw new Failure('invalid key: Key must be a PEM encoded PKCS1 or PKCS8 key');
  }
  const curve = CURVES[algorithm];
  const [fits, needed] = curve
    ? [key.asymmetricKeyDetails?.namedCurve === curve, `a key on the curve ${curve}`]
    : algorithm === 'EdDSA'
      ? [key.asymmetricKeyType === 'ed25519', 'an Ed25519 key']
      : [key.asymmetricKeyType === 'rsa', 'an RSA key'];
  if (!fits) throw new Failure(`invalid key: ${algorithm} needs ${needed}`);
  return { key, dsaEncoding: 'ieee-p1363' };
}

function signerOf(algorithm: string, secret: Buffer): (text: string) => Buffer {
  if (algorithm.startsWith('HS')) return authenticator(digestOf(algorithm), secret);
  const { createPrivateKey, sign } = nodeCrypto();
  const key = readKey(algorithm, secret, createPrivateKey);
  const digest = algorithm === 'EdDSA' ? null : digestOf(algorithm);
  return (text) => sign(digest, Buffer.from(text), key);
}

function verifierOf(algorithm: string, secret: Buffer): (text: string, signature: Buffer) => boolean {
  const { createPublicKey, timingSafeEqual, verify } = nodeCrypto();
  if (algorithm.startsWith('HS')) {
    const sign = signerOf(algorithm, secret);
    return (text, signature) => {
      const expected = sign(text);
      return expected.length === signature.length && timingSafeEqual(expected, signature);
    };
  }
  const key = readKey(algorithm, secret, createPublicKey);
  return (text, signature) => verify(digestOf(algorithm), Buffer.from(text), key, signature);
}

/** Also signs with `EdDSA`, which only HTTP clients offer. */
export function tokenWriter(
  algorithm: string,
  secret: Buffer,
  headers: ValueObject = {},
): (claims: ValueObject) => string {
  const sign = signerOf(algorithm, secret);
  const header = segment({ typ: 'JWT', ...headers, alg: algorithm });
  return (claims) => {
    const signed = `${header}.${segment(claims)}`;
    return `${signed}.${sign(signed).toString('base64url')}`;
  };
}

export function tokenReader(algorithm: string, secret: Buffer): (token: string) => ValueObject {
  const verify = verifierOf(algorithm, secret);
  return (token) => {
    const segments = token.split('.', 4);
    if (segments.length !== 3) throw refusal('token is malformed: token contains an invalid number of segments');
    const named = getField(readObject(segments[0]!, 'header'), 'alg') ?? null;
    const claims = readObject(segments[1]!, 'claim');
    const signature = readSegment(segments[2]!, 'signature');
    if (named !== algorithm) throw refusal(`token is unverifiable: incorrect signing method: ${toText(named)}`);
    if (!verify(token.slice(0, token.lastIndexOf('.')), signature))
      throw refusal('token signature is invalid: signature is invalid');
    const now = Date.now() / 1000;
    if (now >= (timeClaim(claims, 'exp') ?? Infinity)) throw refusal('token has invalid claims: token is expired');
    if (now < (timeClaim(claims, 'nbf') ?? 0)) throw refusal('token has invalid claims: token is not valid yet');
    return claims;
  };
}

function refusal(problem: string): Failure {
  return new Failure(`failed to parse JWT string: ${problem}`);
}

function readSegment(text: string, what: string): Buffer {
  try {
    return RAW_URL_BASE64.decode(text);
  } catch (error) {
    throw refusal(`token is malformed: could not base64 decode ${what}: ${asFailure(error).message}`);
  }
}

function readObject(text: string, what: string): ValueObject {
  const json = readSegment(text, what).toString();
  let problem = 'it is not an object';
  try {
    const value = parseJsonWithFloats(json);
    if (isObject(value)) return value;
  } catch (error) {
    problem = asFailure(error).message;
  }
  throw refusal(`token is malformed: could not JSON decode ${what}: ${problem}`);
}

function timeClaim(claims: ValueObject, name: string): number | undefined {
  const value = getField(claims, name);
  if (value === undefined) return undefined;
  if (!isNumeric(value)) throw refusal(`token has invalid claims: invalid type for claim: ${name} is invalid`);
  // Bento takes zero for no time at all.
  return floatOf(value) || undefined;
}
