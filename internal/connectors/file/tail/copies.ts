/** A rotation may copy or compress a file, and then empty or delete it. The copy is read on from the same offset. */
import { open } from 'node:fs/promises';
import { isGzip, plainContent, Unpacked } from './content.ts';
import { matches, measure } from './fingerprint.ts';
import type { FilePosition } from './position.ts';
import { sightFolder, type Sighting } from './sighting.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

/** The stems that `path` could be a copy's name for, as `data.csv.1` and `data-20240305.csv` are for `data`. */
function stemsIn(path: string): string[] {
  return [...path.matchAll(/[-_.~ ](?=[^/]*$)/g)].map(({ index }) => path.slice(0, index));
}

export function namesCopy(path: string, { place }: Trail): boolean {
  return path.startsWith(place.stem) && path !== place.path && stemsIn(path).includes(place.stem);
}

/** The trails whose copy this one could be by its name. */
export function namesakesOf({ place }: Trail, trails: Trails): Trail[] {
  return stemsIn(place.path)
    .flatMap((stem) => trails.byStem.find(stem))
    .filter((other) => other.place.path !== place.path);
}

/** Those of them that have been read from, and are not known to be elsewhere. */
export function originalsOf(trail: Trail, trails: Trails): Trail[] {
  return namesakesOf(trail, trails).filter(({ position }) => position.offset > 0 && position.fate === null);
}

/** Moves a trail whose file is lost to a copy, whether or not the patterns match that. By default any in its folder. */
export async function moveToCopy(trail: Trail, trails: Trails, among?: readonly Sighting[]): Promise<boolean> {
  if (trail.position.offset === 0) return false;
  const candidates = among ?? (await sightFolder(trail.place.folder, (path) => namesCopy(path, trail)));
  for (const copy of candidates.toSorted((left, right) => right.modified - left.modified)) {
    const owner = trails.followed().find(({ position }) => position.inode === copy.inode);
    if (owner !== undefined && owner.position.offset > 0) continue;
    // One that is still being compressed fails here. The file that it is made from is there until that is done.
    const found = await examine(copy, trail.position).catch(() => undefined);
    if (found === undefined) continue;

    if (owner !== undefined) await trails.remove(owner);
    await trails.close(trail);
    trails.disown(copy.inode);
    trails.update(trail, { inode: copy.inode, born: copy.born, fate: 'moved', gone_since: null, ...found });
    Object.assign(trail, { listed: false, caughtUp: false, dueAt: 0 });
    trail.see(copy);
    if (await trails.open(trail, copy.path).catch(() => false)) return true;
  }
  return false;
}

/** Undefined unless the copy starts with what was read. */
async function examine(copy: Sighting, { crc, offset }: FilePosition): Promise<Pick<FilePosition, 'gzip'> | undefined> {
  const file = await open(copy.path);
  try {
    if (!(await isGzip(file))) return (await matches(crc, plainContent(file), offset)) ? { gzip: null } : undefined;
    if (!(await matches(crc, new Unpacked(file), offset))) return undefined;
    return { gzip: { path: copy.path, packed: copy.size, ...(await measure(new Unpacked(file))) } };
  } finally {
    await file.close();
  }
}
