/** Zstandard (RFC 8878). libzstd does whole buffers; its build has no streaming functions, so fzstd reads streams. */
import type * as Fzstd from 'fzstd';
import { asBuffer } from '../../core/base/bytes.ts';
import { Refusal } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import { parseBuffer, parseStream, type ByteReader, type Reading } from '../byte-reader.ts';
import { badChecksum, isSkippableFrame, tooLarge, type Codec } from './codec.ts';
import { Xxh64 } from './xxhash.ts';
import { Zstd } from './zstd-library.ts';

const streaming = lazyPackage<typeof Fzstd>('fzstd');
let library: Zstd | undefined;

const MAGIC = 0xfd2fb528;
const SINGLE_SEGMENT = 0x20;
const HAS_CHECKSUM = 0x04;
const RUN_BLOCK = 1;
const COMPRESSED_BLOCK = 2;
const LARGEST_BLOCK = 128 * KIB;
/** As in the `zstd` command, unless it is given `--long`. */
const LARGEST_WINDOW = 128 * MIB;

interface Frame {
  readonly window: number;
  readonly contentSize: number | undefined;
  readonly hasChecksum: boolean;
}

interface Block {
  readonly header: Buffer;
  readonly content: Buffer;
  readonly isLast: boolean;
  /** The most that it can decompress to. */
  readonly bound: number;
}

/** Undefined for a frame that was skipped. */
function* readFrameHeader(input: ByteReader): Reading<Frame | undefined> {
  const magic = (yield* input.take(4)).readUInt32LE();
  if (isSkippableFrame(magic)) {
    yield* input.skip((yield* input.take(4)).readUInt32LE());
    return undefined;
  }
  if (magic !== MAGIC) throw new Refusal('bad magic number');
  const flags = (yield* input.take(1))[0]!;
  const single = flags & SINGLE_SEGMENT ? 1 : 0;
  const sizeBytes = flags >> 6 === 0 ? single : 1 << (flags >> 6);
  const fields = yield* input.take(1 - single + ((1 << (flags & 3)) >> 1) + sizeBytes);
  let contentSize: number | undefined;
  if (sizeBytes === 8) contentSize = Number(fields.readBigUInt64LE(fields.length - 8));
  else if (sizeBytes > 0)
    contentSize = fields.readUIntLE(fields.length - sizeBytes, sizeBytes) + (sizeBytes === 2 ? 256 : 0);
  const window = single ? contentSize! : 2 ** (10 + (fields[0]! >> 3)) * (1 + (fields[0]! & 7) / 8);
  return { window, contentSize, hasChecksum: (flags & HAS_CHECKSUM) !== 0 };
}

function* readBlock(input: ByteReader): Reading<Block> {
  const header = yield* input.take(3);
  const word = header.readUIntLE(0, 3);
  const type = (word >> 1) & 3;
  const size = word >> 3;
  if (size > LARGEST_BLOCK) throw new Refusal('invalid block size');
  const content = yield* input.take(type === RUN_BLOCK ? 1 : size);
  return { header, content, isLast: (word & 1) === 1, bound: type === COMPRESSED_BLOCK ? LARGEST_BLOCK : size };
}

/** For each frame, the most that it can decompress to. */
function* frameBounds(input: ByteReader): Generator<number | undefined, void> {
  do {
    const frame = yield* readFrameHeader(input);
    if (frame === undefined) continue;
    let bound = 0;
    for (let block; !block?.isLast; bound += block.bound) block = yield* readBlock(input);
    if (frame.hasChecksum) yield* input.take(4);
    yield Math.min(bound, frame.contentSize ?? Infinity);
  } while (yield* input.has(1));
}

function* decodeFrames(input: ByteReader): Generator<Buffer | undefined, void> {
  do {
    const frame = yield* readFrameHeader(input);
    if (frame !== undefined) yield* decodeFrame(frame, input);
  } while (yield* input.has(1));
}

function* decodeFrame(frame: Frame, input: ByteReader): Generator<Buffer | undefined, void> {
  if (frame.window > LARGEST_WINDOW)
    throw new Refusal(`the window is larger than the limit of ${LARGEST_WINDOW} bytes`);
  const hash = frame.hasChecksum ? new Xxh64() : undefined;
  const decoded: Buffer[] = [];
  const decoder = new (streaming().Decompress)((bytes) => decoded.push(asBuffer(bytes)));
  let size = 0;
  for (let block, header = [plainHeader(frame.window)]; !block?.isLast; header = []) {
    block = yield* readBlock(input);
    decoder.push(Buffer.concat([...header, block.header, block.content]), block.isLast);
    for (const bytes of decoded.splice(0)) {
      hash?.update(bytes);
      size += bytes.length;
      yield bytes;
    }
  }
  if (size !== (frame.contentSize ?? size)) throw new Refusal('corrupt input');
  if (hash && checksum(hash) !== (yield* input.take(4)).readUInt32LE()) throw badChecksum();
}

/** fzstd skips a frame's size and checksum, so it is given a header with neither, and they are checked here. */
function plainHeader(window: number): Buffer {
  const header = Buffer.alloc(6);
  header.writeUInt32LE(MAGIC);
  header[5] = Math.max(Math.ceil(Math.log2(window)) - 10, 0) << 3;
  return header;
}

function checksum(hash: Xxh64): number {
  return Number(BigInt.asUintN(32, hash.digest()));
}

export const zstd: Codec = {
  compress(bytes, level) {
    const frame = (library ??= new Zstd()).compress(bytes, Math.min(Math.max(level, 1), 19), 4);
    frame[4]! |= HAS_CHECKSUM;
    frame.writeUInt32LE(checksum(new Xxh64().update(bytes)), frame.length - 4);
    return frame;
  },
  decompress(bytes, maxSize) {
    let bound = 0;
    for (const size of parseBuffer(frameBounds, bytes)) bound += size;
    const result = (library ??= new Zstd()).decompress(bytes, Math.min(bound, maxSize));
    if (result === undefined) throw bound > maxSize ? tooLarge(maxSize) : new Refusal('corrupt input');
    return result;
  },
  stream: (chunks) => parseStream(decodeFrames, chunks),
};
