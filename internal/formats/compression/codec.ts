import { Refusal } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import { parseBuffer, parseStream, type Parser } from '../byte-reader.ts';

/** The most that one message may decompress to, unless a config says otherwise. */
export const DEFAULT_MAX_SIZE = 256 * MIB;

export interface Decoder {
  decompress(bytes: Buffer, maxSize: number): Buffer;
  stream(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Buffer>;
}

export interface Codec extends Decoder {
  /** The lowest and highest level. Without this, any is accepted. */
  readonly levels?: readonly [number, number];
  compress(bytes: Buffer, level: number): Buffer;
}

export function tooLarge(maxSize: number): Refusal {
  return new Refusal(`the decompressed data is larger than the limit of ${maxSize} bytes`);
}

export function trailingData(): Refusal {
  return new Refusal('other data follows the end of the compressed data');
}

export function badChecksum(): Refusal {
  return new Refusal('invalid checksum');
}

/** The decoder of a format that is read a block at a time. */
export function blockDecoder(blocks: Parser<Buffer>): Decoder {
  return {
    decompress(bytes, maxSize) {
      const pieces: Buffer[] = [];
      let size = 0;
      for (const block of parseBuffer(blocks, bytes)) {
        if ((size += block.length) > maxSize) throw tooLarge(maxSize);
        pieces.push(block);
      }
      return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces, size);
    },
    stream: (chunks) => parseStream(blocks, chunks),
  };
}
