/**
 * The LZ4 frame format. The library's own frame reader has no limit on size, drops a second frame and accepts input that
 * is cut between blocks, so frames are read here and only their blocks are handed to it.
 */
import type * as Lz4 from 'lz4-napi';
import { ByteWriter } from '../../core/base/bytes.ts';
import { Refusal } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import type { ByteReader } from '../byte-reader.ts';
import { badChecksum, blockDecoder, type Codec } from './codec.ts';
import { Xxh32 } from './xxhash.ts';

const library = lazyPackage<typeof Lz4>('lz4-napi');

const MAGIC = 0x184d2204;
/** Less its last four bits. Such a frame holds no content. */
const SKIPPABLE_MAGIC = 0x184d2a5;
const VERSION_1 = 0x40;
const INDEPENDENT_BLOCKS = 0x20;
const BLOCK_CHECKSUMS = 0x10;
const CONTENT_SIZE = 0x08;
const CONTENT_CHECKSUM = 0x04;
const VERSION_AND_DICTIONARY = 0xc3;
const STORED_BLOCK = 0x8000_0000;
const WINDOW = 64 * KIB;
const USUAL_RATIO = 10;
const BEST_RATIO = 255;

function* frames(input: ByteReader): Generator<Buffer | undefined, void> {
  do {
    const magic = (yield* input.take(4)).readUInt32LE();
    if (magic === MAGIC) yield* frame(input);
    else if (magic >>> 4 === SKIPPABLE_MAGIC) yield* input.skip((yield* input.take(4)).readUInt32LE());
    else throw new Refusal('bad magic number');
  } while (yield* input.has(1));
}

function* frame(input: ByteReader): Generator<Buffer | undefined, void> {
  const descriptor = yield* input.take(2);
  const flags = descriptor[0]!;
  if ((flags & VERSION_AND_DICTIONARY) !== VERSION_1) throw new Refusal('unknown version, or a dictionary is needed');
  const header = new Xxh32().update(descriptor);
  if (flags & CONTENT_SIZE) header.update(yield* input.take(8));
  if ((yield* input.take(1))[0] !== ((header.digest() >>> 8) & 0xff)) throw badChecksum();

  const largestBlock = 1 << (8 + 2 * ((descriptor[1]! >> 4) & 7));
  const content = flags & CONTENT_CHECKSUM ? new Xxh32() : undefined;
  let history: Buffer | undefined;
  for (let word; (word = (yield* input.take(4)).readUInt32LE()) !== 0;) {
    const size = word & ~STORED_BLOCK;
    if (size > largestBlock) throw new Refusal('invalid block size');
    const block = yield* input.take(size);
    if (flags & BLOCK_CHECKSUMS) check(new Xxh32().update(block), yield* input.take(4));
    const bytes = word & STORED_BLOCK ? block : expand(block, largestBlock, history);
    if (!(flags & INDEPENDENT_BLOCKS)) history = (history ? Buffer.concat([history, bytes]) : bytes).subarray(-WINDOW);
    content?.update(bytes);
    yield bytes;
  }
  if (content) check(content, yield* input.take(4));
}

function check(hash: Xxh32, expected: Buffer): void {
  if (hash.digest() !== expected.readUInt32LE()) throw badChecksum();
}

/** The library wants a block to start with the room that it needs, and clears all of that. So the usual is tried first. */
function expand(block: Buffer, largestBlock: number, history: Buffer | undefined): Buffer {
  const sized = Buffer.allocUnsafe(4 + block.length);
  sized.set(block, 4);
  function within(ratio: number): Buffer {
    sized.writeUInt32LE(Math.min(largestBlock, block.length * ratio));
    return library().uncompressSync(sized, history);
  }
  try {
    return within(USUAL_RATIO);
  } catch {
    return within(BEST_RATIO);
  }
}

/** Independent blocks of up to 4 MiB and a checksum of the content, as Bento writes them. */
const DESCRIPTOR = Buffer.of(VERSION_1 | INDEPENDENT_BLOCKS | CONTENT_CHECKSUM, 0x70);
const DESCRIPTOR_CHECKSUM = new Xxh32().update(DESCRIPTOR).digest() >>> 8;
const WRITTEN_BLOCK = 4 * MIB;

/** The library's own frame writer takes several times as long over a short message. */
function compress(bytes: Buffer): Buffer {
  const out = new ByteWriter(Math.min(bytes.length, KIB) + 32);
  const word = (value: number): number => (out.length = out.reserve(4).writeUInt32LE(value, out.length));
  word(MAGIC);
  out.bytes(DESCRIPTOR);
  out.byte(DESCRIPTOR_CHECKSUM);
  for (let at = 0; at < bytes.length; at += WRITTEN_BLOCK) {
    const plain = bytes.subarray(at, at + WRITTEN_BLOCK);
    // It starts with the plain size.
    const packed = library().compressSync(plain).subarray(4);
    const block = packed.length < plain.length ? packed : plain;
    out.reserve(block.length + 12);
    word(block.length + (block === plain ? STORED_BLOCK : 0));
    out.bytes(block);
  }
  word(0);
  word(new Xxh32().update(bytes).digest());
  return out.view();
}

export const lz4: Codec = { ...blockDecoder(frames), compress };
