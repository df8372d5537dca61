/** A row of a database has no place of its own, so its `row_id` is made of its values, and of how many equal rows came first. */
import { hash } from 'node:crypto';
import type { Cell } from './driver.ts';
import { hashCells } from './polling/hashes.ts';

const SECOND_SEED = 0x5bd1e995;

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

  constructor(private readonly prefix: string) {}

  /** Call it for every row of the result, sent or not. It says how many equal ones came before. */
  count(rowHash: number): number {
    if (this.add(rowHash || 1)) return 0;
    const earlier = this.repeats.get(rowHash) ?? 1;
    this.repeats.set(rowHash, earlier + 1);
    return earlier;
  }

  idOf(cells: readonly Cell[], from: number, to: number, rowHash: number, earlier: number): string {
    const id = `${this.prefix}-${hex(rowHash)}${hex(hashCells(cells, from, to, SECOND_SEED))}`;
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

const BYTES = Buffer.alloc(8);

function hex(rowHash: number): string {
  BYTES.writeUInt32BE(Math.floor(rowHash / 2 ** 32), 0);
  BYTES.writeUInt32BE(rowHash % 2 ** 32, 4);
  return BYTES.toString('hex', 1);
}
