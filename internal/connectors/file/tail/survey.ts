/** One poll: matches the files that exist against those that are known, by inode. Content is checked when they are read. */
import { stat } from 'node:fs/promises';
import { dirname, normalize } from 'node:path';
import { describeError } from '../../../core/base/errors.ts';
import type { Health } from '../../../core/component/health.ts';
import { kindOf } from '../../../runtime/health/error-kinds.ts';
import { comparePaths, expand } from '../paths.ts';
import { Absences } from './absences.ts';
import { moveToAny, namesCopy } from './copies.ts';
import type { FollowSettings } from './settings.ts';
import { sightAll, sightFolder, sightOpen, type Sighting } from './sighting.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

interface Folder {
  readonly byInode: ReadonlyMap<string, Sighting>;
  readonly archives: readonly Sighting[];
}

export class Survey {
  private surveyed = false;
  private readonly absences: Absences | undefined;
  /** The paths that the last poll could not look at. */
  private unsighted = new Set<string>();
  private readonly renamed: Trail[] = [];

  constructor(
    private readonly trails: Trails,
    private readonly settings: FollowSettings,
    private readonly health: Health,
  ) {
    this.absences = settings.follow ? new Absences(health, settings.rotation_grace) : undefined;
  }

  async run(): Promise<void> {
    const { trails } = this;
    const owners = new Map<string | null, Trail>();
    for (const trail of trails.byId.values()) owners.set(trail.position.inode, trail);
    const listed = new Map<Trail, Sighting>();
    const newcomers = new Map<string, Sighting>();
    for (const sighting of await this.list()) {
      const owner = owners.get(sighting.inode);
      // A file with two names, as through a link, is read once.
      if (owner === undefined || isReused(owner, sighting)) newcomers.set(sighting.inode, sighting);
      else if (!listed.has(owner) || sighting.path === owner.position.path) listed.set(owner, sighting);
    }

    const folders = new Map<string, Folder>();
    const taken = new Set([...newcomers.values()].map(({ path }) => path));
    for (const trail of trails.byId.values()) {
      const sighting = listed.get(trail);
      if (sighting !== undefined) this.keep(trail, sighting);
      else if (!trail.gone || !this.surveyed) await this.pursue(trail, folders, newcomers, taken);
    }
    for (const trail of this.renamed.splice(0)) this.noteRenamedOver(trail);
    if (newcomers.size > 0) await this.admit([...newcomers.values()]);
    if (listed.size < trails.byId.size) await this.prune();
    this.surveyed = true;
  }

  private async list(): Promise<Sighting[]> {
    const sightings: Sighting[] = [];
    const matched = new Map<string, boolean>();
    const unsighted = new Set<string>();
    for (const pattern of this.settings.paths) {
      const matches = await expand(pattern);
      if (matches[0] === pattern) await stat(pattern).catch(() => {});
      const found = await sightAll(matches, (path, error) => {
        const detail = `${path} cannot be followed: ${describeError(error)}`;
        this.health.raise(`sight ${path}`, { health: 'degraded', ...kindOf(error), subject: path, detail });
        unsighted.add(path);
      });
      matched.set(pattern, found.length > 0 || unsighted.has(pattern));
      for (const sighting of found) sightings.push(sighting);
    }
    for (const path of this.unsighted) if (!unsighted.has(path)) this.health.clear(`sight ${path}`);
    this.unsighted = unsighted;
    await this.absences?.note(matched);
    return sightings;
  }

  private keep(trail: Trail, sighting: Sighting): void {
    const { position } = trail;
    if (sighting.path !== position.path) {
      const back = sighting.path === position.former_path;
      this.renamed.push(trail);
      this.trails.update(trail, { path: sighting.path, former_path: back ? null : position.path, fate: null });
    } else if (trail.gone || (!trail.listed && this.surveyed)) {
      this.trails.update(trail, { fate: null });
    }
    if (trail.gone) this.trails.update(trail, { gone_since: null });
    if (position.replaced && position.former_path === null) this.trails.update(trail, { replaced: false });
    if (!trail.listed) trail.dueAt = 0;
    trail.listed = true;
    trail.see(sighting);
  }

  /** A file that is saved whole may have been matched under its temporary name. */
  private noteRenamedOver(trail: Trail): void {
    const { path, offset } = trail.position;
    if (offset > 0) return;
    const lost = [...this.trails.byId.values()].find(
      ({ listed, position }) => !listed && !position.replaced && position.path === path,
    );
    if (lost !== undefined && lost.position.replaces !== trail.id) this.trails.succeed(trail, lost);
  }

  /** Follows a file that the patterns no longer match: through its descriptor, or else by its inode or its archive in its folder. */
  private async pursue(
    trail: Trail,
    folders: Map<string, Folder>,
    newcomers: Map<string, Sighting>,
    taken: ReadonlySet<string>,
  ): Promise<void> {
    const { trails } = this;
    const { path, inode, offset } = trail.position;
    if (inode === null) return trail.gone ? undefined : trails.abandon(trail);
    if (trail.listed) {
      trail.listed = false;
      trail.changedAt = performance.now();
      trail.dueAt = 0;
    }
    const folder = trail.file === undefined ? await listFolder(dirname(path), folders) : undefined;
    if (folder && !newcomers.has(inode)) {
      const found = folder.byInode.get(inode);
      // Still under its own name, it is the patterns that have changed.
      if (found?.path === normalize(path)) return trail.gone ? undefined : trails.markGone(trail);
      const wanted = found !== undefined && !isReused(trail, found) && (!trail.gone || found.size > offset);
      if (wanted && (await trails.open(trail, found.path).catch(() => false)))
        trails.update(trail, { gone_since: null });
    }
    if (folder && trail.file === undefined && !trail.gone) {
      const archives = folder.archives.filter((file) => namesCopy(file.path, trail));
      if (await moveToAny(trail, trails, archives)) newcomers.delete(trail.position.inode!);
    }
    const sighting = trail.file && (await sightOpen(path, trail.file).catch(() => undefined));
    if (sighting !== undefined) trail.see(sighting);
    else if (!trail.gone) {
      // If another file has its name, what was unread may turn out to be in that one.
      if (!taken.has(path)) trails.writeOff(trail, 'vanished');
      await trails.abandon(trail);
    }
  }

  private async admit(newcomers: Sighting[]): Promise<void> {
    const { trails } = this;
    const lastAt = new Map<string | null, Trail>();
    const current = [...trails.byId.values()].filter((trail) => !trail.position.replaced);
    current.sort((left, right) => Number(right.gone) - Number(left.gone));
    for (const trail of current) lastAt.set(trail.position.former_path, trail);
    for (const trail of current) lastAt.set(trail.position.path, trail);
    newcomers.sort((left, right) => left.modified - right.modified || comparePaths(left.path, right.path));
    for (const sighting of newcomers) {
      const predecessor = lastAt.get(sighting.path);
      const trail = trails.add(sighting, predecessor?.position.replaced ? undefined : predecessor);
      // Opened now, it is not lost if it is rotated before its turn. Its turn reports a failure.
      await trails.open(trail).catch(() => {});
    }
  }

  private async prune(): Promise<void> {
    const all = [...this.trails.byId.values()];
    const awaited = new Set(all.map((trail) => trail.position.replaces));
    // An archive that has not been looked into may hold a file that is gone.
    const isArchiving = all.some(
      ({ listed, blocked, position }) => listed && !blocked && position.offset === 0 && position.path.endsWith('.gz'),
    );
    for (const trail of all) {
      const { replaced, fate } = trail.position;
      if (!trail.gone) continue;
      const spent = replaced && fate !== 'moved' && !awaited.has(trail.id) && !isArchiving;
      if (spent || performance.now() - trail.goneAt >= this.settings.forget_after) await this.trails.remove(trail);
    }
  }
}

/** An inode is free for another file once nobody has it open.  */
function isReused({ file, position }: Trail, sighting: Sighting): boolean {
  return file === undefined && sighting.born !== position.born;
}

/** `known` holds those that this poll has listed. */
async function listFolder(path: string, known: Map<string, Folder>): Promise<Folder> {
  if (!known.has(path)) {
    const files = await sightFolder(path);
    const archives = files.filter((file) => file.path.endsWith('.gz'));
    known.set(path, { byInode: new Map(files.map((file) => [file.inode, file])), archives });
  }
  return known.get(path)!;
}
