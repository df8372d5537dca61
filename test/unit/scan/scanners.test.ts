import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { writeTar } from '../../../internal/formats/archives/tar.ts';
import { codecScanner } from '../../../internal/formats/scan/codec.ts';
import { documentScanner } from '../../../internal/formats/scan/documents.ts';
import { wholeScanner } from '../../../internal/formats/scan/whole.ts';
import { scanAll } from '../../support/scanning.ts';

const codec = (spelling: string, limit = 100_000) => codecScanner(spelling, limit, 'test');
const tar = writeTar(
  ['one', 'two'].map((name) => ({ name, bytes: Buffer.from(name) })),
  new Date(),
);

test.each<[string, string | Uint8Array, string[]]>([
  ['lines', 'a\r\n\né😀\rb\nc\r', ['a', '', 'é😀\rb', 'c']],
  ['lines', '', []],
  ['delim:--', 'a---b\r----é', ['a', '-b\r', '', 'é']],
  ['all-bytes', 'a\nb', ['a\nb']],
  ['all-bytes', '', ['']],
  ['chunker:2', 'abcde', ['ab', 'cd', 'e']],
  ['csv', '\uFEFFa, b\n1, 2\n\n,\n', ['{" b":" 2","a":"1"}', '{" b":"","a":""}']],
  ['csv:;', '1;2\n"x\r\ny";é', ['{"1":"x\\ny","2":"é"}']],
  ['csv-safe', 'a\n1,2\n3\n', ['{}', '{"a":"3"}']],
  ['regex:(?m)^\\d\\d:', 'é\n10: a\n b 11:\n12: ü', ['é\n', '10: a\n b 11:\n', '12: ü']],
  ['skipbom/lines', '\uFEFF\uFEFFa\n\uFEFFb', ['a', '\uFEFFb']],
  ['skipbom/all-bytes', Buffer.from([0xff, 0xfe]), ['']],
  ['gzip/skipbom/lines', gzipSync('\uFEFFa\nb'), ['a', 'b']],
  ['csv-gzip', gzipSync('a\n1'), ['{"a":"1"}']],
  ['tar', tar, ['one', 'two']],
  ['auto', gzipSync(tar), ['one', 'two']],
])('%s gives the same in chunks of any size', async (spelling, content, texts) => {
  for (const chunkSize of [Infinity, 1, 2, 3, 5]) {
    const result = await scanAll(codec(spelling), content, chunkSize, 'a.tar.gz');
    expect(result).toMatchObject({ texts, badRows: [], error: undefined });
  }
});

test.each(['lines', 'regex:b'])('%s passes on bytes that are not UTF-8', async (spelling) => {
  const { messages } = await scanAll(codec(spelling), Buffer.from('a\xff\nb\xc3', 'latin1'), 2);
  expect(messages.map(({ bytes }) => bytes.toString('latin1').trim())).toEqual(['a\xff', 'b\xc3']);
});

test('a line over the limit is a bad row, and the rest are read', async () => {
  for (const chunkSize of [Infinity, 1, 4]) {
    const { texts, badRows } = await scanAll(codec('lines', 3), `abc\r\n${'x'.repeat(20)}\nd\nyyyy`, chunkSize);
    expect([texts, badRows]).toEqual([['abc', 'd'], Array(2).fill(expect.stringMatching(/max_buffer \(3 bytes\)/))]);
  }
});

test('a long message is matched across many chunks', async () => {
  const texts = [`start${'é'.repeat(40_000)}`, 'start'];
  expect((await scanAll(codec('regex:start'), texts.join(''), 999)).texts).toEqual(texts);
});

test('a stream that cannot be read on gives what came before, and says why', async () => {
  expect(await scanAll(codec('regex:s', 3), 's1s2s3456s7')).toMatchObject({
    texts: ['s1', 's2'],
    error: expect.stringMatching(/max_buffer/),
  });
  expect((await scanAll(wholeScanner(3), 'abcd', 1)).error).toMatch(/max_size/);
  expect((await scanAll(codec('gzip/lines'), gzipSync('a\nb').subarray(0, -3))).error).toMatch(/gzip/);
  expect((await scanAll(documentScanner(5, 'test'), '[1,2,3,4', 2)).error).toMatch(/max_size/);
  expect(() => codec('gzip/avro-ocf')).toThrow('"avro-ocf" is not supported');
});

test('json_documents finds each document, and a bad one costs only itself', async () => {
  const content = '{"b":1.10,"a":"}\\"\\\\"} 3 "x"[1,\n[2]]null{"c":oops}\n{"cut":"of\n9007199254740993 {"x';
  for (const chunkSize of [Infinity, 1, 3]) {
    const { texts, badRows } = await scanAll(documentScanner(100, 'test'), content, chunkSize);
    expect(texts).toEqual(['{"a":"}\\"\\\\","b":1.10}', '3', '"x"', '[1,[2]]', 'null', '9007199254740993']);
    expect(badRows.map((row) => row.split(' → ')[0])).toEqual(['{"c":oops}', '{"cut":"of', '{"x']);
  }
});
