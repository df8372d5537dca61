/** Zip files, as PKWARE's APPNOTE describes them: stored or deflated entries, with the Zip64 extensions. */
import { crc32 } from 'node:zlib';
import { ByteWriter } from '../../core/base/bytes.ts';
import { errorCode, Refusal } from '../../core/base/errors.ts';
import { tooLarge } from '../compression/codec.ts';
import { compress, decompress } from '../compression/index.ts';
import type { ArchiveEntry } from './archive-entry.ts';

const LOCAL_HEADER = 0x04034b50;
const DIRECTORY_HEADER = 0x02014b50;
const END = 0x06054b50;
const END_64 = 0x06064b50;
const END_64_LOCATOR = 0x07064b50;
const END_LENGTH = 22;
const EXTRA_64 = 1;

const STORED = 0;
const DEFLATED = 8;
const ENCRYPTED = 0x1;
const UTF8_NAME = 0x800;
const MAX_16 = 0xffff;
const MAX_32 = 0xffff_ffff;

interface Listing {
  readonly name: string;
  readonly method: number;
  readonly crc: number;
  readonly size: number;
  readonly packedSize: number;
  readonly offset: number;
}

/** Checks every entry's CRC. Refuses, before unpacking any, entries that come to more than `maxSize` bytes together. */
export function* readZip(archive: Buffer, maxSize: number): Generator<ArchiveEntry> {
  try {
    const listings = readDirectory(archive);
    if (listings.reduce((sum, { size }) => sum + size, 0) > maxSize) throw tooLarge(maxSize);
    // Entries that overlap would let a small file cost any amount of work.
    if (listings.reduce((sum, { packedSize }) => sum + packedSize, 0) > archive.length) throw invalid();
    for (const listing of listings) yield { name: listing.name, bytes: readContent(archive, listing) };
  } catch (error) {
    const code = errorCode(error);
    throw code === 'ERR_OUT_OF_RANGE' || code === 'ERR_BUFFER_OUT_OF_BOUNDS' ? invalid() : error;
  }
}

function readDirectory(archive: Buffer): Listing[] {
  let end = archive.length - END_LENGTH;
  // Only a comment may follow the end record.
  while (archive.readUInt32LE(end) !== END || end + END_LENGTH + archive.readUInt16LE(end + 20) > archive.length) end--;
  let count = archive.readUInt16LE(end + 10);
  let at = archive.readUInt32LE(end + 16);
  if (end >= 20 && archive.readUInt32LE(end - 20) === END_64_LOCATOR) {
    end = expectRecord(archive, read64(archive, end - 12), END_64);
    count = read64(archive, end + 32);
    at = read64(archive, end + 48);
  }
  const listings: Listing[] = [];
  while (at < end && archive.readUInt32LE(at) === DIRECTORY_HEADER) {
    const extraAt = at + 46 + archive.readUInt16LE(at + 28);
    const extraEnd = extraAt + archive.readUInt16LE(at + 30);
    listings.push(readListing(archive, at, extraAt, extraEnd));
    at = extraEnd + archive.readUInt16LE(at + 32);
  }
  // Writers without Zip64 let the count wrap round.
  if ((listings.length & MAX_16) !== (count & MAX_16)) throw invalid();
  return listings;
}

function readListing(archive: Buffer, at: number, extraAt: number, extraEnd: number): Listing {
  const name = archive.toString('utf8', at + 46, extraAt);
  if (archive.readUInt16LE(at + 8) & ENCRYPTED) throw new Refusal(`zip: ${JSON.stringify(name)} is encrypted`);
  let wide = extraAt;
  while (wide < extraEnd - 4 && archive.readUInt16LE(wide) !== EXTRA_64) wide += 4 + archive.readUInt16LE(wide + 2);
  /** The fields that overflow follow one another in the Zip64 extra field. */
  const field = (offset: number): number => {
    const value = archive.readUInt32LE(at + offset);
    return value === MAX_32 ? read64(archive, (wide += 8) - 4) : value;
  };
  const [method, crc] = [archive.readUInt16LE(at + 10), archive.readUInt32LE(at + 16)];
  return { name, method, crc, size: field(24), packedSize: field(20), offset: field(42) };
}

function readContent(archive: Buffer, { name, method, crc, size, packedSize, offset }: Listing): Buffer {
  expectRecord(archive, offset, LOCAL_HEADER);
  const start = offset + 30 + archive.readUInt16LE(offset + 26) + archive.readUInt16LE(offset + 28);
  const packed = archive.subarray(start, start + packedSize);
  if (method !== STORED && method !== DEFLATED) {
    throw new Refusal(`zip: ${JSON.stringify(name)} uses compression method ${method}; only deflate is supported`);
  }
  const bytes = method === STORED || packedSize === 0 ? packed : decompress('flate', packed, size);
  if (bytes.length !== size || crc32(bytes) !== crc)
    throw new Refusal(`zip: checksum error in ${JSON.stringify(name)}`);
  return bytes;
}

function expectRecord(archive: Buffer, at: number, signature: number): number {
  if (archive.readUInt32LE(at) !== signature) throw invalid();
  return at;
}

function read64(archive: Buffer, at: number): number {
  return Number(archive.readBigUInt64LE(at));
}

function invalid(): Refusal {
  return new Refusal('zip: not a valid zip file');
}

/** Deflate gains next to nothing on a file smaller than this. */
const WORTH_DEFLATING = 128;
const MADE_ON_UNIX = 0x300;
const VERSION = 20;
const VERSION_64 = 45;
const FILE_MODE = 0o100666;

export function writeZip(files: readonly ArchiveEntry[], modified: Date): Buffer {
  const out = new ByteWriter();
  const directory = new ByteWriter();
  const time = dosTime(modified);
  for (const { name, bytes } of files) {
    const nameLength = Buffer.byteLength(name);
    if (nameLength > MAX_16) throw new Refusal(`zip: a path is longer than ${MAX_16} bytes`);
    const method = bytes.length < WORTH_DEFLATING ? STORED : DEFLATED;
    const packed = method === STORED ? bytes : compress('flate', bytes);
    const crc = crc32(bytes);
    const describe = (to: ByteWriter): void => {
      put(to, 2, VERSION, UTF8_NAME, method);
      put(to, 4, time, crc, packed.length, bytes.length, nameLength);
    };
    put(directory, 4, DIRECTORY_HEADER);
    put(directory, 2, MADE_ON_UNIX | VERSION);
    describe(directory);
    put(directory, 2, 0, 0, 0, 0, FILE_MODE);
    put(directory, 4, out.length);
    directory.text(name);
    put(out, 4, LOCAL_HEADER);
    describe(out);
    out.text(name);
    out.bytes(packed);
  }
  const directoryAt = out.length;
  out.bytes(directory.view());
  if (files.length >= MAX_16) writeEnd64(out, files.length, directoryAt);
  const count = Math.min(files.length, MAX_16);
  put(out, 4, END, 0);
  put(out, 2, count, count);
  put(out, 4, directory.length, directoryAt);
  put(out, 2, 0);
  return out.view();
}

/** Each 64-bit number is written as its low half and a zero. */
function writeEnd64(out: ByteWriter, count: number, directoryAt: number): void {
  const endAt = out.length;
  put(out, 4, END_64, 44, 0);
  put(out, 2, VERSION_64, VERSION_64);
  put(out, 4, 0, 0, count, 0, count, 0, endAt - directoryAt, 0, directoryAt, 0);
  put(out, 4, END_64_LOCATOR, 0, endAt, 0, 1);
}

function put(out: ByteWriter, width: 2 | 4, ...numbers: number[]): void {
  const buffer = out.reserve(width * numbers.length);
  for (const number of numbers) out.length = buffer.writeUIntLE(number, out.length, width);
}

function dosTime(time: Date): number {
  const day = ((time.getFullYear() - 1980) << 9) | ((time.getMonth() + 1) << 5) | time.getDate();
  return ((day << 16) | (time.getHours() << 11) | (time.getMinutes() << 5) | (time.getSeconds() >> 1)) >>> 0;
}
