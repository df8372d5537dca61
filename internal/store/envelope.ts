/**
 * The first bytes of every stored record: a CRC-32 of all that follows, the format's version, and how the body is
 * compressed. The main thread leaves the checksum blank and the body plain. The store's thread seals and opens records.
 */
import { crc32 } from 'node:zlib';
import type { ByteWriter } from '../core/base/bytes.ts';
import { Refusal } from '../core/base/errors.ts';
import { MIB } from '../core/base/units.ts';
import type { DeferredArchive } from '../core/message/message.ts';
import { compress, decompress } from '../formats/compression/index.ts';

export const ENVELOPE_BYTES = 7;
/** SQLite holds a value of up to 1 GB, but needs it twice over in WebAssembly's 2 GB. */
export const LARGEST_RECORD = 512 * MIB;

const VERSION = 2;
const VERSION_AT = 4;
const ALGORITHM_AT = 5;
const LEVEL_AT = 6;
/** The codes are part of the file format. */
const ALGORITHMS = ['', 'flate', 'gzip', 'lz4', 'pgzip', 'snappy', 'zlib', 'zstd'];

export function beginRecord(out: ByteWriter, compression?: DeferredArchive['compression']): void {
  const buffer = out.reserve(ENVELOPE_BYTES);
  buffer[out.length + VERSION_AT] = VERSION;
  buffer[out.length + ALGORITHM_AT] = compression ? ALGORITHMS.indexOf(compression.algorithm) : 0;
  buffer[out.length + LEVEL_AT] = compression ? Math.max(-128, Math.min(compression.level, 127)) : 0;
  out.length += ENVELOPE_BYTES;
}

export function versionOf(record: Buffer): number {
  return record[VERSION_AT]!;
}

/** Works in place on a record that is not to be compressed. */
export function seal(record: Buffer): Buffer {
  const algorithm = ALGORITHMS[record[ALGORITHM_AT]!];
  const sealed = algorithm ? withBody(record, (body) => compress(algorithm, body, record.readInt8(LEVEL_AT))) : record;
  sealed.writeUInt32BE(crc32(sealed.subarray(VERSION_AT)));
  return sealed;
}

/** The record with a plain body. Throws a `Refusal` that says what is wrong with it. */
export function unseal(record: Buffer): Buffer {
  if (record.length < ENVELOPE_BYTES || record.readUInt32BE() !== crc32(record.subarray(VERSION_AT))) {
    throw new Refusal('the record fails its checksum');
  }
  const algorithm = ALGORITHMS[record[ALGORITHM_AT]!];
  if (versionOf(record) > VERSION || algorithm === undefined) throw new Refusal('the record is in a newer format');
  return algorithm ? withBody(record, (body) => decompress(algorithm, body, LARGEST_RECORD)) : record;
}

function withBody(record: Buffer, change: (body: Buffer) => Buffer): Buffer {
  return Buffer.concat([record.subarray(0, ENVELOPE_BYTES), change(record.subarray(ENVELOPE_BYTES))]);
}
