import { parse } from 'csv-parse/sync';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { distinctNames, parseCsv } from '../../../internal/formats/csv/parser.ts';

test('agrees with another parser on which texts are CSV, and on their cells', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', ' ', ',', '"', '""', '\n', '",', ',"'), maxLength: 14 });
  const attempt = (read: () => unknown) => {
    try {
      return read();
    } catch {
      return 'refused';
    }
  };
  const agrees = (source: string) =>
    expect(attempt(() => parseCsv(source, { header: false }))).toEqual(
      attempt(() => parse(source, { skip_empty_lines: true })),
    );
  await fc.assert(
    fc.property(text, (source) => {
      agrees(source);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test('reads as Bento does', () => {
  expect(parseCsv('\uFEFFa, b\r\n"x\r\ny", 2\r\n\r\n,')).toEqual([
    { a: 'x\ny', ' b': ' 2' },
    { a: '', ' b': '' },
  ]);
  expect(parseCsv('a;b\n5";"x"y"\n1;"2', { delimiter: ';', lazyQuotes: true })).toEqual([
    { a: '5"', b: 'x"y' },
    { a: '1', b: '2' },
  ]);
  expect(() => parseCsv('a,b\n"1\n",2\n3')).toThrow('record on line 4: wrong number of fields');
});

test('no column is lost to a repeated name', () => {
  expect(distinctNames(['v', 'v', 'v_2', 'v', '', ''])).toEqual(['v', 'v_3', 'v_2', 'v_4', '', '_2']);
});
