import { createHash } from 'node:crypto';
import { compressStream } from 'snappy';
import { describe, expect, test } from 'vitest';
import xxhash from 'xxhash-wasm';
import { Refusal } from '../../../internal/core/base/errors.ts';
import {
  compress,
  COMPRESS_ALGORITHMS,
  decompress,
  decompressStream,
} from '../../../internal/formats/compression/index.ts';
import { Xxh32, Xxh64 } from '../../../internal/formats/compression/xxhash.ts';

const rows = (count) => Buffer.from(Array.from({ length: count }, (_, n) => `row ${n},${(n * n) % 977}\n`).join(''));
const noise = (size) => createHash('shake256', { outputLength: size }).update('seed').digest();
const hex = (text) => Buffer.from(text, 'hex');

async function* inChunks(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function streamed(algorithm, bytes, size = 7) {
  const pieces = [];
  for await (const piece of decompressStream(algorithm, inChunks(bytes, size))) pieces.push(piece);
  return Buffer.concat(pieces);
}

/** `hello hello hello hello`, from the bzip2 command. */
const BZIP2 = hex('425a683931415926535902f8b0bd000003910040000244a00030cd00548696719b38a3c5dc914e142400be2c2f40');
const HELLO = Buffer.from('hello hello hello hello');
const sample = (algorithm) => (algorithm === 'bzip2' ? BZIP2 : compress(algorithm, HELLO));

describe.each(COMPRESS_ALGORITHMS)('%s', (algorithm) => {
  test('gives back what it was given', async () => {
    for (const data of [Buffer.alloc(0), HELLO, rows(40_000), noise(300_000), Buffer.alloc(1_000_000)]) {
      const packed = compress(algorithm, data);
      expect(decompress(algorithm, packed).equals(data)).toBe(true);
      if (algorithm !== 'snappy') expect((await streamed(algorithm, packed, 5_000)).equals(data)).toBe(true);
    }
  });

  test('holds the limit to the byte', () => {
    const data = rows(30_000);
    const packed = compress(algorithm, data);
    expect(decompress(algorithm, packed, data.length)).toHaveLength(data.length);
    expect(() => decompress(algorithm, packed, data.length - 1)).toThrow(`limit of ${data.length - 1} bytes`);
  });
});

describe.each(['bzip2', 'flate', 'gzip', 'lz4', 'snappy', 'zlib', 'zstd'])('damaged %s', (algorithm) => {
  const whole = sample(algorithm);

  async function expectRefusal(bytes) {
    expect(() => decompress(algorithm, bytes)).toThrow(Refusal);
    await expect(streamed(algorithm, bytes)).rejects.toThrow(Refusal);
  }

  test('is refused when cut anywhere', async () => {
    for (let length = algorithm === 'snappy' ? 1 : 0; length < whole.length; length++)
      await expectRefusal(whole.subarray(0, length));
  });

  test('is refused with other data after it', () => expectRefusal(Buffer.concat([whole, HELLO])));
});

test.each(['bzip2', 'gzip', 'lz4', 'zlib', 'zstd'])('no flipped bit changes what %s gives', async (algorithm) => {
  const whole = sample(algorithm);
  for (let bit = 0; bit < whole.length * 8; bit++) {
    const changed = Buffer.from(whole);
    changed[bit >> 3] ^= 1 << (bit & 7);
    for (const read of [async () => decompress(algorithm, changed), () => streamed(algorithm, changed)]) {
      const result = await read().catch((error) => error);
      expect(result instanceof Refusal || result.equals(HELLO)).toBe(true);
    }
  }
});

test.each(['bzip2', 'gzip', 'lz4', 'zstd'])('joined %s files are read to the end', async (algorithm) => {
  const joined = Buffer.concat([sample(algorithm), sample(algorithm)]);
  expect(decompress(algorithm, joined)).toEqual(Buffer.concat([HELLO, HELLO]));
  expect(await streamed(algorithm, joined, 1)).toEqual(Buffer.concat([HELLO, HELLO]));
});

test('a snappy stream is in the framed format', async () => {
  const data = rows(20_000);
  const framed = Buffer.from(await new Response(compressStream(new Blob([data]).stream())).arrayBuffer());
  expect((await streamed('snappy', framed, 999)).equals(data)).toBe(true);
  await expect(streamed('snappy', framed.subarray(0, -3), 999)).rejects.toThrow(Refusal);
});

test.each(['gzip', 'lz4'])('a failure to read a %s stream is not called damage', async (algorithm) => {
  const failure = new Error('disk failed');
  async function* failing() {
    yield sample(algorithm).subarray(0, 12);
    throw failure;
  }
  await expect(decompressStream(algorithm, failing()).next()).rejects.toBe(failure);
});

test('a level that the algorithm lacks is named', () => {
  expect(() => compress('gzip', HELLO, 10)).toThrow('gzip has no compression level 10; use one from -3 to 9');
});

test('frame checksums agree with the reference, however the data is cut', async () => {
  const reference = await xxhash();
  for (let size = 1; size < 100; size++) {
    const data = noise(size);
    const [head, tail] = [data.subarray(0, size / 3), data.subarray(size / 3)];
    expect(new Xxh32().update(head).update(tail).digest()).toBe(reference.h32Raw(data));
    expect(new Xxh64().update(head).update(tail).digest()).toBe(reference.h64Raw(data));
  }
});

test('lz4 blocks that refer to earlier ones are read', async () => {
  // From `lz4 -BD -B4 -BX`.
  const linked = Buffer.from(
    'BCJNGFRArhQBAACvYWJjZGVmZ2hpagoA/////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////95QYmNkZWZ/NX3PCgEAAA/6///////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////oUGhpamFiHNcXRjYAAACvY2RlZmdoaWphYgoA/////////////////////////////////////////////+BQZmdoaWrWZTnhAAAAAHMHrhY=',
    'base64',
  );
  expect(decompress('lz4', linked).toString()).toBe('abcdefghij'.repeat(14_000));
  expect((await streamed('lz4', linked)).toString()).toBe('abcdefghij'.repeat(14_000));
});
