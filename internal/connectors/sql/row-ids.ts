/** A row of a database has no place of its own, so its `row_id` is made of its values, and of how many equal rows came first. */
import { hash } from 'node:crypto';
import type { Cell } from './driver.ts';
import { hashCells } from './polling/hashes.ts';

const SECOND_SEED = 0x5bd1e995;
const HASH_DIGITS = 14;
const HEX = Buffer.from('0123456789abcdef');

/** The start of the ids of one query of one store. */
export function idPrefix(storeId: string, source: string): string {
  return hash('sha256', `${storeId} ${source}`).slice(0, 12);
}

/** Serves one result. */
export class RowIds {
  /** Open addressing, with 0 for a free slot: 8 bytes each, where a `Set` takes five times that. */
  private seen = new Float64Array(64);
  private size = 0;
  private readonly repeats = new Map<number, number>();

  /** The prefix, and room for the digits of two hashes. */
  private readonly id: Buffer;

  constructor(prefix: string) {
    this.id = Buffer.from(`${prefix}-${'0'.repeat(2 * HASH_DIGITS)}`);
  }

  /** Call it for every row of the result, sent or not. It says how many equal ones came before. */
  count(rowHash: number): number {
    if (this.add(rowHash || 1)) return 0;
    const earlier = this.repeats.get(rowHash) ?? 1;
    this.repeats.set(rowHash, earlier + 1);
    return earlier;
  }

  idOf(cells: readonly Cell[], from: number, to: number, rowHash: number, earlier: number): string {
    putHex(this.id, this.id.length - HASH_DIGITS, rowHash);
    putHex(this.id, this.id.length, hashCells(cells, from, to, SECOND_SEED));
    const id = this.id.toString('latin1');
    return earlier === 0 ? id : `${id}-${earlier}`;
  }

  private add(value: number): boolean {
    const { seen } = this;
    let slot = (value % 2 ** 32) & (seen.length - 1);
    for (; seen[slot] !== 0; slot = (slot + 1) & (seen.length - 1)) if (seen[slot] === value) return false;
    seen[slot] = value;
    if (++this.size > seen.length * 0.75) {
      [this.seen, this.size] = [new Float64Array(2 * seen.length), 0];
      for (const old of seen) if (old !== 0) this.add(old);
    }
    return true;
  }
}

function putHex(into: Buffer, end: number, rowHash: number): void {
  const [high, low] = [(rowHash / 2 ** 32) | 0, rowHash | 0];
  for (let digit = 0; digit < HASH_DIGITS; digit++)
    into[end - 1 - digit] = HEX[((digit < 8 ? low : high) >>> (4 * (digit % 8))) & 15]!;
}
