import { Xxh64 } from '../../../formats/compression/xxhash.ts';
import { Failure } from '../failure.ts';
import { toBytes } from '../values.ts';
import { nodeCrypto } from './node-crypto.ts';

export type Hasher = (data: string | Buffer) => Buffer;

export const HASH_ALGORITHMS = [
  'md5',
  'sha1',
  'sha256',
  'sha512',
  'hmac_sha1',
  'hmac_sha256',
  'hmac_sha512',
  'crc32',
  'fnv32',
  'xxhash64',
] as const;

/** Each with its bits reversed. */
export const CRC_POLYNOMIALS: ReadonlyMap<string, number> = new Map([
  ['IEEE', 0xedb88320],
  ['Castagnoli', 0x82f63b78],
  ['Koopman', 0xeb31d82e],
]);

export function hasher(algorithm: string, key: Buffer | undefined, polynomial: string): Hasher {
  if (/^(?:md5|sha1|sha256|sha512)$/.test(algorithm)) return digester(algorithm);
  if (/^hmac[-_]sha(?:1|256|512)$/.test(algorithm)) {
    if (key === undefined || key.length === 0) throw new Failure(`hash algorithm ${algorithm} requires a key argument`);
    return authenticator(algorithm.slice('hmac_'.length), key);
  }
  if (algorithm === 'crc32') return crc32(polynomial);
  // Bento gives these two as decimal digits.
  if (algorithm === 'fnv32') return (data) => Buffer.from(String(fnv32(toBytes(data))));
  if (algorithm === 'xxhash64') return (data) => Buffer.from(String(new Xxh64().update(toBytes(data)).digest()));
  throw new Failure(`unrecognized hash type: ${algorithm}`);
}

/** Digests travel as `binary` text here, because a Buffer made by OpenSSL costs more than hashing a short message does. */
function digester(digest: string): Hasher {
  const { hash } = nodeCrypto();
  return (data) => Buffer.from(hash(digest, data, 'binary'), 'binary');
}

export function authenticator(digest: string, key: Buffer): Hasher {
  const { createHmac } = nodeCrypto();
  return (data) => Buffer.from(createHmac(digest, key).update(data).digest('binary'), 'binary');
}

function crc32(name: string): Hasher {
  const polynomial = CRC_POLYNOMIALS.get(name);
  if (polynomial === undefined) throw new Failure(`unsupported crc32 hash key "${name}"`);
  const table = Int32Array.from({ length: 256 }, (_, byte) => {
    let entry = byte;
    for (let bit = 0; bit < 8; bit++) entry = (entry >>> 1) ^ (entry & 1 ? polynomial : 0);
    return entry;
  });
  return (data) => {
    const bytes = toBytes(data);
    let crc = -1;
    for (let at = 0; at < bytes.length; at++) crc = table[(crc ^ bytes[at]!) & 0xff]! ^ (crc >>> 8);
    const sum = Buffer.allocUnsafe(4);
    sum.writeInt32BE(~crc);
    return sum;
  };
}

/** FNV-1. */
function fnv32(bytes: Buffer): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash, 0x01000193) ^ bytes[at]!;
  return hash >>> 0;
}
