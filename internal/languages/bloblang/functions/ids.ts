import { lazyPackage } from '../../../core/base/modules.ts';
import { nodeCrypto } from '../crypto/node-crypto.ts';
import { Failure } from '../failure.ts';
import { defineFunction, optional, param, type FunctionFamily } from '../table.ts';

const nanoid = lazyPackage<typeof import('nanoid')>('nanoid');
const ulid = lazyPackage<typeof import('ulid')>('ulid');

const LONGEST_NANOID = 1024;

function nanoidMaker(length: number | undefined, alphabet: string | undefined): () => string {
  if (alphabet !== undefined && length === undefined)
    throw new Failure('field length must be specified when an alphabet is specified');
  if (length !== undefined && (length < 0 || length > LONGEST_NANOID))
    throw new Failure(`the length of an id must be from 0 to ${LONGEST_NANOID}`);
  if (alphabet === undefined) return () => nanoid().nanoid(length);
  const letters = Array.from(alphabet);
  if (letters.length === 0 || letters.length > 255)
    throw new Failure('alphabet must not be empty and contain no more than 255 chars');
  // The package would cut a character such as an emoji in half.
  const { randomInt } = nodeCrypto();
  return () => Array.from({ length: length! }, () => letters[randomInt(letters.length)]).join('');
}

const KSUID_EPOCH = 1_400_000_000;
const BASE_62 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';

/** 32 bits of seconds and 128 random ones, as 27 digits. The ksuid package takes ten times as long over it. */
function newKsuid(): string {
  const { randomInt } = nodeCrypto();
  const words = [Math.floor(Date.now() / 1000) - KSUID_EPOCH];
  while (words.length < 5) words.push(randomInt(2 ** 32));
  const divisor = 62 ** 3;
  let id = '';
  while (id.length < 27) {
    let rest = 0;
    for (let index = 0; index < words.length; index++) {
      const dividend = rest * 2 ** 32 + words[index]!;
      words[index] = Math.floor(dividend / divisor);
      rest = (dividend - words[index]! * divisor) | 0;
    }
    id = BASE_62[(rest / 62 ** 2) | 0]! + BASE_62[((rest / 62) | 0) % 62]! + BASE_62[rest % 62]! + id;
  }
  return id;
}

const SNOWFLAKE_EPOCH = 1_288_834_974_657;
const SNOWFLAKE_NODES = 1024;
const SNOWFLAKES_PER_MS = 4096;

/** 41 bits of milliseconds, 10 of node and 12 of sequence. When a millisecond is used up, it borrows the next. */
function snowflakeSource(): (node: number) => string {
  let [millis, sequence] = [0, 0];
  return (node) => {
    const now = Date.now() - SNOWFLAKE_EPOCH;
    if (now > millis) [millis, sequence] = [now, 0];
    else if (++sequence === SNOWFLAKES_PER_MS) [millis, sequence] = [millis + 1, 0];
    return String((BigInt(millis) << 22n) | BigInt(node * SNOWFLAKES_PER_MS + sequence));
  };
}

/** One for the whole program, so that two calls in a config never give the same id. */
const nextSnowflake = snowflakeSource();

export const idFunctions: FunctionFamily = {
  title: 'Identifiers',
  entries: [
    defineFunction({
      name: 'uuid_v4',
      summary: 'A new random UUID.',
      impure: 'varies',
      examples: [['root = uuid_v4().length()', '{}', '36']],
      run: () => nodeCrypto().randomUUID(),
    }),
    defineFunction({
      name: 'nanoid',
      summary: 'A new random id, by default of 21 characters that are safe in a URL.',
      params: [
        optional(param.integer('length', `How many characters, up to ${LONGEST_NANOID}.`)),
        optional(param.string('alphabet', 'The characters to choose from. It needs `length`.')),
      ],
      impure: 'varies',
      examples: [['root = nanoid(8, "0123456789").re_match("^[0-9]{8}$")', '{}', 'true']],
      prepare: nanoidMaker,
    }),
    defineFunction({
      name: 'ksuid',
      summary: 'A new KSUID: 27 characters that sort by the second in which they were made.',
      impure: 'varies',
      examples: [['root = ksuid().length()', '{}', '27']],
      run: newKsuid,
    }),
    defineFunction({
      name: 'ulid',
      summary: 'A new ULID, which sorts by the millisecond in which it was made.',
      params: [
        param.string('encoding', '`crockford` for 26 characters, or `hex` for 32.', 'crockford'),
        param.string('random_source', '`secure_random` or `fast_random`. Both are secure here.', 'secure_random'),
      ],
      impure: 'varies',
      examples: [['root = ulid().length()', '{}', '26']],
      prepare(encoding, source) {
        if (encoding !== 'crockford' && encoding !== 'hex') throw new Failure(`invalid ulid encoding: ${encoding}`);
        if (source !== 'secure_random' && source !== 'fast_random')
          throw new Failure(`invalid randomness source: ${source}`);
        const { randomInt } = nodeCrypto();
        const make = (): string => ulid().ulid(undefined, () => randomInt(32) / 32);
        return encoding === 'crockford' ? make : () => ulid().ulidToUUID(make()).replaceAll('-', '').toLowerCase();
      },
    }),
    defineFunction({
      name: 'snowflake_id',
      summary: 'A new Snowflake id, as a string of digits. Each is greater than the one before on its node.',
      params: [param.integer('node_id', `From 0 to ${SNOWFLAKE_NODES - 1}. Give each process its own.`, 1)],
      impure: 'shared',
      examples: [['root = snowflake_id() < snowflake_id()', '{}', 'true']],
      prepare(node) {
        if (node < 0 || node >= SNOWFLAKE_NODES)
          throw new Failure(`Node number must be between 0 and ${SNOWFLAKE_NODES - 1}`);
        return () => nextSnowflake(node);
      },
    }),
  ],
};
