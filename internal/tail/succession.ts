/** Decides, by content, what it means when a name leads to another inode, or an inode holds other bytes. */
import { open } from 'node:fs/promises';
import { basename, dirname, extname } from 'node:path';
import type { Logger } from '../component/context.ts';
import { matches } from './fingerprint.ts';
import type { Format } from './settings.ts';
import { deviceOf, sightFolder, sightOpen, type Sighting } from './sighting.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

/** A file that is shorter than what was read may be in the middle of being saved again. */
const SAVE_MS = 500;
/** An editor keeps the old file under another name for a moment. */
const BACKUP_MS = 1000;
/** A copy appears shortly before its original is truncated. Longer than `SAVE_MS`, so that the original goes first. */
const COPY_MS = 1500;
const RECHECK_MS = 20;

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
    const { trails } = this;
    if (trail.position.replaces === null)
      return !(await this.mayBeCopy(trail)) || this.putOff(trail, trail.foundAt + COPY_MS);
    const old = this.predecessorOf(trail);
    if (old === undefined) {
      trails.update(trail, { replaces: null });
      return true;
    }
    if (!old.gone && !old.caughtUp) return this.putOff(trail, performance.now() + RECHECK_MS, true);

    const { crc, offset, inode, layout, former_layout: formerLayout } = old.position;
    const livesOn = await this.livesOn(old, trail);
    const same = inode !== null && offset > 0 && (await matches(crc, trail.file!, offset));
    if (!livesOn && (same || this.format.keyed)) {
      await this.merge(trail, old);
      return false;
    }
    const growing = !livesOn && inode !== null && trail.seen!.size < offset;
    if (same && !this.putOff(trail, trail.foundAt + BACKUP_MS)) return false;
    if (growing && !this.putOff(trail, Math.min(trail.changedAt + SAVE_MS, trail.foundAt + 10 * SAVE_MS))) return false;

    if (this.format.keyed) for (const name of old.sent.names()) trail.sent.meet(name);
    const current = old.position.settings === this.format.settings;
    trails.update(trail, { replaces: null, former_layout: current ? (layout ?? formerLayout) : null });
    trails.rotations.add(1);
    if (!livesOn && !growing && inode !== null && offset > 0) this.warnOverwritten(trail);
    return true;
  }

  /** The trail's file no longer starts with what was read of it. */
  async rewritten(trail: Trail): Promise<void> {
    const { trails } = this;
    const { position, listed } = trail;
    const sighting = trail.seen!;
    const shorter = sighting.size < position.offset;
    trail.shrankAt ??= performance.now();
    if (shorter && !this.putOff(trail, Math.min(trail.changedAt + SAVE_MS, trail.shrankAt + 2 * SAVE_MS))) return;

    trail.seen = trail.shrankAt = undefined;
    const copy = listed ? await this.findCopy(trail) : undefined;
    await trails.close(trail);
    trails.update(trail, { inode: copy?.inode ?? null, born: copy?.born ?? 0, moved: copy !== undefined });
    trail.listed = false;
    if (copy === undefined || !(await trails.open(trail, copy.path).catch(() => false))) {
      await trails.abandon(trail, shorter ? 'was truncated' : 'was overwritten');
      if (!shorter) this.warnOverwritten(trail);
    }
    if (listed) trails.add({ ...sighting, path: position.path }, trail);
  }

  /** Returns true if the time has come, and otherwise sees to it that the trail is looked at again. */
  private putOff(trail: Trail, until: number, evenIfHurried = false): boolean {
    const now = performance.now();
    if (!evenIfHurried && (!this.patient || now >= until)) return true;
    trail.dueAt = Math.min(until, now + 5 * RECHECK_MS);
    return false;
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
    if (old.file === undefined) return old.position.moved;
    return (await sightOpen(old.position.path, old.file).catch(() => undefined))?.linked ?? false;
  }

  /** The new inode is the old file, saved anew. */
  private async merge(heir: Trail, old: Trail): Promise<void> {
    const { trails } = this;
    const { path, former_path, inode, born, replaced, moved } = heir.position;
    await trails.close(old);
    trails.update(old, { path, former_path, inode, born, replaced, moved, gone_since: null });
    for (const trail of trails.byId.values()) {
      if (trail.position.replaces === heir.id) trails.update(trail, { replaces: old.id });
    }
    trails.handOver(heir, old);
    Object.assign(old, { listed: heir.listed, dueAt: 0, caughtUp: false, racy: true, paddedSize: undefined });
    await trails.remove(heir);
  }

  private async mayBeCopy(trail: Trail): Promise<boolean> {
    if (!this.patient || this.format.keyed || performance.now() >= trail.foundAt + COPY_MS) return false;
    const { path } = trail.position;
    for (const { position, listed } of this.trails.byId.values()) {
      if (!listed || position.offset === 0 || !path.startsWith(stemOf(position.path))) continue;
      if (dirname(path) !== dirname(position.path) || !namesCopy(basename(path), position.path)) continue;
      if (trail.seen!.size < position.offset || (await matches(position.crc, trail.file!, position.offset)))
        return true;
    }
    return false;
  }

  /** The rows that were not read before a file was truncated may be in a copy beside it, as logrotate leaves one. */
  private async findCopy({ position }: Trail): Promise<Sighting | undefined> {
    const { path, crc, offset } = position;
    const candidates = await sightFolder(dirname(path), (name) => namesCopy(name, path));
    for (const candidate of candidates.sort((left, right) => right.modified - left.modified)) {
      const owner = [...this.trails.byId.values()].find((trail) => trail.position.inode === candidate.inode);
      if (candidate.size < offset || (owner !== undefined && owner.position.offset > 0)) continue;
      const file = await open(candidate.path).catch(() => undefined);
      if (file === undefined || !(await matches(crc, file, offset).finally(() => file.close()))) continue;
      if (owner !== undefined) await this.trails.remove(owner);
      return candidate;
    }
    return undefined;
  }

  private warnOverwritten({ position }: Trail): void {
    this.log.limited.warn(
      `${position.path} was overwritten, so it is read again from its start${this.format.overwriteAdvice}`,
    );
  }
}

function stemOf(path: string): string {
  return path.slice(0, path.length - extname(path).length);
}

/** Such as `data.csv.1` or `data-20240305.csv` for `data.csv`. */
function namesCopy(name: string, original: string): boolean {
  const stem = basename(stemOf(original));
  return name !== basename(original) && name.startsWith(stem) && /^[-_.~ ]/.test(name.slice(stem.length));
}
