/**
 * Reads the rows of a file page by page, without SQLite, which gives up on a whole table when one page above its rows
 * is damaged. It follows https://www.sqlite.org/fileformat2.html, for a file with our page size.
 */
import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import { LARGEST_RECORD } from '../envelope.ts';
import { PAGE_BYTES } from './schema.ts';

export type Column = number | string | Buffer | null;

export interface FoundRow {
  /** Undefined for a row of a table that has no ids. */
  readonly id: number | undefined;
  readonly columns: readonly Column[];
}

const [INDEX_BRANCH, INDEX_LEAF, TABLE_LEAF] = [2, 10, 13];
const PAGES_FOR_EACH_MAP = Math.floor(PAGE_BYTES / 5) + 1;
const FREE_PAGE_ENTRY = Buffer.from([2, 0, 0, 0, 0]);
const LOG_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;
const LEAST_LOCAL = Math.floor(((PAGE_BYTES - 12) * 32) / 255) - 23;
const DEEPEST_TREE = 20;
const INTEGER_BYTES = [0, 1, 2, 3, 4, 6, 8];

export class Pages {
  private count: number;
  private readonly log: number | undefined;
  /** Where the log has a newer copy of a page. */
  private readonly logged = new Map<number, number>();

  constructor(
    private readonly file: number,
    logPath: string | undefined,
  ) {
    this.count = Math.ceil(fstatSync(file).size / PAGE_BYTES);
    if (logPath !== undefined && existsSync(logPath)) this.readLog((this.log = openSync(logPath, 'r')));
  }

  /** Every row that can be parsed, in the order of the pages. Whether it is intact is for its checksum to say. */
  *rows(): Generator<FoundRow> {
    for (let map = 2; map <= this.count; map += PAGES_FOR_EACH_MAP) {
      const entries = this.page(map);
      for (let number = map + 1; number < map + PAGES_FOR_EACH_MAP && number <= this.count; number++) {
        const entry = 5 * (number - map - 1);
        if (!entries.subarray(entry, entry + 5).equals(FREE_PAGE_ENTRY)) yield* this.rowsOf(this.page(number));
      }
    }
  }

  /** Whether every page of the index that starts at this one is still a page of an index. */
  isWholeIndex(number: number, depth: number = 0): boolean {
    const page = this.page(number);
    if (page[0] !== INDEX_BRANCH || depth > DEEPEST_TREE) return page[0] === INDEX_LEAF;
    const children = [8, ...cellStarts(page)].map((at) => (at + 4 <= PAGE_BYTES ? page.readUInt32BE(at) : 0));
    return children.every((child) => child > 0 && this.isWholeIndex(child, depth + 1));
  }

  close(): void {
    if (this.log !== undefined) closeSync(this.log);
  }

  /** What lies past the end of the file reads as zeros. */
  private page(number: number): Buffer {
    const inLog = this.logged.get(number);
    return read(inLog === undefined ? this.file : this.log!, inLog ?? (number - 1) * PAGE_BYTES, PAGE_BYTES);
  }

  /** Takes the frames up to the last commit whose checksums hold. */
  private readLog(log: number): void {
    const header = read(log, 0, LOG_HEADER_BYTES);
    const bigEndian = header[3] === 0x83;
    let sums = addChecksum([0, 0], header.subarray(0, 24), bigEndian);
    const uncommitted = new Map<number, number>();
    const { size } = fstatSync(log);
    for (let at = LOG_HEADER_BYTES; at < size; at += FRAME_HEADER_BYTES + PAGE_BYTES) {
      const frame = read(log, at, FRAME_HEADER_BYTES + PAGE_BYTES);
      sums = addChecksum(
        addChecksum(sums, frame.subarray(0, 8), bigEndian),
        frame.subarray(FRAME_HEADER_BYTES),
        bigEndian,
      );
      if (sums[0] !== frame.readUInt32BE(16) || sums[1] !== frame.readUInt32BE(20)) return;
      uncommitted.set(frame.readUInt32BE(0), at + FRAME_HEADER_BYTES);
      if (frame.readUInt32BE(4) === 0) continue;
      this.count = frame.readUInt32BE(4);
      for (const entry of uncommitted) this.logged.set(...entry);
      uncommitted.clear();
    }
  }

  private *rowsOf(page: Buffer): Generator<FoundRow> {
    const type = page[0]!;
    if (![INDEX_BRANCH, INDEX_LEAF, TABLE_LEAF].includes(type)) return;
    for (const start of cellStarts(page)) {
      let row: FoundRow;
      try {
        row = this.cell(page, type, start);
      } catch {
        // A damaged cell points outside its page.
        continue;
      }
      yield row;
    }
  }

  private cell(page: Buffer, type: number, start: number): FoundRow {
    const cursor = { at: type === INDEX_BRANCH ? start + 4 : start };
    const size = varint(page, cursor);
    const id = type === TABLE_LEAF ? varint(page, cursor) : undefined;
    if (size > Math.min(2 * LARGEST_RECORD, this.count * PAGE_BYTES)) throw new RangeError('too large');

    const mostLocal = type === TABLE_LEAF ? PAGE_BYTES - 35 : Math.floor(((PAGE_BYTES - 12) * 64) / 255) - 23;
    const surplus = LEAST_LOCAL + ((size - LEAST_LOCAL) % (PAGE_BYTES - 4));
    const local = size <= mostLocal ? size : surplus <= mostLocal ? surplus : LEAST_LOCAL;
    const parts = [page.subarray(cursor.at, cursor.at + local)];
    let next = local === size ? 0 : page.readUInt32BE(cursor.at + local);
    let found = local;
    for (; next > 0 && next <= this.count && found < size; found += PAGE_BYTES - 4) {
      const overflow = this.page(next);
      parts.push(overflow.subarray(4));
      next = overflow.readUInt32BE();
    }
    return { id, columns: columnsOf(Buffer.concat(parts, Math.min(size, found))) };
  }
}

function* cellStarts(page: Buffer): Generator<number> {
  const pointers = page[0] === INDEX_BRANCH ? 12 : 8;
  const end = Math.min(pointers + 2 * page.readUInt16BE(3), PAGE_BYTES);
  for (let pointer = pointers; pointer < end; pointer += 2) yield page.readUInt16BE(pointer);
}

function columnsOf(payload: Buffer): Column[] {
  const header = { at: 0 };
  const headerEnd = varint(payload, header);
  const columns: Column[] = [];
  for (let at = headerEnd; header.at < headerEnd;) {
    const type = varint(payload, header);
    const bytes = payload.subarray(at, (at += type >= 12 ? Math.floor((type - 12) / 2) : (INTEGER_BYTES[type] ?? 0)));
    if (type >= 12) columns.push(type % 2 === 0 ? bytes : bytes.toString());
    else if (type >= 8) columns.push(type - 8);
    // Our integers are never negative.
    else columns.push(type === 0 ? null : bytes.reduce((value, byte) => value * 256 + byte, 0));
  }
  return columns;
}

function varint(bytes: Buffer, cursor: { at: number }): number {
  for (let value = 0; value <= Number.MAX_SAFE_INTEGER / 128;) {
    const byte = bytes.readUInt8(cursor.at++);
    value = value * 128 + (byte & 0x7f);
    if (byte < 0x80) return value;
  }
  throw new RangeError('too large');
}

function addChecksum([first, second]: [number, number], bytes: Buffer, bigEndian: boolean): [number, number] {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let at = 0; at < bytes.length; at += 8) {
    first = (first + words.getUint32(at, !bigEndian) + second) >>> 0;
    second = (second + words.getUint32(at + 4, !bigEndian) + first) >>> 0;
  }
  return [first, second];
}

function read(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  try {
    readSync(descriptor, bytes, 0, length, position);
  } catch {
    // A bad sector costs its own page and no more.
  }
  return bytes;
}
