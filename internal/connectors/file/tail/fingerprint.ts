/** Checksums of what has been read of a file, by which a stored offset is checked before it is trusted. */
import type { FileHandle } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { KIB, MIB } from '../../../core/base/units.ts';

/** How much of each end is checked at every read. */
export const EDGE = 4 * KIB;
/** Up to this offset, a file that changed without growing is checked from end to end. */
const LARGEST_CHECKED_WHOLE = 16 * MIB;

export type Fingerprint = { readonly head: number; readonly tail: number; readonly whole: number | null };

export const NOTHING_READ: Fingerprint = { head: 0, tail: 0, whole: 0 };

export async function readAt(file: FileHandle, from: number, to: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafe(Math.max(0, to - from));
  let length = 0;
  while (length < bytes.length) {
    const { bytesRead } = await file.read(bytes, length, bytes.length - length, from + length);
    if (bytesRead === 0) break;
    length += bytesRead;
  }
  return bytes.subarray(0, length);
}

/** Where a read must start for the check to be made on the same bytes, with no moment between the two. */
export function edgeBefore(offset: number): number {
  return Math.max(0, offset - EDGE);
}

/** `window` is the file from `edgeBefore(offset)` on. */
export function tailMatches(crc: Fingerprint, window: Buffer, offset: number): boolean {
  const edge = Math.min(offset, EDGE);
  return window.length >= edge && crc32(window.subarray(0, edge)) === crc.tail;
}

/** The fingerprint once `used` more bytes of that window are read. */
export function extend(crc: Fingerprint, window: Buffer, offset: number, used: number): Fingerprint {
  if (used === 0) return crc;
  const start = Math.min(offset, EDGE);
  const end = start + used;
  const keepsWhole = crc.whole !== null && offset + used <= LARGEST_CHECKED_WHOLE;
  return {
    head: offset < EDGE ? crc32(window.subarray(0, Math.min(end, EDGE))) : crc.head,
    tail: crc32(window.subarray(edgeBefore(end), end)),
    whole: keepsWhole ? crc32(window.subarray(start, end), crc.whole!) : null,
  };
}

export async function fingerprintAt(file: FileHandle, offset: number): Promise<Fingerprint> {
  const head = crc32(await readAt(file, 0, Math.min(offset, EDGE)));
  return { head, tail: crc32(await readAt(file, edgeBefore(offset), offset)), whole: null };
}

export async function headMatches(crc: Fingerprint, file: FileHandle, offset: number): Promise<boolean> {
  return offset <= EDGE || beginsWith(crc, await readAt(file, 0, EDGE), offset);
}

/** `head` is the file up to `EDGE`. */
export function beginsWith(crc: Fingerprint, head: Buffer, offset: number): boolean {
  return crc32(head.subarray(0, offset)) === crc.head;
}

/** Whether a file starts with what was read, as far as the fingerprint can tell. */
export async function matches(crc: Fingerprint, file: FileHandle, offset: number): Promise<boolean> {
  if (!tailMatches(crc, await readAt(file, edgeBefore(offset), offset), offset)) return false;
  if (!(await headMatches(crc, file, offset))) return false;
  if (crc.whole === null || offset <= 2 * EDGE) return true;
  let whole = 0;
  for (let at = 0; at < offset; at += MIB) whole = crc32(await readAt(file, at, Math.min(at + MIB, offset)), whole);
  return whole === crc.whole;
}
