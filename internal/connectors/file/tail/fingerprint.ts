/** Checksums of what has been read of a file, by which a stored offset is checked before it is trusted. */
import { crc32 } from 'node:zlib';
import { KIB, MIB } from '../../../core/base/units.ts';
import type { Content } from './content.ts';

/** How much of each end is checked at every read. */
export const EDGE = 4 * KIB;
/** Up to this offset, a file that changed without growing is checked from end to end. */
const LARGEST_CHECKED_WHOLE = 16 * MIB;
const MOST_BLIND_SPOTS = 16;

export type Fingerprint = {
  readonly head: number;
  readonly tail: number;
  readonly whole: number | null;
  /** Stretches that count as NULs whatever they hold, since the writer may still fill them in. */
  readonly blind?: readonly (readonly [from: number, to: number])[];
};

export const NOTHING_READ: Fingerprint = { head: 0, tail: 0, whole: 0 };

/** `bytes` are the file's from `start` on. */
function checksum({ blind = [] }: Fingerprint, bytes: Buffer, start: number, before = 0): number {
  const within = blind.filter(([from, to]) => from < start + bytes.length && to > start);
  const seen = within.length === 0 ? bytes : Buffer.from(bytes);
  for (const [from, to] of within) seen.fill(0, Math.max(0, from - start), Math.min(seen.length, to - start));
  return crc32(seen, before);
}

/** With a blind spot past `offset`, which the fingerprint has reached. Undefined if there is no room for it. */
export function blinded(crc: Fingerprint, offset: number, from: number, to: number): Fingerprint | undefined {
  const { blind = [] } = crc;
  if (blind.length < MOST_BLIND_SPOTS) return { ...crc, blind: [...blind, [from, to]] };
  const spare = blind.findIndex(([start, end]) => start >= EDGE && end <= edgeBefore(offset));
  return spare < 0 ? undefined : { ...crc, whole: null, blind: [...blind.toSpliced(spare, 1), [from, to]] };
}

/** Where a read must start for the check to be made on the same bytes, with no moment between the two. */
export function edgeBefore(offset: number): number {
  return Math.max(0, offset - EDGE);
}

/** `window` is the file from `edgeBefore(offset)` on. */
export function tailMatches(crc: Fingerprint, window: Buffer, offset: number): boolean {
  const edge = Math.min(offset, EDGE);
  return window.length >= edge && checksum(crc, window.subarray(0, edge), offset - edge) === crc.tail;
}

/** The fingerprint once `used` more bytes of that window are read. */
export function extend(crc: Fingerprint, window: Buffer, offset: number, used: number): Fingerprint {
  if (used === 0) return crc;
  const start = Math.min(offset, EDGE);
  const end = start + used;
  const keepsWhole = crc.whole !== null && offset + used <= LARGEST_CHECKED_WHOLE;
  return {
    ...crc,
    head: offset < EDGE ? checksum(crc, window.subarray(0, Math.min(end, EDGE)), 0) : crc.head,
    tail: checksum(crc, window.subarray(edgeBefore(end), end), edgeBefore(offset + used)),
    whole: keepsWhole ? checksum(crc, window.subarray(start, end), offset, crc.whole!) : null,
  };
}

export async function fingerprintAt(content: Content, offset: number): Promise<Fingerprint> {
  const head = crc32(await content.read(0, Math.min(offset, EDGE)));
  return { head, tail: crc32(await content.read(edgeBefore(offset), offset)), whole: null };
}

/** Reads all of the content. */
export async function measure(content: Content): Promise<{ size: number; crc: Fingerprint }> {
  for (let size = 0, crc = NOTHING_READ; ;) {
    const window = await content.read(edgeBefore(size), size + MIB);
    const used = window.length - Math.min(size, EDGE);
    if (used === 0) return { size, crc };
    crc = extend(crc, window, size, used);
    size += used;
  }
}

export async function headMatches(crc: Fingerprint, content: Content, offset: number): Promise<boolean> {
  return offset <= EDGE || beginsWith(crc, await content.read(0, EDGE), offset);
}

/** `head` is the file up to `EDGE`. */
export function beginsWith(crc: Fingerprint, head: Buffer, offset: number): boolean {
  return checksum(crc, head.subarray(0, offset), 0) === crc.head;
}

/** Whether a file starts with what was read, as far as the fingerprint can tell. */
export async function matches(crc: Fingerprint, content: Content, offset: number): Promise<boolean> {
  if (!(await headMatches(crc, content, offset))) return false;
  if (!tailMatches(crc, await content.read(edgeBefore(offset), offset), offset)) return false;
  if (crc.whole === null || offset <= 2 * EDGE) return true;
  let whole = 0;
  for (let at = 0; at < offset; at += MIB) {
    whole = checksum(crc, await content.read(at, Math.min(at + MIB, offset)), at, whole);
  }
  return whole === crc.whole;
}
