import { integer } from '../../../core/message/value.ts';
import { Failure, orThrow } from '../failure.ts';
import { kind } from '../kinds.ts';
import {
  defineFunction,
  optional,
  param,
  type FunctionFamily,
  type Outcome,
  type Query,
  type Scope,
} from '../table.ts';
import { DELETED, MAX_INT64, NOTHING } from '../values.ts';

function integerFrom(outcome: Outcome, job: string): bigint {
  const value = outcome instanceof Failure ? outcome : kind.int64.read(outcome);
  return orThrow(value instanceof Failure ? value.within(job) : value);
}

function counter(): (scope: Scope, min: Query, max: Query, set: Query | undefined) => Outcome {
  let state: { readonly least: bigint; readonly most: bigint; last: bigint } | undefined;
  return (_, min, max, set) => {
    if (state === undefined) {
      const least = integerFrom(min(null), 'failed to resolve min argument');
      if (least < 0n) return new Failure(`min argument must be >0, got ${least}`);
      const most = integerFrom(max(null), 'failed to resolve max argument');
      if (most <= least) return new Failure(`max argument must be >0 and >min, got ${most}`);
      state = { least, most, last: least - 1n };
    }
    const change = set ? set(null) : NOTHING;
    if (change === null) return integer(state.last);
    if (change === DELETED) state.last = state.least - 1n;
    else if (change !== NOTHING) return integer((state.last = integerFrom(change, 'failed to resolve set argument')));
    const next = state.last + 1n;
    state.last = next >= state.most ? state.least - 1n : next;
    return integer(next);
  };
}

/** The mulberry32 generator: numbers from 0 to 1, the same ones for the same seed. */
function seededRandom(seed: bigint): () => number {
  let state = Number(BigInt.asIntN(32, seed ^ (seed >> 32n)));
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

function randomInteger(): (scope: Scope, seed: Query | undefined, min: bigint, max: bigint) => Outcome {
  let random: (() => number) | undefined;
  return (_, seed, min, max) => {
    if (min < 0n) return new Failure(`min (${min}) must be a positive number`);
    if (max < min) return new Failure(`min (${min}) must be smaller or equal than max (${max})`);
    random ??= seed ? seededRandom(integerFrom(seed(null), 'failed to seed random number generator')) : Math.random;
    const [high, low] = [Math.floor(random() * 2 ** 32), Math.floor(random() * 2 ** 32)];
    return integer(min + ((((BigInt(high) << 32n) | BigInt(low)) * (max - min + 1n)) >> 64n));
  };
}

export const counterFunctions: FunctionFamily = {
  title: 'Counters and chance',
  entries: [
    defineFunction({
      name: 'counter',
      summary:
        'The next integer each time it is called. Each place where it is written counts for itself, until the program ends.',
      params: [
        { ...param.query('min', 'The first value. It is worked out once.'), required: false, fallback: 1 },
        {
          ...param.query('max', 'The last value, after which it starts again. It is worked out once.'),
          required: false,
          fallback: MAX_INT64,
        },
        optional(
          param.query(
            'set',
            'An integer sets the counter, `deleted()` starts it again, and null reads it without counting.',
          ),
        ),
      ],
      impure: 'shared',
      examples: [['root = this.map_each(_ -> counter(max: 2))', '["a","b","c"]', '[1,2,1]']],
      create: counter,
    }),
    defineFunction({
      name: 'count',
      replacedBy: '`counter`',
      summary: 'The next integer, from 1, of a counter that the whole config shares.',
      params: [param.string('name', 'The name of the counter.')],
      impure: 'shared',
      external: true,
      examples: [['root = [count("rows"), count("rows")]', '{}', '[1,2]']],
      run: ({ environment: { counts } }, name) => counts.set(name, (counts.get(name) ?? 0) + 1).get(name)!,
    }),
    defineFunction({
      name: 'random_int',
      summary: 'A random integer that is not negative. Not for secrets.',
      params: [
        optional(param.query('seed', 'The same seed gives the same sequence. It is worked out once.')),
        param.int64('min', 'The least value.', 0),
        param.int64('max', 'The greatest value.', MAX_INT64 - 1n),
      ],
      impure: 'shared',
      examples: [['root.die = random_int(min: 1, max: 6)']],
      create: randomInteger,
    }),
  ],
};
