/** The formats that Node itself has. */
import { constants as bufferLimits } from 'node:buffer';
import { pipeline, type Transform } from 'node:stream';
import * as native from 'node:zlib';
import { errorCode } from '../../core/base/errors.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import { tooLarge, trailingData, type Codec, type Decoder } from './codec.ts';

type Convert<Options> = (bytes: Buffer, options: Options) => Buffer;
type Limits = Pick<native.ZlibOptions, 'chunkSize' | 'info' | 'maxOutputLength'>;

/** What `Convert` returns under the `info` option. */
interface Inflated {
  readonly buffer: Buffer;
  readonly engine: native.Zlib;
}

/** Go's two levels below the default: Huffman coding alone, and a fast mode that keeps no state. */
const HUFFMAN_ONLY = -2;
const STATELESS = -3;

/** A result is a view of its chunk, so the default of 16 kB would be held by every small message. */
function chunkFor(expectedSize: number): number {
  return Math.min(Math.max(expectedSize, 256), MIB);
}

function deflateOptions(size: number, level: number): native.ZlibOptions {
  // zlib clears its tables on every call, which for a small message costs more than compressing it.
  const windowBits = Math.min(Math.max(Math.ceil(Math.log2(size + 262)), 9), 15);
  return {
    level: level < -1 ? 1 : level,
    strategy: level === HUFFMAN_ONLY ? native.constants.Z_HUFFMAN_ONLY : native.constants.Z_DEFAULT_STRATEGY,
    windowBits,
    memLevel: Math.min(windowBits - 6, 8),
    chunkSize: chunkFor(size >> 1),
  };
}

function deflater(deflate: Convert<native.ZlibOptions>): Omit<Codec, keyof Decoder> {
  return { levels: [STATELESS, 9], compress: (bytes, level) => deflate(bytes, deflateOptions(bytes.length, level)) };
}

function compressZstd(bytes: Buffer, level: number): Buffer {
  const { ZSTD_c_checksumFlag: checksum, ZSTD_c_compressionLevel: effort } = native.constants;
  return native.zstdCompressSync(bytes, {
    params: { [checksum]: true, [effort]: Math.min(Math.max(level, 1), 19) },
    // Without it, the tables are made for a large input.
    pledgedSrcSize: bytes.length,
    chunkSize: chunkFor(bytes.length >> 1),
  });
}

function decoder(inflate: Convert<Limits>, inflater: (options: Limits) => Transform & native.Zlib): Decoder {
  return {
    decompress(bytes, maxSize) {
      const maxOutputLength = Math.min(Math.max(maxSize, 1), bufferLimits.MAX_LENGTH);
      try {
        const options = { info: true, maxOutputLength, chunkSize: chunkFor(bytes.length * 4) };
        const { buffer, engine } = inflate(bytes, options) as unknown as Inflated;
        if (engine.bytesWritten < bytes.length) throw trailingData();
        return buffer;
      } catch (error) {
        throw errorCode(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge(maxSize) : error;
      }
    },
    async *stream(chunks) {
      const engine = inflater({ chunkSize: 64 * KIB });
      let offered = 0;
      async function* counted(): AsyncGenerator<Uint8Array> {
        for await (const chunk of chunks) {
          offered += chunk.length;
          yield chunk;
        }
      }
      const fed = new Promise((resolve) => pipeline(counted, engine, resolve));
      try {
        yield* engine.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>;
        // zlib ends its output at the end of the compressed data, and ignores whatever else is written to it.
        if (engine.bytesWritten === offered) await fed;
        if (engine.bytesWritten < offered) throw trailingData();
      } finally {
        engine.destroy();
      }
    },
  };
}

export const gzip: Codec = { ...deflater(native.gzipSync), ...decoder(native.gunzipSync, native.createGunzip) };
export const zlib: Codec = { ...deflater(native.deflateSync), ...decoder(native.inflateSync, native.createInflate) };
export const flate: Codec = {
  ...deflater(native.deflateRawSync),
  ...decoder(native.inflateRawSync, native.createInflateRaw),
};
export const zstd: Codec = {
  compress: compressZstd,
  ...decoder(native.zstdDecompressSync, native.createZstdDecompress),
};
