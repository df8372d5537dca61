import { float, integer, isArray, type Numeric } from '../../../core/message/value.ts';
import { Failure, wrongType } from '../failure.ts';
import { kind, readAll } from '../kinds.ts';
import { compareNumbers } from '../operators.ts';
import { defineMethod, param, type MethodDefinition, type MethodFamily } from '../table.ts';
import { floatOf, integerOf, isNumeric, MAX_INT64, MIN_INT64 } from '../values.ts';

function rounding(name: string, summary: string, round: (value: number) => number, output: string): MethodDefinition {
  return defineMethod({
    name,
    summary,
    target: kind.numeric,
    examples: [[`root = this.map_each(n -> n.${name}())`, '[2.5,-2.5,7]', output]],
    run(value) {
      const whole = integerOf(value) ?? round(floatOf(value)) + 0;
      return typeof whole === 'bigint' || Number.isSafeInteger(whole) || !(Math.abs(whole) < 2 ** 63)
        ? whole
        : BigInt(whole);
    },
  });
}

function mathematical(
  name: string,
  summary: string,
  calculate: (value: number) => number,
  input: string,
  output: string,
): MethodDefinition {
  return defineMethod({
    name,
    summary,
    target: kind.float,
    bareErrors: !name.startsWith('log'),
    unbounded: true,
    examples: [[`root = this.x.${name}()`, `{"x":${input}}`, output]],
    run: (value) => float(calculate(value)),
  });
}

/** Bento gives a float here. An integer that a float would round stays an integer. */
function floatUnlessRounded(value: Numeric): Numeric {
  const exact = integerOf(value);
  return typeof exact === 'bigint' ? exact : float(floatOf(value));
}

function extreme(name: string, summary: string, direction: 1 | -1, output: string): MethodDefinition {
  return defineMethod({
    name,
    summary,
    target: kind.array,
    examples: [[`root = this.loads.${name}()`, '{"loads":[4,9.5,-1]}', output]],
    run(items) {
      const numbers = readAll(kind.numeric, items, (index) => `index ${index} of array`);
      if (numbers instanceof Failure) return numbers;
      if (numbers.length === 0) return new Failure('the array was empty');
      return floatUnlessRounded(
        numbers.reduce((best, next) => (compareNumbers(next, best) * direction > 0 ? next : best)),
      );
    },
  });
}

function total(numbers: readonly Numeric[]): Numeric {
  let sum = 0;
  let rounded = false;
  for (const number of numbers) {
    const next = floatOf(number);
    sum += next;
    rounded ||= Math.max(Math.abs(sum), Math.abs(next)) > Number.MAX_SAFE_INTEGER;
  }
  if (!rounded || numbers.some((number) => integerOf(number) === undefined)) return float(sum);
  const exact = numbers.reduce<bigint>((all, number) => all + BigInt(integerOf(number)!), 0n);
  return exact < MIN_INT64 || exact > MAX_INT64 ? sum : floatUnlessRounded(integer(exact));
}

export const numberMethods: MethodFamily = {
  title: 'Numbers',
  entries: [
    defineMethod({
      name: 'abs',
      summary: 'A number without its sign.',
      target: kind.result,
      bareErrors: true,
      examples: [['root = this.drift.abs()', '{"drift":-0.4}', '0.4']],
      run(value) {
        if (!isNumeric(value)) return wrongType(value, 'number', 'integer');
        const exact = integerOf(value);
        return exact === undefined ? float(Math.abs(floatOf(value))) : exact < 0 ? -exact : exact;
      },
    }),
    rounding(
      'round',
      'The nearest integer. A half goes away from zero.',
      (value) => Math.sign(value) * Math.round(Math.abs(value)),
      '[3,-3,7]',
    ),
    rounding('floor', 'The greatest integer that is not above a number.', Math.floor, '[2,-3,7]'),
    rounding('ceil', 'The least integer that is not below a number.', Math.ceil, '[3,-2,7]'),
    extreme('max', 'The greatest number in an array.', 1, '9.5'),
    extreme('min', 'The least number in an array.', -1, '-1'),
    defineMethod({
      name: 'sum',
      summary: 'The total of an array of numbers.',
      target: kind.result,
      unbounded: true,
      examples: [['root = this.loads.sum()', '{"loads":[4,9.5,-1]}', '12.5']],
      run(items) {
        if (!isArray(items)) return isNumeric(items) ? items : wrongType(items, 'array');
        if (items.every(isNumeric)) return total(items);
        const index = items.findLastIndex((item) => !isNumeric(item));
        return new Failure(wrongType(items[index]!, 'number').within(`index ${index}`).message, '');
      },
    }),
    defineMethod({
      name: 'pow',
      summary: 'A number raised to a power.',
      target: kind.float,
      params: [param.float('exponent', 'The power.')],
      bareErrors: true,
      unbounded: true,
      examples: [['root = this.side.pow(2)', '{"side":1.5}', '2.25']],
      run: (base, exponent) => float(base ** exponent),
    }),
    mathematical('log', 'The natural logarithm.', Math.log, '1', '0'),
    mathematical('log10', 'The logarithm to base 10.', Math.log10, '100', '2'),
    mathematical('sin', 'The sine of an angle in radians.', Math.sin, '0', '0'),
    mathematical('cos', 'The cosine of an angle in radians.', Math.cos, '0', '1'),
    mathematical('tan', 'The tangent of an angle in radians.', Math.tan, '0', '0'),
  ],
};
