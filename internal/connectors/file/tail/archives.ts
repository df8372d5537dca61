/** A gzip file is read as what it holds. Often that is a file which was followed, and none of which is sent twice. */
import { describeError } from '../../../core/base/errors.ts';
import type { Value } from '../../../core/message/value.ts';
import { Unreadable } from '../../../formats/csv/records.ts';
import { isGzip, Unpacked } from './content.ts';
import { moveToAny, namesakesOf, opensAlike } from './copies.ts';
import { EDGE, matches, measure } from './fingerprint.ts';
import type { Archive } from './position.ts';
import type { FollowSettings } from './settings.ts';
import type { Sighting } from './sighting.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

/** A file that changed this recently is taken to be still being compressed. */
const SETTLE_MS = 250;

export class Archives {
  /** Why a file could not be unpacked, and how it looked then. */
  private readonly failures = new WeakMap<Trail, { readonly changedAt: number; readonly reason: string }>();

  constructor(
    private readonly trails: Trails,
    private readonly settings: FollowSettings,
    private readonly isKeyed: boolean,
  ) {}

  /** Notes what an open file holds, if it is a gzip file. False if its turn has been put off. */
  async unpack(trail: Trail, sighting: Sighting): Promise<boolean> {
    const { gzip, offset, modified } = trail.position;
    if (gzip ? gzip.packed === sighting.size && (offset === 0 || modified === sighting.modified) : offset > 0)
      return true;
    if (!(await isGzip(trail.file!))) {
      if (gzip) this.note(trail, sighting, null);
      return true;
    }
    const { follow, rotation_grace: grace } = this.settings;
    const { changedAt } = trail;
    if (follow && !gzip && performance.now() < changedAt + SETTLE_MS) return putOff(trail, changedAt + SETTLE_MS);
    if (this.failures.get(trail)?.changedAt !== changedAt) {
      try {
        await this.measure(trail, sighting);
        return true;
      } catch (error) {
        this.failures.set(trail, { changedAt, reason: describeError(error) });
      }
    }
    if (follow && performance.now() < changedAt + grace) return putOff(trail, changedAt + grace);
    throw new Unreadable(`it is a gzip file that is cut short or damaged: ${this.failures.get(trail)!.reason}`);
  }

  /** Whether a file that has not been read yet may be. If not, it has been put off, passed over or merged. */
  async mayBegin(trail: Trail): Promise<boolean> {
    const { gzip } = trail.position;
    if (gzip === null) return this.isNotArchived(trail);
    for (const original of namesakesOf(trail, this.trails)) {
      const { crc, offset } = original.position;
      if (original.position.gzip !== null) continue;
      const isThere =
        original.file !== undefined || (original.listed && (await this.trails.open(original).catch(() => false)));
      if (isThere && (await matches(gzip.crc, original.content, gzip.size))) {
        return offset >= gzip.size ? this.passOver(trail, gzip) : this.awaitTurnOf(original, trail);
      }
      if (offset === 0) continue;
      const isWhole = offset <= gzip.size && (await matches(crc, trail.content, offset));
      if (!isWhole && !opensAlike(original.position, await trail.content.read(0, EDGE))) continue;
      // It has been emptied, and will look for its copy.
      const isEmptied = isThere && original.blocked === undefined && !(await matches(crc, original.content, offset));
      if (isEmptied && !this.isKeyed) return this.awaitTurnOf(original, trail);
      if (!isThere && (await moveToAny(original, this.trails, [{ ...trail.seen!, size: gzip.packed }]))) return false;
    }
    return true;
  }

  /** For `start_position: end`. One that cannot be unpacked yet is left to its turn. */
  async skip(trail: Trail): Promise<boolean> {
    if (!(await isGzip(trail.file!))) return false;
    await this.measure(trail, trail.seen!).then(
      () => this.passOver(trail, trail.position.gzip!),
      () => {},
    );
    return true;
  }

  private async measure(trail: Trail, sighting: Sighting): Promise<void> {
    const found = await measure(new Unpacked(trail.file!));
    this.note(trail, sighting, {
      path: trail.position.gzip?.path ?? trail.place.path,
      packed: sighting.size,
      ...found,
    });
  }

  private note(trail: Trail, sighting: Sighting, gzip: Archive | null): void {
    this.trails.update(trail, { gzip });
    trail.attach(trail.file);
    trail.see(sighting);
  }

  /** A copy may be seen only after the file that was compressed from it has been read on. */
  private async isNotArchived(trail: Trail): Promise<boolean> {
    for (const { position } of this.trails.byArchive.find(`${trail.place.path}.gz`)) {
      const { size, crc } = position.gzip!;
      if (position.offset === 0 || size !== trail.seen!.size || !(await matches(crc, trail.content, size))) continue;
      if (trail.seen!.linked) return this.passOver(trail, { size, crc }, position.layout);
      await this.trails.remove(trail);
      return false;
    }
    return true;
  }

  /** `layout` is for what may be added to it later. */
  private passOver(trail: Trail, { size, crc }: Pick<Archive, 'size' | 'crc'>, layout: Value = null): false {
    Object.assign(trail.cursor, { offset: size, line: NaN });
    trail.reader = undefined;
    const { modified } = trail.seen!;
    this.trails.update(trail, { offset: size, line: null, crc, size, modified, layout, replaces: null });
    return putOff(trail, 0);
  }

  private awaitTurnOf(original: Trail, trail: Trail): false {
    const isComing = this.settings.follow || original.dueAt !== Infinity;
    return putOff(trail, isComing ? performance.now() + SETTLE_MS : Infinity);
  }
}

function putOff(trail: Trail, until: number): false {
  trail.dueAt = until;
  return false;
}
