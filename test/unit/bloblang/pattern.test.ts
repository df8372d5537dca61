import * as fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { Pattern } from '../../../internal/core/regex/pattern.ts';
import { simplePattern } from '../../../internal/core/regex/simple.ts';

const PIECES = String.raw`a b é 😀 . \d \w \s \S \W [ab] [^a] [a-c\d-] [^\s,] \. \- ] ^ $ \b \z ( ( (?: ) ) | * + ? *? {2} {1,2}`;

test("a pattern given to V8's engine matches as the linear engine does", async () => {
  const source = fc.array(fc.constantFrom(...PIECES.split(' ')), { maxLength: 7 }).map((pieces) => pieces.join(''));
  const text = fc.string({ unit: fc.constantFrom(...Array.from('aabB1 ,.-é😀\n\r\u00a0')), maxLength: 8 });
  let compared = 0;
  const agree = fc.property(fc.constantFrom('', '(?i)', '(?m)', '(?im)'), source, text, (flags, body, text) => {
    const simple = simplePattern(flags + body);
    if (simple === undefined) return;
    const matcher = RE2JS.compile(flags + body).matcher(text);
    const expected = matcher.find() ? simple.names.map((_, group) => matcher.group(group) ?? undefined) : undefined;
    expect(simple.regExp.exec(text)?.slice()).toEqual(expected);
    compared++;
  });
  await fc.assert(agree, { seed: 1, numRuns: 3000 });
  expect(compared).toBeGreaterThan(500);
});

test.each([
  '(a+)+$',
  '(a|aa)*b',
  'a*a*a*a*a*a*a*b',
  '\\w+\\d+$',
  '.*.*=.*;',
  'a+b',
  `${'a?'.repeat(40)}${'a'.repeat(40)}b`,
])('%s does not backtrack on long text', (source) => {
  const text = `${'a'.repeat(20_000)}!`;
  expect(simplePattern(source)?.longestText ?? 0).toBeLessThan(text.length);
  expect(new Pattern(source).test(text)).toBe(false);
});

test.each(['\\s+', '[^a-z]+', '^\\d{4}-\\d\\d$', '^(\\w+)=(.*)$', 'error|warn'])(
  '%s is safe at any length',
  (source) => {
    expect(simplePattern(source)?.longestText).toBe(2 ** 30);
  },
);
