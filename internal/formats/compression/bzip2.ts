import { ByteWriter } from '../../core/base/bytes.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import type { ByteReader } from '../byte-reader.ts';
import { badChecksum, blockDecoder, type Decoder } from './codec.ts';

/** The library's reader of one stream. Its own `decode` cannot pause, and accepts input that is cut between blocks. */
interface Bunzip {
  readonly reader: { read(bits: number): number };
  readonly streamCRC: number;
  _init_block(): boolean;
  _read_bunzip(): void;
}

type BunzipClass = new (
  input: { readByte(): number; read(into: Buffer, at: number, count: number): number },
  output: { writeByte(byte: number): void },
) => Bunzip;

const library = lazyPackage<BunzipClass>('seek-bzip');

/** A block has up to 900,000 symbols of up to 20 bits, and its tables. */
const LONGEST_BLOCK = 3 * MIB;

function* blocks(input: ByteReader): Generator<Buffer | undefined, void> {
  let block: ByteWriter;
  const output = { writeByte: (byte: number) => block.byte(byte) };
  const source = {
    readByte: () => input.nextByte(),
    read(into: Buffer, at: number, count: number): number {
      for (let index = 0; index < count; index++) into[at + index] = input.nextByte();
      return count;
    },
  };
  do {
    yield* input.has(LONGEST_BLOCK);
    const stream = new (library())(source, output);
    while (stream._init_block()) {
      block = new ByteWriter(KIB);
      stream._read_bunzip();
      yield block.view();
      yield* input.has(LONGEST_BLOCK);
    }
    if (stream.reader.read(32) >>> 0 !== stream.streamCRC) throw badChecksum();
  } while (yield* input.has(1));
}

export const bzip2: Decoder = blockDecoder(blocks);
