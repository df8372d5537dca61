/** Basic authentication for a server, against a hash of the password. */
import { createHash, scrypt, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import type { Awaitable } from '../../../core/base/awaitable.ts';
import { MIB } from '../../../core/base/units.ts';
import { secret } from '../../../core/component/fields.ts';

export const passwordCheckField = z
  .strictObject({
    enabled: z.boolean().default(false).describe('Whether every request needs a user name and password.'),
    realm: z
      .string()
      .regex(/^[ -~]*$/, 'expected printable ASCII')
      .default('restricted')
      .describe('What a browser calls this server when it asks for them.'),
    username: z.string().default('').describe('The name of the user.'),
    password_hash: secret.prefault('').describe('The hash of their password, in base64.'),
    algorithm: z
      .enum(['md5', 'sha256', 'bcrypt', 'scrypt'])
      .default('sha256')
      .describe('How it was hashed. For `scrypt`: N 32768, r 8, p 1, and 32 bytes.'),
    salt: z.string().default('').describe('The salt for `scrypt`, in base64.'),
  })
  .refine(
    (auth) => !auth.enabled || (auth.username && auth.password_hash),
    'basic_auth needs username and password_hash',
  )
  .refine((auth) => !auth.enabled || auth.algorithm !== 'scrypt' || auth.salt, 'scrypt needs a salt')
  .refine(
    (auth) => !auth.enabled || isHash(auth.algorithm, Buffer.from(auth.password_hash, 'base64')),
    'password_hash is not a hash of this algorithm in base64',
  )
  .prefault({})
  .describe('Basic authentication.');

export type PasswordCheckSettings = z.output<typeof passwordCheckField>;

export type Verdict = 'right' | 'wrong' | 'busy';

/** bcrypt and scrypt are slow by design, so guesses wait in one short line and cannot take over the process. */
const MOST_WAITING_GUESSES = 16;

function isHash(algorithm: string, hash: Buffer): boolean {
  if (algorithm === 'bcrypt') return /^\$2[aby]?\$\d\d\$[./\w]{53}$/.test(hash.toString().trim());
  return hash.length === (algorithm === 'md5' ? 16 : 32);
}

/** Judges the `Authorization` header of each request. The right one is remembered, so it is hashed slowly only once. */
export function passwordCheck(settings: PasswordCheckSettings): (header: string | undefined) => Awaitable<Verdict> {
  const waiting = new Map<string, Promise<Verdict>>();
  let line: Promise<unknown> = Promise.resolve();
  let accepted: Buffer | undefined;

  return (header) => {
    const encoded = /^basic +(\S+)$/i.exec(header ?? '')?.[1];
    if (encoded === undefined) return 'wrong';
    if (accepted && timingSafeEqual(accepted, sha256(encoded))) return 'right';
    const known = waiting.get(encoded);
    if (known) return known;
    if (waiting.size >= MOST_WAITING_GUESSES) return 'busy';
    const verdict = line
      .then(async (): Promise<Verdict> => {
        if (!(await isRight(settings, Buffer.from(encoded, 'base64')))) return 'wrong';
        accepted = sha256(encoded);
        return 'right';
      })
      .finally(() => waiting.delete(encoded));
    waiting.set(encoded, verdict);
    line = verdict.catch(() => {});
    return verdict;
  };
}

async function isRight(settings: PasswordCheckSettings, credentials: Buffer): Promise<boolean> {
  const colon = credentials.indexOf(':');
  if (colon < 0) return false;
  const rightPassword = await matchesHash(settings, credentials.subarray(colon + 1));
  return timingSafeEqual(sha256(credentials.subarray(0, colon)), sha256(settings.username)) && rightPassword;
}

async function matchesHash(
  { algorithm, password_hash, salt }: PasswordCheckSettings,
  password: Buffer,
): Promise<boolean> {
  const expected = Buffer.from(password_hash, 'base64');
  if (algorithm === 'bcrypt')
    return (await import('bcryptjs')).compare(password.toString(), expected.toString().trim());
  const actual =
    algorithm === 'scrypt' ? await scryptHash(password, salt) : createHash(algorithm).update(password).digest();
  return timingSafeEqual(actual, expected);
}

function scryptHash(password: Buffer, salt: string): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(password, Buffer.from(salt, 'base64'), 32, { N: 32_768, r: 8, p: 1, maxmem: 64 * MIB }, (error, hash) =>
      error ? reject(error) : resolve(hash),
    ),
  );
}

function sha256(data: Buffer | string): Buffer {
  return createHash('sha256').update(data).digest();
}
