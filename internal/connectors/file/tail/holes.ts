/**
 * A record with a run of NULs may be filled in long after it was given up on. It is left out of the fingerprint, so that
 * the file does not then seem overwritten, and it is read again once the NULs are gone.
 */
import type { Cursor } from '../../../formats/csv/records.ts';
import { blinded } from './fingerprint.ts';
import type { Hole } from './position.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

export class Holes {
  private readonly nuls: Buffer;

  constructor(
    private readonly trails: Trails,
    unit: number,
  ) {
    this.nuls = Buffer.alloc(2 * unit);
  }

  /** `record` is at the trail's cursor, and not yet in its fingerprint. */
  note(trail: Trail, record: Buffer, layout: Hole['layout']): void {
    const { position, cursor } = trail;
    const [from, to] = [cursor.offset, cursor.offset + record.length];
    const at = record.indexOf(this.nuls);
    const crc = at < 0 ? undefined : blinded(position.crc, position.offset, from, to);
    if (crc === undefined) return;
    const kept = position.holes.filter((hole) => crc.blind!.some(([start]) => start === hole.from));
    const line = Number.isNaN(cursor.line) ? null : cursor.line;
    this.trails.update(trail, { crc, holes: [...kept, { from, to, nuls: from + at, line, layout }] });
  }

  /** Gives each record that has been filled in to `read`, and forgets it. */
  async mend(trail: Trail, read: (bytes: Buffer, cursor: Cursor, hole: Hole) => void): Promise<void> {
    const { position, content } = trail;
    for (const hole of position.holes) {
      if (this.nuls.equals(await content.read(hole.nuls, hole.nuls + this.nuls.length))) continue;
      const bytes = await content.read(hole.from, hole.to);
      if (bytes.length < hole.to - hole.from || bytes.includes(this.nuls)) continue;
      this.trails.update(trail, { holes: position.holes.filter((other) => other !== hole) });
      read(bytes, { offset: hole.from, line: hole.line ?? NaN, after: 'line' }, hole);
    }
  }
}
