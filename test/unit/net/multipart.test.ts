import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { bodyParts, encodeMultipart } from '../../../internal/runtime/net/multipart.ts';

const read = (body: string) => bodyParts(Buffer.from(body), 'Multipart/mixed; boundary="b"').map(String);

test('any parts come back as they went', async () => {
  const content = fc.string({ unit: fc.constantFrom('\r', '\n', '-', 'a', 'é') });
  await fc.assert(
    fc.property(fc.array(fc.tuple(content, fc.boolean())), (parts) => {
      const { body, contentType } = encodeMultipart(
        parts.map(([text, typed]) => ({ headers: typed ? { A: 'b' } : {}, body: Buffer.from(text) })),
      );
      expect(bodyParts(body, contentType).map(String)).toEqual(parts.map(([text]) => text));
    }),
    { seed: 1 },
  );
});

test('reads a preamble, padding, bare line feeds, an empty part and text that only looks like a boundary', () => {
  expect(read('hello\r\n--b \r\nA: 1\r\n\r\nx--b\r\n--bb\r\n--b\r\nA: 1\r\n\r\n--b--\r\nbye')).toEqual([
    'x--b\r\n--bb',
    '',
  ]);
  expect(read('--b\nA: 1\n\none\n--b\n\ntwo\n--b--')).toEqual(['one', 'two']);
});

test('refuses a body that is cut short, or has no boundary', () => {
  expect(() => read('--b\r\n\r\none\r\n--b\r\n\r\ntw')).toThrow(/closing boundary/);
  expect(() => read('plain')).toThrow(/closing boundary/);
  expect(() => bodyParts(Buffer.from('x'), 'multipart/mixed')).toThrow(/no boundary/);
});
