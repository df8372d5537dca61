import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../../internal/message/json-read.ts';
import { jsonText } from '../../../internal/message/json-write.ts';

test('a number that is only copied keeps its text', () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.0{0,6}\d{1,18})?([eE][-+]?\d{1,3})?$/);
  const space = fc.constantFrom('', ' ', '\n\t');
  const keepsText = fc.property(number, number, space, (a, b, gap) => {
    expect(jsonText(parseJson(`[${gap}${a}${gap},${b}]`))).toBe(`[${a},${b}]`);
    expect(jsonText(parseJson(`{"a":${gap}${a}${gap}}`))).toBe(`{"a":${a}}`);
  });
  fc.assert(keepsText, { seed: 1, numRuns: 2000 });
});

test('an object is written the same however often its shape has been seen', () => {
  const text = String.raw`{"":0,"\"];":2147483647,"10":-1,"9":10,"__proto__":{"a":[]},"é\u2028":"\n"}`;
  const written = new Set(Array.from({ length: 3000 }, () => jsonText(parseJson(text))));
  expect([...written]).toEqual([text]);
});

test('a number is written with the fewest digits that mean it', () => {
  const decimal = fc
    .tuple(fc.maxSafeInteger(), fc.nat(16), fc.nat(6))
    .map(([n, size, places]) => (n % 10 ** size) / 10 ** places);
  const anyNumber = fc.oneof(decimal, fc.double({ noNaN: true, noDefaultInfinity: true }));
  fc.assert(
    fc.property(anyNumber, (number) => jsonText(number) === JSON.stringify(number)),
    { seed: 1, numRuns: 5000 },
  );
});
