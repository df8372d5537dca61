import { isDeepStrictEqual } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ExactReader } from '../../../internal/core/message/exact-reader.ts';
import { parseJsonLazily } from '../../../internal/core/message/json-lazy.ts';
import { parseJson } from '../../../internal/core/message/json-read.ts';
import { JsonTemplates } from '../../../internal/core/message/json-templates.ts';
import { jsonText } from '../../../internal/core/message/json-write.ts';
import { isPlainNumber, shortDecimal } from '../../../internal/core/message/value.ts';

test('a number that is only copied keeps its text', async () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.0{0,6}\d{1,18})?([eE][-+]?\d{1,3})?$/);
  const space = fc.constantFrom('', ' ', '\n\t');
  const keepsText = fc.property(number, number, space, (a, b, gap) => {
    expect(jsonText(parseJson(`[${gap}${a}${gap},${b}]`))).toBe(`[${a},${b}]`);
    expect(jsonText(parseJson(`{"a":${gap}${a}${gap}}`))).toBe(`{"a":${a}}`);
  });
  await fc.assert(keepsText, { seed: 1, numRuns: 2000 });
});

test('an object is written the same however often its shape has been seen', () => {
  const text = String.raw`{"":0,"\"];":2147483647,"10":-1,"9":10,"__proto__":{"a":[]},"é\u2028":"\n"}`;
  const written = new Set(Array.from({ length: 3000 }, () => jsonText(parseJson(text))));
  expect([...written]).toEqual([text]);
});

test('a number is written with the fewest digits that mean it', async () => {
  const decimal = fc
    .tuple(fc.maxSafeInteger(), fc.nat(16), fc.nat(6))
    .map(([n, size, places]) => (n % 10 ** size) / 10 ** places);
  const anyNumber = fc.oneof(decimal, fc.double({ noNaN: true, noDefaultInfinity: true }));
  await fc.assert(
    fc.property(anyNumber, (number) => jsonText(number) === JSON.stringify(number)),
    { seed: 1, numRuns: 5000 },
  );
});

const outcome = (read: (text: string) => unknown, text: string) => {
  try {
    return jsonText(read(text));
  } catch (error) {
    return `refused: ${error.message}`;
  }
};

test('a large document, sound or damaged, is read the same lazily, natively and step by step', async () => {
  const padding = JSON.stringify(Array.from({ length: 150 }, (_, id) => ({ id, note: 'a "b"\n', list: [1.5, null] })));
  const damage = fc.constantFrom('', '', ...',:"\\[]{} 0-.e\n\0x'.split(''), '1.0', '\\u12', 'nul', ',"a":2');
  const document = fc
    .tuple(
      fc.array(fc.jsonValue(), { minLength: 8, maxLength: 80 }),
      fc.constantFrom(0, 1),
      fc.nat(),
      fc.nat(1),
      damage,
    )
    .map(([values, indent, place, cut, inserted]) => {
      const text = JSON.stringify({ a: values, b: 1, c: Object.fromEntries(values.entries()) }, null, indent).slice(
        1,
        -1,
      );
      const at = place % (text.length + 1);
      return `{"padding":${padding},${text.slice(0, at)}${inserted}${text.slice(at + cut)}}`;
    });
  const agree = fc.property(document, (text) => {
    const expected = outcome((json) => new ExactReader(json).document(), text);
    expect(outcome(parseJson, text)).toBe(expected);
    expect(outcome(parseJsonLazily, text)).toBe(expected);
    // A mistake must show at once, and not when its field is read.
    expect(outcome((json) => typeof parseJsonLazily(json), text).startsWith('refused')).toBe(
      expected.startsWith('refused'),
    );
  });
  await fc.assert(agree, { seed: 1, numRuns: 400 });
});

test('the limit on nesting holds for a field that is not read', () => {
  const nested = (depth: number) =>
    `{"pad":"${'x'.repeat(5000)}","a":${'['.repeat(depth - 2)}[],0${']'.repeat(depth - 2)}}`;
  expect(parseJsonLazily(nested(1000))).toHaveProperty('pad');
  expect(() => parseJsonLazily(nested(1001))).toThrow('nested more than 1000 levels');
});

test('millions of escapes and items overflow no stack', () => {
  const text = JSON.stringify({ a: ['\n'.repeat(6e6)], b: Array(3e6).fill(0) });
  for (const read of [parseJson, parseJsonLazily]) expect(jsonText(read(text)) === text).toBe(true);
});

test('a template reads just what the exact reader does, or nothing', async () => {
  const keys = fc.constantFrom('a', 'b', '__proto__', 'constructor', '.*', '"\\', '1', 'é\u2028', '');
  const { value } = fc.letrec((tie) => ({
    leaf: fc.oneof(
      fc.stringMatching(/^[a-zé ]{0,9}$/),
      fc.integer(),
      fc.constantFrom(0, -0.5, 12.25, true, false, null),
    ),
    value: fc.oneof({ maxDepth: 3 }, tie('leaf'), fc.array(tie('value')), fc.dictionary(keys, tie('value'))),
  }));
  const damage = fc.constantFrom('', ...',:"\\[]{} 0-.e\n7x'.split(''), '.0', '00000000000000001', '\\n');
  let recognised = 0;
  const agree = fc.property(
    fc.dictionary(keys, value),
    fc.array(fc.tuple(fc.nat(), fc.nat(1), damage)),
    (sample, changes) => {
      const text = JSON.stringify(sample);
      const templates = new JsonTemplates();
      for (let count = 0; count < 500; count++) templates.missed(text, JSON.parse(text));
      if (text.length <= 2000) expect(JSON.stringify(templates.read(text))).toBe(text);
      for (const [place, cut, inserted] of changes) {
        const at = place % text.length;
        const changed = text.slice(0, at) + inserted + text.slice(at + cut);
        const read = templates.read(changed);
        if (read === undefined) continue;
        recognised++;
        expect(isDeepStrictEqual(read, new ExactReader(changed).document())).toBe(true);
      }
    },
  );
  await fc.assert(agree, { seed: 1, numRuns: 400 });
  expect(recognised).toBeGreaterThan(100);
});

test('a wide template takes any scalar in any field, and keeps it exact', async () => {
  const document = (cells: string[]) =>
    `{${Array.from({ length: 300 }, (_, at) => `"f${at}":${cells[at % cells.length]}`).join()}}`;
  const sample = document(['"a"', '1']);
  const templates = new JsonTemplates();
  for (let count = 0; count < 500; count++) templates.missed(sample, JSON.parse(sample));
  const cell = fc.oneof(
    fc.stringMatching(/^-?[0-9]{0,8}(\.0{0,5}[0-9]{0,9})?$/),
    fc.constantFrom('null', 'true', '""', '"a\\n"', '-0', '1e3', '1.2.3', 'nul', '9007199254740993'),
  );
  const agree = fc.property(cell, cell, (a, b) => {
    const text = document([a, b, b]);
    const exact = (json: string) => new ExactReader(json).document();
    const isSound = !outcome(exact, text).startsWith('refused');
    expect(isDeepStrictEqual(templates.read(text), isSound ? exact(text) : undefined), `${a} ${b}`).toBe(true);
  });
  await fc.assert(agree, { seed: 1, numRuns: 600 });
  expect(templates.read(`${sample} x`)).toBeUndefined();
});

test('a string is written as JSON.stringify writes it, but for the line separators', async () => {
  const unit = fc.oneof(
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
    fc.constantFrom(...'"\\\n\x7f\x80\u07ff\u0800\u2027\u2028\u2029\u202a\ud7ff\ue000'.split('')),
  );
  const agrees = fc.property(fc.string({ unit, maxLength: 60 }), (text) => {
    expect(jsonText(text)).toBe(JSON.stringify(text).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029'));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 2000 });
});

test('a wide object is written the same however often its shape has been seen', () => {
  const text = JSON.stringify(Object.fromEntries(Array.from({ length: 97 }, (_, at) => [`c${at + 100}`, at])));
  expect([...new Set(Array.from({ length: 3000 }, () => jsonText(parseJson(text))))]).toEqual([text]);
});

test('a short decimal is read as `Number` reads it, and only if it would be written the same', async () => {
  let read = 0;
  const property = fc.property(fc.stringMatching(/^[-0]?\d{0,8}[.e]?\d{0,8}0?$/), (text) => {
    const value = shortDecimal(text);
    if (value === undefined) return;
    read++;
    expect([value, String(value), isPlainNumber(value)]).toEqual([Number(text), text, true]);
  });
  await fc.assert(property, { seed: 1, numRuns: 5000 });
  expect(read).toBeGreaterThan(500);
});
