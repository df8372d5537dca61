/** A preallocated file ends in NULs, which later rows overwrite. Its content ends where they begin. */
import { KIB } from '../../../core/base/units.ts';
import type { Content } from './content.ts';

const NULS = Buffer.alloc(256 * KIB);

/** How many bytes come before the NULs at the end, in whole characters of `unit` bytes. */
export function unpaddedLength(bytes: Buffer, unit: number): number {
  let end = bytes.length;
  while (end >= KIB && bytes[end - 1] === 0 && NULS.compare(bytes, end - KIB, end, 0, KIB) === 0) end -= KIB;
  while (end > 0 && bytes[end - 1] === 0) end--;
  return Math.min(bytes.length, Math.ceil(end / unit) * unit);
}

/** The NULs that a file starts with once it was emptied under a writer that kept its own offset. */
export function leadingHole(bytes: Buffer, unit: number): number {
  let length = 0;
  while (bytes[length] === 0) length++;
  return length - (length % unit);
}

/** Where the content of a file of this size ends, or `from` if there is none after that. */
export async function contentEnd(content: Content, from: number, size: number): Promise<number> {
  for (let end = size, step = 4 * KIB; end > from; end -= step, step = NULS.length) {
    const start = Math.max(from, end - step);
    const length = unpaddedLength(await content.read(start, end), 1);
    if (length > 0) return start + length;
  }
  return from;
}
