/** Rows that were sent are remembered by a 53-bit hash. Hashes are stored, so neither function nor encoding may change. */
import { asBuffer } from '../../../core/base/bytes.ts';
import { NumberText, WholeFloat, type Value } from '../../../core/message/value.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import type { Cell } from '../driver.ts';

/** The low and the high half of the hash that is being made. */
const STATE = new Int32Array(2);
const FLOAT = new Float64Array(1);
const WORDS = new Int32Array(FLOAT.buffer);

/** NULLs count for nothing, so a row keeps its hash when its table gains a column. */
export function hashCells(cells: readonly Cell[], from: number, to: number, seed = 0): number {
  STATE[0] = 0x2545f491 ^ seed;
  STATE[1] = 0x6c078965 ^ seed;
  for (let at = from; at < to; at++) {
    const plain = plainForm(cells[at]!);
    if (plain === null) continue;
    mix(at - from);
    if (typeof plain === 'number') {
      FLOAT[0] = plain;
      mix(WORDS[0]!);
      mix(WORDS[1]!);
    } else {
      const { length } = plain;
      mix(~length);
      for (let index = 0; index < length; index++) mix(plain.charCodeAt(index));
    }
  }
  mix(0);
  mix(0);
  return (STATE[1] >>> 11) * 2 ** 32 + (STATE[0] >>> 0);
}

function mix(word: number): void {
  const low = Math.imul(STATE[0]! ^ word, 0x9e3779b1);
  const high = (Math.imul(STATE[1]! ^ word, 0x85ebca77) + (STATE[0] = low ^ (low >>> 15))) | 0;
  STATE[1] = high ^ (high >>> 13);
}

function plainForm(cell: Cell): string | number | null {
  if (typeof cell === 'string' || typeof cell === 'number' || cell === null) return cell;
  if (typeof cell !== 'object') return String(cell);
  if (cell instanceof WholeFloat) return cell.value;
  if (cell instanceof NumberText) return cell.text;
  // The same instant, whatever the session's zone.
  return cell instanceof Timestamp ? `${cell.seconds}.${cell.nanos}` : asBuffer(cell).toString('latin1');
}

export function joinHashes(parts: readonly ArrayLike<number>[]): Float64Array {
  const joined = new Float64Array(parts.reduce((sum, part) => sum + part.length, 0));
  let filled = 0;
  for (const part of parts) joined.set(part, (filled += part.length) - part.length);
  return joined;
}

export function packHashes(hashes: ArrayLike<number>): Uint8Array {
  return new Uint8Array(Float64Array.from(hashes).buffer);
}

export function unpackHashes(packed: Value): Float64Array {
  return new Float64Array(Uint8Array.from(packed as Uint8Array).buffer);
}

/** Hashes with their counts, since equal rows are real. Each can be taken once. */
export class HashBag {
  private readonly sorted: Float64Array;
  /** At the first of each run of equal hashes, how many of them have been taken. */
  private readonly takenAt: Uint32Array;
  left: number;

  constructor(parts: readonly ArrayLike<number>[]) {
    this.sorted = joinHashes(parts).sort();
    this.left = this.sorted.length;
    this.takenAt = new Uint32Array(this.left);
  }

  take(hash: number): boolean {
    if (this.left === 0) return false;
    const { sorted } = this;
    let first = 0;
    for (let end = sorted.length; first < end;) {
      const middle = (first + end) >>> 1;
      if (sorted[middle]! < hash) first = middle + 1;
      else end = middle;
    }
    if (first === sorted.length || sorted[first + this.takenAt[first]!] !== hash) return false;
    this.takenAt[first]!++;
    this.left--;
    return true;
  }

  taken(): number[] {
    const hashes: number[] = [];
    this.takenAt.forEach((count, first) => {
      for (let done = 0; done < count; done++) hashes.push(this.sorted[first]!);
    });
    return hashes;
  }
}
