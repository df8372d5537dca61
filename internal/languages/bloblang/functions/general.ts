import { float, integer, isArray, type Value } from '../../../core/message/value.ts';
import { Failure } from '../failure.ts';
import { MAX_RANGE } from '../limits.ts';
import { defineFunction, param, type FunctionFamily } from '../table.ts';
import { floatOf, isNumeric } from '../values.ts';

function range(start: bigint, stop: bigint, step: bigint): Value[] {
  if (step === 0n) throw new Failure('step must be greater than or less than 0');
  if (step < 0n && stop > start) throw new Failure(`with negative step arg stop (${stop}) must be <= start (${start})`);
  if (step > 0n && start >= stop) throw new Failure(`with positive step arg start (${start}) must be < stop (${stop})`);
  const length = Number((stop - start) / step);
  if (length > MAX_RANGE) throw new Failure(`the range would have more than ${MAX_RANGE} items`);
  const [first, stride] = [Number(start), Number(step)];
  const small = Number.isSafeInteger(Math.abs(first) + Math.abs(Number(stop)));
  const items: Value[] = [];
  for (let nth = 0; nth < length; nth++) items.push(small ? first + stride * nth : integer(start + step * BigInt(nth)));
  return items;
}

function vector(value: Value): number[] {
  if (!isArray(value) || !value.every(isNumeric)) throw new Failure('vector must be an array of numeric types');
  return value.map(floatOf);
}

function dotProduct(a: readonly number[], b: readonly number[]): number {
  return a.reduce((sum, item, index) => sum + item * b[index]!, 0);
}

export const generalFunctions: FunctionFamily = {
  title: 'General',
  entries: [
    defineFunction({
      name: 'deleted',
      summary: 'Removes whatever it is assigned to: a field, an item, a metadata key or, as `root`, the message.',
      examples: [['root = this\nroot.pin = deleted()', '{"id":7,"pin":1234}', '{"id":7}']],
      builtIn: true,
    }),
    defineFunction({
      name: 'nothing',
      summary: 'Leaves whatever it is assigned to as it is, like an `if` with no branch that applies.',
      examples: [['root.unit = "kg"\nroot.unit = this.unit | nothing()', '{}', '{"unit":"kg"}']],
      builtIn: true,
    }),
    defineFunction({
      name: 'var',
      summary: 'The value of a variable. The same as `$name`, but the name may be worked out.',
      params: [param.string('name', 'The name of the variable.')],
      examples: [['let low = 5\nroot = var(this.level)', '{"level":"low"}', '5']],
      builtIn: true,
    }),
    defineFunction({
      name: 'throw',
      summary: 'Fails.',
      params: [param.string('why', 'The text of the error.')],
      examples: [['root = (this.id | throw("no id")).catch(why -> why)', '{}', 'no id']],
      run: (_, why) => new Failure(why),
    }),
    defineFunction({
      name: 'range',
      summary: 'An array of integers. It has `(stop - start) / step` of them, rounded down.',
      params: [
        param.int64('start', 'The first.'),
        param.int64('stop', 'Where to stop, which is left out.'),
        param.int64('step', 'The distance from one to the next.', 1),
      ],
      constant: () => true,
      examples: [['root = range(0, this.max, 2)', '{"max":6}', '[0,2,4]']],
      prepare(start, stop, step) {
        const items = range(start, stop, step);
        return () => items;
      },
    }),
    defineFunction({
      name: 'pi',
      summary: 'The number π.',
      examples: [['root = (this.diameter * pi()).round()', '{"diameter":100}', '314']],
      run: () => Math.PI,
    }),
    defineFunction({
      name: 'cosine_similarity',
      summary: 'The cosine of the angle between two vectors.',
      params: [param.any('a', 'An array of numbers, not all zero.'), param.any('b', 'Another of the same length.')],
      unbounded: true,
      examples: [['root = cosine_similarity(this.a, this.b)', '{"a":[3,4],"b":[4,3]}', '0.96']],
      run(_, first, second) {
        const [a, b] = [vector(first), vector(second)];
        if (a.length !== b.length) return new Failure('vectors must be equal length');
        if (a.length === 0) return new Failure('vectors cannot be empty');
        const lengths = Math.sqrt(dotProduct(a, a)) * Math.sqrt(dotProduct(b, b));
        return lengths === 0 ? new Failure('vectors must not be null (all zeros)') : float(dotProduct(a, b) / lengths);
      },
    }),
  ],
};
