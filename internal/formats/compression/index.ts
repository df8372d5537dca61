/**
 * Compression in the formats that Bento reads and writes. Everything here throws a `Refusal` for input that is cut short,
 * fails its checksum, has other data after its end, or would pass the limit. Raw flate and snappy have no checksum.
 */
import { asBuffer } from '../../core/base/bytes.ts';
import { describeError, Refusal } from '../../core/base/errors.ts';
import { bzip2 } from './bzip2.ts';
import { DEFAULT_MAX_SIZE, type Codec, type Decoder } from './codec.ts';
import { lz4 } from './lz4.ts';
import { flate, gzip, zlib, zstd } from './native.ts';
import { snappy } from './snappy.ts';

export { DEFAULT_MAX_SIZE };

export const COMPRESS_ALGORITHMS = ['flate', 'gzip', 'lz4', 'pgzip', 'snappy', 'zlib', 'zstd'] as const;
export const DECOMPRESS_ALGORITHMS = ['bzip2', ...COMPRESS_ALGORITHMS] as const;

export const DEFAULT_LEVEL = -1;

const codecs = new Map<string, Codec>(Object.entries({ flate, gzip, lz4, pgzip: gzip, snappy, zlib, zstd }));

function codecFor(algorithm: string): Codec {
  const codec = codecs.get(algorithm);
  if (codec === undefined) throw new Refusal(`compression type not recognised: ${algorithm}`);
  return codec;
}

function decoderFor(algorithm: string): Decoder {
  const decoder = algorithm === 'bzip2' ? bzip2 : codecs.get(algorithm);
  if (decoder === undefined) throw new Refusal(`decompression type not recognised: ${algorithm}`);
  return decoder;
}

/** Throws if `compress` would refuse these settings. */
export function checkCompression(algorithm: string, level: number): void {
  const [lowest, highest] = codecFor(algorithm).levels ?? [-Infinity, Infinity];
  if (level < lowest || level > highest) {
    throw new Refusal(`${algorithm} has no compression level ${level}; use one from ${lowest} to ${highest}`);
  }
}

export function compress(algorithm: string, bytes: Uint8Array, level: number = DEFAULT_LEVEL): Buffer {
  checkCompression(algorithm, level);
  return codecFor(algorithm).compress(asBuffer(bytes), level);
}

/** Stops as soon as the result is known to be larger than `maxSize` bytes. */
export function decompress(algorithm: string, bytes: Uint8Array, maxSize: number = DEFAULT_MAX_SIZE): Buffer {
  const decoder = decoderFor(algorithm);
  try {
    return decoder.decompress(asBuffer(bytes), maxSize);
  } catch (error) {
    throw damaged(algorithm, error);
  }
}

/**
 * Decompresses a stream of any length in bounded memory. Snappy is in its framed format here, as in Bento. An error of
 * `chunks` itself passes through as it is.
 */
export async function* decompressStream(algorithm: string, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  const decoder = decoderFor(algorithm);
  let readFailure: unknown;
  async function* watched(): AsyncGenerator<Uint8Array> {
    try {
      yield* chunks;
    } catch (error) {
      throw (readFailure = error);
    }
  }
  try {
    yield* decoder.stream(watched());
  } catch (error) {
    throw readFailure ?? damaged(algorithm, error);
  }
}

function damaged(algorithm: string, error: unknown): Refusal {
  return new Refusal(`${algorithm}: ${describeError(error)}`);
}
