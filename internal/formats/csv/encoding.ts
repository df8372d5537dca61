/** Turns whole lines into text, and keeps the way back from a place in the text to its byte. */
import { TextDecoder } from 'node:util';

const LF = 0x0a;
const CR = 0x0d;

const BYTE_ORDER_MARKS = new Map([
  ['utf-8', Buffer.from([0xef, 0xbb, 0xbf])],
  ['utf-16le', Buffer.from([0xff, 0xfe])],
  ['utf-16be', Buffer.from([0xfe, 0xff])],
]);

/** The names that Windows and Python give to code pages which `TextDecoder` knows by others. */
const CODE_PAGES = new Map([
  ['cp874', 'windows-874'],
  ['cp932', 'shift_jis'],
  ['cp936', 'gbk'],
  ['cp949', 'euc-kr'],
  ['cp950', 'big5'],
]);

/** The encoding that a file's first bytes declare, and how many they are. */
export function byteOrderMark(bytes: Buffer): { encoding: string; length: number } | undefined {
  for (const [encoding, mark] of BYTE_ORDER_MARKS) {
    if (mark.equals(bytes.subarray(0, mark.length))) return { encoding, length: mark.length };
  }
  return undefined;
}

export class Encoding {
  readonly name: string;
  /** The bytes of a line end. In every encoding that has 1, those bytes are part of no other character. */
  readonly unit: number;
  private readonly strict: TextDecoder;

  /** Throws for a label that `TextDecoder` does not know. */
  constructor(label: string) {
    this.strict = new TextDecoder(CODE_PAGES.get(label.toLowerCase()) ?? label, { fatal: true, ignoreBOM: true });
    this.name = this.strict.encoding;
    this.unit = this.name.startsWith('utf-16') ? 2 : 1;
  }

  /** Undefined if the bytes do not fit. */
  decode(bytes: Buffer): string | undefined {
    try {
      return this.strict.decode(bytes);
    } catch {
      return undefined;
    }
  }

  codeAt(bytes: Buffer, at: number): number | undefined {
    if (this.unit === 1) return bytes[at];
    if (at + 2 > bytes.length) return undefined;
    return this.name === 'utf-16le' ? bytes.readUInt16LE(at) : bytes.readUInt16BE(at);
  }

  /** How many of the bytes are whole lines. */
  wholeLines(bytes: Buffer): number {
    if (this.unit === 1) {
      const afterLf = bytes.lastIndexOf(LF) + 1;
      return afterLf + bytes.subarray(afterLf).lastIndexOf(CR) + 1;
    }
    let end = bytes.length - (bytes.length % 2);
    while (end > 0 && !isLineEnd(this.codeAt(bytes, end - 2))) end -= 2;
    return end;
  }

  /** Where each line starts, and then the length. */
  lineStarts(bytes: Buffer): number[] {
    const starts = [0];
    const { unit } = this;
    const { length } = bytes;
    const lowByte = this.name === 'utf-16be' ? 1 : 0;
    for (let at = 0; at < length; at += unit) {
      if (bytes[at + lowByte]! > CR) continue;
      const code = this.codeAt(bytes, at);
      if (code === LF || (code === CR && this.codeAt(bytes, at + unit) !== LF)) starts.push(at + unit);
    }
    if (starts.at(-1) !== bytes.length) starts.push(bytes.length);
    return starts;
  }
}

function isLineEnd(code: number | undefined): boolean {
  return code === LF || code === CR;
}

export class DecodedLines {
  readonly text: string;
  /** The lines, from 0, whose bytes do not fit the encoding. Their text is fit only for finding where records end. */
  private readonly flawed = new Set<number>();
  /** Left out where each character of the text is one unit of bytes. */
  private readonly starts: number[] | undefined;
  private nulAt = -1;

  constructor(
    readonly bytes: Buffer,
    private readonly encoding: Encoding,
  ) {
    const text = encoding.decode(bytes);
    if (text === undefined || text.length * encoding.unit !== bytes.length) this.starts = encoding.lineStarts(bytes);
    this.text = text ?? this.decodeEachLine(this.starts!);
  }

  /** The byte at which a line starts, given both its number and its place in the text. */
  byteOf(line: number, index: number): number {
    return this.starts === undefined ? index * this.encoding.unit : this.starts[line]!;
  }

  /** Places must be asked about in order. */
  hasNul(start: number, end: number): boolean {
    if (this.nulAt < start) this.nulAt = this.text.indexOf('\0', start);
    if (this.nulAt < 0) this.nulAt = this.text.length;
    return this.nulAt < end;
  }

  hasFlaw(firstLine: number, count: number): boolean {
    if (this.flawed.size === 0) return false;
    for (let line = firstLine; line < firstLine + count; line++) if (this.flawed.has(line)) return true;
    return false;
  }

  private decodeEachLine(starts: readonly number[]): string {
    const lossy = new TextDecoder(this.encoding.name, { ignoreBOM: true });
    let text = '';
    for (let line = 0; line + 1 < starts.length; line++) {
      const bytes = this.bytes.subarray(starts[line], starts[line + 1]);
      const exact = this.encoding.decode(bytes);
      if (exact === undefined) this.flawed.add(line);
      text += exact ?? lossy.decode(bytes);
    }
    return text;
  }
}
