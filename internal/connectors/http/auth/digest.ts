/** Digest authentication (RFC 7616), which many cameras and controllers ask for. */
import { createHash, randomBytes } from 'node:crypto';
import type { z } from 'zod';
import { encodeHeader } from '../../../runtime/net/headers.ts';
import type { HttpRequest } from '../transport.ts';
import type { Authenticator } from './authenticator.ts';
import { userAndPassword } from './signing.ts';

export const digestField = userAndPassword.prefault({}).describe('Digest authentication.');

type Settings = z.output<typeof digestField>;
type Challenge = ReadonlyMap<string, string>;

const HASHES = new Map([
  ['MD5', 'md5'],
  ['SHA-256', 'sha256'],
  ['SHA-512-256', 'sha512-256'],
]);

export function digestAuthenticator(settings: Settings): Authenticator {
  let challenge: Challenge | undefined;
  let uses = 0;
  return {
    authorize: (request) => challenge && digestHeader(settings, challenge, request, ++uses),
    challenged({ headers }) {
      const offered = [headers['www-authenticate'] ?? []].flat().filter((header) => /^digest /i.test(header));
      const latest = offered.map(readChallenge).find((each) => hashOf(each) !== undefined);
      if (latest?.get('nonce') !== challenge?.get('nonce')) uses = 0;
      challenge = latest;
      return challenge !== undefined;
    },
  };
}

export function readChallenge(header: string): Challenge {
  const fields = [...header.matchAll(/[ ,](\w+)=(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))/g)];
  return new Map(
    fields.map(([, name, quoted, bare]) => [name!.toLowerCase(), bare ?? quoted!.replace(/\\(.)/g, '$1')]),
  );
}

function hashOf(challenge: Challenge): string | undefined {
  return HASHES.get((challenge.get('algorithm') ?? 'MD5').toUpperCase().replace(/-SESS$/, ''));
}

export function digestHeader(
  { username, password }: Settings,
  challenge: Challenge,
  { method, url }: Pick<HttpRequest, 'method' | 'url'>,
  use: number,
  cnonce: string = randomBytes(16).toString('hex'),
): string {
  const hash = (...parts: string[]): string => createHash(hashOf(challenge)!).update(parts.join(':')).digest('hex');
  const { realm = '', nonce = '', opaque, algorithm = 'MD5', qop } = Object.fromEntries(challenge);
  const uri = url.pathname + url.search;
  const nc = use.toString(16).padStart(8, '0');
  const user = hash(username, realm, password);
  const key = /-sess$/i.test(algorithm) ? hash(user, nonce, cnonce) : user;
  const response = hash(key, nonce, ...(qop ? [nc, cnonce, 'auth'] : []), hash(method, uri));
  const quoted = Object.entries({
    username,
    realm,
    nonce,
    uri,
    response,
    ...(opaque !== undefined && { opaque }),
    ...(qop && { cnonce }),
  });
  const fields = quoted.map(([name, value]) => `${name}="${value.replace(/["\\]/g, '\\$&')}"`).join(', ');
  return encodeHeader('Authorization', `Digest ${fields}, algorithm=${algorithm}${qop ? `, qop=auth, nc=${nc}` : ''}`);
}
