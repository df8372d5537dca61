/** Tape archives: reads the ustar, pax and GNU forms, and writes ustar with pax headers for names that do not fit. */
import { ByteWriter } from '../../core/base/bytes.ts';
import { Refusal } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import { parseBuffer, parseStream, truncated, type ByteReader, type Reading } from '../byte-reader.ts';
import { DEFAULT_MAX_SIZE } from '../compression/codec.ts';
import { entryTooLarge, type ArchiveEntry } from './archive-entry.ts';

const BLOCK = 512;
const LARGEST_EXTENSION = MIB;

/** Where each field of a header starts, and its length. */
type Field = readonly [at: number, length: number];
const NAME: Field = [0, 100];
const MODE: Field = [100, 8];
const OWNER: Field = [108, 8];
const GROUP: Field = [116, 8];
const SIZE: Field = [124, 12];
const MODIFIED: Field = [136, 12];
const CHECKSUM: Field = [148, 8];
const TYPE: Field = [156, 1];
const MAGIC: Field = [257, 6];
const PREFIX: Field = [345, 155];

const FILE = '0';
const PAX_HEADER = 'x';
const LONG_NAME = 'L';
const SPARSE_FILE = 'S';
/** Headers that describe other entries: global pax headers and GNU's long link names besides the two above. */
const EXTENSIONS = new Set([PAX_HEADER, LONG_NAME, 'g', 'K']);
/** Links, devices, folders and pipes have no content, whatever their size field says. */
const WITHOUT_CONTENT = new Set(['1', '2', '3', '4', '5', '6']);

const ZEROS = Buffer.alloc(2 * BLOCK);

/** Folders and links are entries with no bytes, as in Bento. */
export function readTar(archive: Uint8Array): Iterable<ArchiveEntry> {
  return parseBuffer((input) => entries(input, Infinity), archive);
}

/** As `readTar`, holding one entry at a time. Throws a `Refusal` at an entry larger than `maxEntrySize`. */
export function streamTar(
  chunks: AsyncIterable<Uint8Array>,
  maxEntrySize: number = DEFAULT_MAX_SIZE,
): AsyncIterable<ArchiveEntry> {
  return parseStream((input) => entries(input, maxEntrySize), chunks);
}

function* entries(input: ByteReader, maxEntrySize: number): Generator<ArchiveEntry | undefined, void> {
  let overrides = new Map<string, string>();
  let complete = true;
  // Reading on past the zeros that end an archive finds any archive joined to it, and a compressed stream's checksum.
  while (yield* input.has(1)) {
    const header = yield* input.take(BLOCK);
    complete = header[CHECKSUM[0]] === 0 && ZEROS.compare(header, 0, BLOCK, 0, BLOCK) === 0;
    if (complete) continue;
    if (readNumber(header, CHECKSUM) !== checksum(header)) throw invalidHeader();
    const type = String.fromCharCode(header[TYPE[0]]!);
    if (EXTENSIONS.has(type)) {
      const content = yield* readContent(input, readNumber(header, SIZE), LARGEST_EXTENSION);
      if (type === PAX_HEADER) overrides = readPaxRecords(content);
      if (type === LONG_NAME) overrides.set('path', readText(content, [0, content.length]));
      continue;
    }
    if (type === SPARSE_FILE || overrides.has('GNU.sparse.size') || overrides.has('GNU.sparse.realsize')) {
      throw new Refusal('tar: sparse files are not supported');
    }
    const size = WITHOUT_CONTENT.has(type) ? 0 : Number(overrides.get('size') ?? readNumber(header, SIZE));
    yield { name: overrides.get('path') ?? readName(header), bytes: yield* readContent(input, size, maxEntrySize) };
    if (overrides.size > 0) overrides.clear();
  }
  if (!complete) throw truncated();
}

function* readContent(input: ByteReader, size: number, limit: number): Reading<Buffer> {
  if (!Number.isSafeInteger(size) || size < 0) throw invalidHeader();
  if (size > limit) throw entryTooLarge(limit);
  return (yield* input.take(size + padding(size))).subarray(0, size);
}

function readName(header: Buffer): string {
  const name = readText(header, NAME);
  const hasPrefix = header[PREFIX[0]] !== 0 && readText(header, MAGIC) === 'ustar';
  return hasPrefix ? `${readText(header, PREFIX)}/${name}` : name;
}

function readText(bytes: Buffer, [at, length]: Field): string {
  let end = at;
  while (end < at + length && bytes[end] !== 0) end++;
  return bytes.toString('utf8', at, end);
}

/** Octal or, where the top bit is set, binary. */
function readNumber(header: Buffer, [at, length]: Field): number {
  const isBinary = header[at] === 0x80;
  let value = 0;
  for (let index = isBinary ? at + 1 : at; index < at + length; index++) {
    const byte = header[index]!;
    if (isBinary) value = value * 256 + byte;
    else if (byte >= 0x30 && byte <= 0x37) value = value * 8 + byte - 0x30;
    else if (byte !== 0 && byte !== 0x20) throw invalidHeader();
  }
  return value;
}

/** Each record is `LENGTH KEY=VALUE\n`. */
function readPaxRecords(content: Buffer): Map<string, string> {
  const records = new Map<string, string>();
  for (let at = 0, length; at < content.length; at += length) {
    length = Number(content.toString('latin1', at, content.indexOf(' ', at)));
    const record = /^\d+ ([^=]+)=(.*)\n$/s.exec(content.toString('utf8', at, at + length));
    if (record === null) throw invalidHeader();
    records.set(record[1]!, record[2]!);
  }
  return records;
}

/** The sum of a header's bytes, with its checksum counted as spaces. */
function checksum(header: Buffer): number {
  const [at, length] = CHECKSUM;
  const words = new DataView(header.buffer, header.byteOffset, BLOCK);
  // Two sums of 16 bits, side by side. Each takes 256 bytes, so neither can overflow.
  let pair = 0;
  for (let index = 0; index < BLOCK; index += 4) {
    const word = words.getInt32(index, true);
    pair = (pair + (word & 0xff00ff) + ((word >> 8) & 0xff00ff)) | 0;
  }
  let sum = (pair & 0xffff) + (pair >>> 16);
  for (let index = at; index < at + length; index++) sum += 0x20 - header[index]!;
  return sum;
}

function padding(size: number): number {
  return (BLOCK - (size % BLOCK)) % BLOCK;
}

function invalidHeader(): Refusal {
  return new Refusal('tar: invalid header');
}

export function writeTar(files: readonly ArchiveEntry[], modified: Date): Buffer {
  const template = Buffer.alloc(BLOCK);
  writeNumber(template, MODE, 0o666);
  writeNumber(template, OWNER, 0);
  writeNumber(template, GROUP, 0);
  writeNumber(template, MODIFIED, Math.floor(modified.getTime() / 1000));
  template.write('ustar\x0000', MAGIC[0]);

  const out = new ByteWriter(files.reduce((size, { bytes }) => size + 2 * BLOCK + bytes.length, ZEROS.length));
  function writeEntry(type: string, name: string, bytes: Uint8Array): void {
    out.bytes(template);
    const header = out.buffer.subarray(out.length - BLOCK, out.length);
    header.write(name, ...NAME);
    header[TYPE[0]] = type.charCodeAt(0);
    writeNumber(header, SIZE, bytes.length);
    writeNumber(header, CHECKSUM, checksum(header));
    out.bytes(bytes);
    out.bytes(ZEROS.subarray(0, padding(bytes.length)));
  }
  for (const { name, bytes } of files) {
    if (name.includes('\0')) throw new Refusal('tar: a path cannot hold a NUL character');
    if (name.length > NAME[1] || /[^ -~]/.test(name)) writeEntry(PAX_HEADER, 'PaxHeader', paxRecord('path', name));
    writeEntry(FILE, name, bytes);
  }
  out.bytes(ZEROS);
  return out.view();
}

function writeNumber(header: Buffer, [at, length]: Field, value: number): void {
  for (let index = at + length - 2, rest = value; index >= at; index--, rest = Math.floor(rest / 8))
    header[index] = 0x30 + (rest % 8);
}

/** A record's length counts its own digits. */
function paxRecord(key: string, value: string): Buffer {
  const rest = ` ${key}=${value}\n`;
  const size = Buffer.byteLength(rest);
  return Buffer.from(`${size + String(size + String(size).length).length}${rest}`);
}
