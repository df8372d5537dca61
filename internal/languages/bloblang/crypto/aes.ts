import type { CipherGCMTypes } from 'node:crypto';
import { Failure } from '../failure.ts';
import { toBytes } from '../values.ts';
import { nodeCrypto } from './node-crypto.ts';

type Transform = (data: string | Buffer) => Buffer | Failure;

export const AES_SCHEMES: readonly string[] = ['ctr', 'gcm', 'cbc', 'ofb'];

const BLOCK = 16;
const TAG = 16;

function cipherName(scheme: string, key: Buffer, iv: Buffer): string {
  if (![16, 24, 32].includes(key.length)) throw new Failure(`crypto/aes: invalid key size ${key.length}`);
  if (!AES_SCHEMES.includes(scheme)) throw new Failure(`unrecognized encryption type: ${scheme}`);
  if (scheme === 'gcm' ? iv.length === 0 : iv.length !== BLOCK) {
    throw new Failure(
      `${scheme} needs an initialisation vector of ${scheme === 'gcm' ? 12 : BLOCK} bytes, got ${iv.length}`,
    );
  }
  return `aes-${key.length * 8}-${scheme}`;
}

/** As in Bento, `cbc` adds no padding, and `gcm` puts its tag after the ciphertext. */
export function encrypter(scheme: string, key: Buffer, iv: Buffer): Transform {
  const name = cipherName(scheme, key, iv);
  const { createCipheriv } = nodeCrypto();
  return (data) => {
    const bytes = toBytes(data);
    if (scheme === 'cbc' && bytes.length % BLOCK !== 0)
      return new Failure('plaintext is not a multiple of the block size');
    if (scheme !== 'gcm') return createCipheriv(name, key, iv).setAutoPadding(false).update(bytes);
    const cipher = createCipheriv(name as CipherGCMTypes, key, iv);
    return Buffer.concat([cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
  };
}

export function decrypter(scheme: string, key: Buffer, iv: Buffer): Transform {
  const name = cipherName(scheme, key, iv);
  const { createDecipheriv } = nodeCrypto();
  return (data) => {
    const bytes = toBytes(data);
    if (scheme === 'cbc' && bytes.length % BLOCK !== 0)
      return new Failure('ciphertext is not a multiple of the block size');
    if (scheme !== 'gcm') return createDecipheriv(name, key, iv).setAutoPadding(false).update(bytes);
    try {
      const decipher = createDecipheriv(name as CipherGCMTypes, key, iv, { authTagLength: TAG });
      const plain = decipher.setAuthTag(bytes.subarray(-TAG)).update(bytes.subarray(0, -TAG));
      decipher.final();
      return plain;
    } catch {
      return new Failure('gcm decrypting failed: cipher: message authentication failed');
    }
  };
}
