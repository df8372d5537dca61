/** Checks of hashed passwords. A hash names its own cost and may come from a message, so the cost has a limit. */
import { lazyPackage } from '../../../core/base/modules.ts';
import { Failure } from '../failure.ts';

const bcrypt = lazyPackage<typeof import('bcryptjs')>('bcryptjs');
const argon2 = lazyPackage<typeof import('@node-rs/argon2')>('@node-rs/argon2');

export const MAX_BCRYPT_COST = 16;
/** Memory in KiB, times passes over it. */
export const MAX_ARGON2_COST = 4 * 1024 * 1024;

const BCRYPT_LENGTH = 60;

export function matchesBcrypt(secret: string, hash: string): boolean | Failure {
  if (hash.length < BCRYPT_LENGTH - 1)
    return new Failure('crypto/bcrypt: hashedSecret too short to be a bcrypted password');
  const cost = /^\$2[aby]?\$(\d\d)\$[./A-Za-z\d]{22}/.exec(hash)?.[1];
  if (cost === undefined) return new Failure('invalid bcrypt hash');
  if (Number(cost) > MAX_BCRYPT_COST)
    return new Failure(`the bcrypt cost ${cost} is above the limit of ${MAX_BCRYPT_COST}`);
  return bcrypt().compareSync(secret, hash);
}

export function matchesArgon2(secret: Buffer, hash: string): boolean | Failure {
  const [, memory, passes] = /^\$argon2id?\$v=\d+\$m=(\d+),t=(\d+),p=\d+\$[^$]+\$[^$]+$/.exec(hash) ?? [];
  if (memory === undefined) return new Failure('invalid argon2 hash');
  if (Number(memory) * Number(passes) > MAX_ARGON2_COST)
    return new Failure(`the argon2 cost, m times t, is above the limit of ${MAX_ARGON2_COST}`);
  return argon2().verifySync(hash, secret);
}
