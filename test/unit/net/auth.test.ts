import { createHash, scryptSync } from 'node:crypto';
import { hashSync } from 'bcryptjs';
import { expect, test } from 'vitest';
import { digestHeader, readChallenge } from '../../../internal/connectors/http/auth/digest.ts';
import { basicHeader, oauthHeader } from '../../../internal/connectors/http/auth/signing.ts';
import { passwordCheck, passwordCheckField } from '../../../internal/runtime/net/server/password-check.ts';

test('OAuth 1 signs the example of its specification', () => {
  const header = oauthHeader(
    {
      enabled: true,
      consumer_key: 'dpf43f3p2l4k3l03',
      consumer_secret: 'kd94hf93k423kf44',
      access_token: 'nnch734d00sl2jdk',
      access_token_secret: 'pfkkdhi9sl3r4s00',
    },
    {
      method: 'GET',
      url: new URL('http://photos.example.net/photos?file=vacation.jpg&size=original'),
      headers: {},
      body: undefined,
    },
    'kllo9940pd9333jh',
    1191242096,
  );
  expect(header).toMatch(/^OAuth .*oauth_signature="tR3%2BTy81lMeYAr%2FFid0kMTYa%2FWM%3D"/);
});

test('digest authentication answers the example of RFC 2617', () => {
  const header = digestHeader(
    { enabled: true, username: 'Mufasa', password: 'Circle Of Life' },
    readChallenge('Digest realm="testrealm@host.com", qop="auth,auth-int", nonce="dcd98b7102dd2f0e8b11d0f600bfb0c093"'),
    { method: 'GET', url: new URL('http://a.test/dir/index.html') },
    1,
    '0a4f113b',
  );
  expect(header).toContain('response="6629fae49393a05397450978507c4ef1"');
});

test.each([
  ['md5', createHash('md5').update('p:é').digest()],
  ['sha256', createHash('sha256').update('p:é').digest()],
  ['bcrypt', Buffer.from(hashSync('p:é', 4))],
  ['scrypt', scryptSync('p:é', 'salt', 32, { N: 32768, maxmem: 2 ** 26 })],
])('a server checks a password against its %s hash', async (algorithm, hash) => {
  const check = passwordCheck(
    passwordCheckField.parse({
      enabled: true,
      username: 'u',
      algorithm,
      password_hash: hash.toString('base64'),
      salt: btoa('salt'),
    }),
  );
  expect(await check(basicHeader('u', 'p:é'))).toBe('right');
  expect(check(basicHeader('u', 'p:é'))).toBe('right');
  for (const wrong of [basicHeader('u', 'p'), basicHeader('v', 'p:é'), 'Bearer x', undefined])
    expect(await check(wrong)).toBe('wrong');
});

test('a password in place of its hash is a mistake in the config', () => {
  expect(() => passwordCheckField.parse({ enabled: true, username: 'u', password_hash: 'hunter2' })).toThrow(
    /not a hash/,
  );
});
