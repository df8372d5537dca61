import type * as Snappy from 'snappy';
import { Refusal } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { truncated } from '../byte-reader.ts';
import { tooLarge, type Codec } from './codec.ts';

const library = lazyPackage<typeof Snappy>('snappy');

/** A copy of 64 bytes takes three, and nothing in the format does better. */
const BEST_RATIO = 22;

/** A block starts with its decompressed size, as a varint. */
function declaredSize(block: Buffer): number {
  let size = 0;
  for (let index = 0; index < Math.min(block.length, 5); index++) {
    size += (block[index]! & 0x7f) * 2 ** (7 * index);
    if (block[index]! < 0x80) return size;
  }
  throw new Refusal('corrupt input');
}

export const snappy: Codec = {
  compress: (bytes) => library().compressSync(bytes, { copyOutputData: true }),
  decompress(bytes, maxSize) {
    const size = declaredSize(bytes);
    if (size > bytes.length * BEST_RATIO) throw truncated();
    if (size > maxSize) throw tooLarge(maxSize);
    return library().uncompressSync(bytes, { asBuffer: true, copyOutputData: true }) as Buffer;
  },
  async *stream(chunks) {
    const frames = new (library().Decompressor)();
    for await (const chunk of chunks) yield frames.update(chunk);
    yield await frames.finish();
  },
};
