/** Decides, by content, what it means when a name leads to another inode, or an inode holds other bytes. */
import type { Logger } from '../../../core/component/context.ts';
import { moveToCopy, opensAlike, originalsOf } from './copies.ts';
import { beginsWith, EDGE, matches } from './fingerprint.ts';
import type { Format } from './settings.ts';
import { deviceOf, sightOpen } from './sighting.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

/** A file that is shorter than what was read may be in the middle of being saved again. */
const SAVE_MS = 500;
/** An editor keeps the old file under another name for a moment. */
const BACKUP_MS = 1000;
/** A copy appears shortly before its original is truncated. */
const COPY_MS = 1000;
/** A file that appears later than this after its namesake went is another file, however alike. */
const LONGEST_MOVE_MS = 10_000;
const RECHECK_MS = 50;

export class Succession {
  constructor(
    private readonly trails: Trails,
    private readonly format: Format,
    private readonly log: Logger,
    /** Whether there is time to see how a change turns out. */
    private readonly patient: boolean,
  ) {}

  /** Whether an open trail that has not been read yet may be. If not, it has been put off or merged into another. */
  async mayBegin(trail: Trail): Promise<boolean> {
    if (trail.position.replaces === null)
      return this.format.keyed || trail.position.gzip !== null || this.isNoCopy(trail);
    const { trails, format } = this;
    const old = this.predecessorOf(trail);
    if (old === undefined) {
      trails.update(trail, { replaces: null });
      return true;
    }
    if (!old.gone && !old.caughtUp && old.dueAt !== Infinity) return this.putOff(trail);

    const { crc, offset, fate, layout, former_layout: formerLayout, settings } = old.position;
    const same = fate !== 'overwritten' && offset > 0 && (await matches(crc, trail.content, offset));
    if (await this.livesOn(old, trail)) {
      if (same && this.isBefore(trail.foundAt + BACKUP_MS)) return this.putOff(trail);
    } else if (same || format.keyed) {
      return this.merge(trail, old);
    } else if (fate !== 'overwritten') {
      const shorter = trail.seen!.size < offset;
      if (shorter && this.isSaving(trail, trail.foundAt)) return this.putOff(trail);
      if (await moveToCopy(old, trails)) return this.putOff(trail);
      if (!shorter && offset > 0) this.warnOverwritten(trail);
      if (old.gone) trails.writeOff(old, 'was replaced');
      trails.update(old, { fate: 'overwritten' });
    }

    if (format.keyed) for (const name of old.sent.names()) trail.sent.meet(name);
    trails.update(trail, {
      replaces: null,
      former_layout: settings === format.settings ? (layout ?? formerLayout) : null,
    });
    // One that was made while the file was empty knows nothing of that layout.
    trail.reader = undefined;
    trails.rotations.add(1);
    // Each rotation gives its copy the name that the last one had.
    return originalsOf(trail, trails).every(({ retired }) => retired) || this.mayBegin(trail);
  }

  /** The trail's file no longer starts with what was read of it. */
  async rewritten(trail: Trail): Promise<void> {
    const { trails } = this;
    const { position, listed } = trail;
    const sighting = trail.seen!;
    const shorter = sighting.size < position.offset;
    if (shorter && this.isSaving(trail, (trail.shrankAt ??= performance.now()))) return void this.putOff(trail);

    trail.seen = trail.shrankAt = undefined;
    if (!(await moveToCopy(trail, trails))) {
      trails.writeOff(trail, shorter ? 'was truncated' : 'was overwritten');
      trails.update(trail, { inode: null, fate: 'overwritten' });
      await trails.abandon(trail);
      if (!shorter) this.warnOverwritten(trail);
    }
    if (listed) trails.add({ ...sighting, path: position.path }, trail, true);
  }

  private isBefore(time: number): boolean {
    return this.patient && performance.now() < time;
  }

  private isSaving(trail: Trail, since: number): boolean {
    return this.isBefore(Math.min(trail.changedAt + SAVE_MS, since + 4 * SAVE_MS));
  }

  private putOff(trail: Trail): false {
    trail.dueAt = performance.now() + RECHECK_MS;
    return false;
  }

  /** A new file that starts like a namesake waits to see whether that one is about to be emptied or deleted. */
  private async isNoCopy(trail: Trail): Promise<boolean> {
    if (trail.isOriginal) return true;
    // Files such as `data.1` to `data.900` are all namesakes, and one read rules them out.
    let head: Buffer | undefined;
    for (const original of originalsOf(trail, this.trails)) {
      const { crc, offset, path } = original.position;
      if (original.gone && performance.now() - original.goneAt > LONGEST_MOVE_MS) continue;
      head ??= await trail.content.read(0, EDGE);
      const same = beginsWith(crc, head, offset) && (await matches(crc, trail.content, offset));
      if (!same && trail.seen!.size >= offset) continue;
      // Copying a large file takes a while.
      const isGrowing = offset > EDGE && beginsWith(crc, head, offset) && trail.seen!.size <= original.position.size;
      if (this.isBefore((isGrowing ? trail.changedAt : trail.foundAt) + COPY_MS)) return this.putOff(trail);
      if (!same && !opensAlike(original.position, head)) continue;
      if (this.trails.followed().some((other) => other.position.path === path && other.isUndecided))
        return this.putOff(trail);
      if (!same) continue;
      if (!original.listed && !(await this.livesOn(original, trail))) return this.merge(trail, original);
      // It went since the last poll. The next tells whether this file has taken its name.
      if (this.patient && original.listed && (await isDeleted(original))) return this.putOff(trail);
    }
    return (trail.isOriginal = true);
  }

  /** Passes over files that came and went without content. */
  private predecessorOf(trail: Trail): Trail | undefined {
    let old = this.trails.byId.get(trail.position.replaces!);
    while (old?.position.replaces && (old.gone || old.seen?.size === 0))
      old = this.trails.byId.get(old.position.replaces);
    return old;
  }

  /** Whether the old file was moved aside, as in a rotation, and not replaced. */
  private async livesOn(old: Trail, heir: Trail): Promise<boolean> {
    if (deviceOf(old.position.inode) !== deviceOf(heir.position.inode)) return false;
    if (old.file === undefined) return old.listed || old.position.fate === 'moved';
    return !(await isDeleted(old));
  }

  /** The new inode is the old file: saved anew, or copied. */
  private async merge(heir: Trail, old: Trail): Promise<false> {
    const { trails } = this;
    const { path, former_path, inode, born, replaced, fate, gzip } = heir.position;
    await trails.close(old);
    trails.update(old, { inode, born, gzip, gone_since: null });
    if (heir.position.replaces === null) trails.update(old, { path, former_path: old.position.path });
    else trails.update(old, { path, former_path, replaced, fate });
    for (const trail of trails.byId.values()) {
      if (trail.position.replaces === heir.id) trails.update(trail, { replaces: old.id });
    }
    trails.handOver(heir, old);
    Object.assign(old, { listed: heir.listed, dueAt: 0, caughtUp: false, racy: true, paddedSize: undefined });
    await trails.remove(heir);
    return false;
  }

  private warnOverwritten({ position }: Trail): void {
    this.log.limited.warn(
      `${position.path} was overwritten, so it is read again from its start${this.format.overwriteAdvice}`,
    );
  }
}

async function isDeleted({ file, position }: Trail): Promise<boolean> {
  return file !== undefined && !(await sightOpen(position.path, file).catch(() => undefined))?.linked;
}
