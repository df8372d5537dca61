import { AES_SCHEMES, decrypter, encrypter } from '../crypto/aes.ts';
import { CRC_POLYNOMIALS, HASH_ALGORITHMS, hasher } from '../crypto/hashes.ts';
import { JWT_ALGORITHMS, tokenReader, tokenWriter } from '../crypto/jwt.ts';
import { matchesArgon2, matchesBcrypt, MAX_ARGON2_COST, MAX_BCRYPT_COST } from '../crypto/passwords.ts';
import { kind } from '../kinds.ts';
import {
  defineMethod,
  oneOf,
  optional,
  param,
  type Example,
  type MethodDefinition,
  type MethodFamily,
} from '../table.ts';

const aesParams = [
  param.string('scheme', `${oneOf(AES_SCHEMES)} As in Bento, \`cbc\` takes whole blocks with no padding.`),
  param.bytes('key', '16, 24 or 32 bytes.'),
  param.bytes('iv', '16 bytes, or 12 for `gcm`. Never use one twice with a key.'),
] as const;

const hashed = param.string('hashed_secret', 'The whole hash, starting with `$`.');

export const cryptographyMethods: MethodFamily = {
  title: 'Hashes and ciphers',
  entries: [
    defineMethod({
      name: 'hash',
      summary: 'The hash of a string or bytes, as bytes. Those of `fnv32` and `xxhash64` are decimal digits.',
      target: kind.stringOrBytes,
      params: [
        param.string('algorithm', oneOf(HASH_ALGORITHMS)),
        optional(param.bytes('key', 'For the `hmac` algorithms.')),
        param.string('polynomial', `For \`crc32\`. ${oneOf(CRC_POLYNOMIALS.keys())}`, 'IEEE'),
      ],
      examples: [['root = content().hash("md5").encode("hex")', 'a', '0cc175b9c0f1b6a831c399e269772661']],
      prepare: hasher,
    }),
    defineMethod({
      name: 'encrypt_aes',
      summary: 'Encrypts a string or bytes with AES, to bytes.',
      target: kind.stringOrBytes,
      params: aesParams,
      examples: [
        [
          'root = content().encrypt_aes("gcm", "0123456789abcdef", "0123456789ab").encode("hex")',
          'hello',
          '0a27619741c85af59eb1365924c4151bdeeef48aeb',
        ],
      ],
      prepare: encrypter,
    }),
    defineMethod({
      name: 'decrypt_aes',
      summary: 'Decrypts with AES, to bytes. Only `gcm` notices a wrong key or changed data.',
      target: kind.stringOrBytes,
      params: aesParams,
      examples: [
        [
          'root = content().decode("hex").decrypt_aes("gcm", "0123456789abcdef", "0123456789ab")',
          '0a27619741c85af59eb1365924c4151bdeeef48aeb',
          'hello',
        ],
      ],
      prepare: decrypter,
    }),
    defineMethod({
      name: 'compare_bcrypt',
      summary: `Whether a password has this bcrypt hash. It fails for a cost above ${MAX_BCRYPT_COST}.`,
      target: kind.string,
      bareErrors: true,
      params: [hashed],
      examples: [
        [
          'root = content().compare_bcrypt("$2b$04$VTh4Yuzgwb/mtFJlmeMmB.hVCYJtkl2T2w8pu2W6.arbMY37wJ01.")',
          'pump',
          'true',
        ],
      ],
      run: matchesBcrypt,
    }),
    defineMethod({
      name: 'compare_argon2',
      summary: `Whether a password has this Argon2i or Argon2id hash. It fails if \`m\` times \`t\` is above ${MAX_ARGON2_COST}.`,
      target: kind.bytes,
      bareErrors: true,
      params: [hashed],
      examples: [
        ['root = content().compare_argon2("$argon2id$v=19$m=64,t=1,p=1$c2FsdHNhbHQ$WHjelbt+MqjLWQXg")', 'pump', 'true'],
      ],
      run: matchesArgon2,
    }),
  ],
};

function jwtMethodsFor(algorithm: string): MethodDefinition[] {
  const [sign, parse] = [`sign_jwt_${algorithm.toLowerCase()}`, `parse_jwt_${algorithm.toLowerCase()}`];
  const isShared = algorithm.startsWith('HS');
  const roundTrip: Example = [`root = this.${sign}("s3cret").${parse}("s3cret")`, '{"sub":"pump"}', '{"sub":"pump"}'];
  const withKey = (call: string, key: string): Example => [`root = if this.exists("${key}") { ${call}(this.${key}) }`];
  return [
    defineMethod({
      name: sign,
      summary: `Makes a token of an object of claims, signed with ${algorithm}.`,
      target: kind.object,
      bareErrors: true,
      params: [param.bytes('signing_secret', isShared ? 'The shared secret.' : 'The private key, in PEM.')],
      examples: [isShared ? roundTrip : withKey(`this.claims.${sign}`, 'private_key')],
      prepare: (secret) => tokenWriter(algorithm, secret),
    }),
    defineMethod({
      name: parse,
      summary: `The claims of a token. It fails unless the token is signed with ${algorithm} and the time is within its \`nbf\` and \`exp\`.`,
      target: kind.string,
      bareErrors: true,
      params: [
        param.bytes('signing_secret', isShared ? 'The shared secret.' : 'The public key or a certificate, in PEM.'),
      ],
      examples: [isShared ? roundTrip : withKey(`this.token.${parse}`, 'public_key')],
      prepare: (secret) => tokenReader(algorithm, secret),
    }),
  ];
}

export const jwtMethods: MethodFamily = { title: 'JSON Web Tokens', entries: JWT_ALGORITHMS.flatMap(jwtMethodsFor) };
