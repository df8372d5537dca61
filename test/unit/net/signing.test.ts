import { generateKeyPairSync, verify } from 'node:crypto';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { signer, signingFields } from '../../../internal/connectors/http/auth/signing.ts';
import { workspace } from '../../support/tiffin.ts';

const { privateKey, publicKey } = generateKeyPairSync('ed25519');

function bearer(signing_method: string, pem = privateKey.export({ type: 'pkcs8', format: 'pem' })) {
  const private_key_file = workspace({ 'key.pem': pem }).path('key.pem');
  const jwt = { enabled: true, private_key_file, signing_method, headers: { kid: 'k', alg: 'none' } };
  return signer(z.object(signingFields).parse({ jwt }))({}).slice('Bearer '.length);
}

test('a JWT is signed with EdDSA, and its headers cannot name another algorithm', () => {
  const [header, claims, signature] = bearer('EdDSA').split('.');
  expect(Buffer.from(header, 'base64url').toString()).toBe('{"alg":"EdDSA","kid":"k","typ":"JWT"}');
  expect(verify(null, Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, 'base64url'))).toBe(true);
});

test('a key file that cannot sign a JWT is named', () => {
  expect(() => bearer('RS256')).toThrow('key.pem: invalid key: RS256 needs an RSA key');
  expect(() => bearer('EdDSA', 'no key')).toThrow('key.pem: invalid key');
});
