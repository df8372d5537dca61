/** A rotation may copy a file and then empty or delete it. The copy is the same file, and is read on from its offset. */
import { open } from 'node:fs/promises';

import { matches } from './fingerprint.ts';
import { sightFolder } from './sighting.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

/** The stems that `path` could be a copy's name for, as `data.csv.1` and `data-20240305.csv` are for `data`. */
function stemsIn(path: string): string[] {
  return [...path.matchAll(/[-_.~ ](?=[^/]*$)/g)].map(({ index }) => path.slice(0, index));
}

function namesCopy(path: string, { place }: Trail): boolean {
  return path.startsWith(place.stem) && path !== place.path && stemsIn(path).includes(place.stem);
}

/** The trails that have been read from, and whose copy this one could be by its name. */
export function originalsOf({ place }: Trail, trails: Trails): Trail[] {
  return stemsIn(place.path)
    .flatMap((stem) => trails.byStem.find(stem))
    .filter((other) => other.position.offset > 0 && other.position.fate === null && other.place.path !== place.path);
}

/** Moves a trail whose file is lost to a copy in the same folder, whether or not the patterns match that. */
export async function moveToCopy(trail: Trail, trails: Trails): Promise<boolean> {
  const { crc, offset } = trail.position;
  if (offset === 0) return false;
  const candidates = await sightFolder(trail.place.folder, (path) => namesCopy(path, trail));
  for (const copy of candidates.sort((left, right) => right.modified - left.modified)) {
    const owner = trails.followed().find(({ position }) => position.inode === copy.inode);
    if (copy.size < offset || (owner !== undefined && owner.position.offset > 0)) continue;
    const file = await open(copy.path).catch(() => undefined);
    if (file === undefined || !(await matches(crc, file, offset).finally(() => file.close()))) continue;

    if (owner !== undefined) await trails.remove(owner);
    await trails.close(trail);
    trails.disown(copy.inode);
    trails.update(trail, { inode: copy.inode, born: copy.born, fate: 'moved', gone_since: null });
    Object.assign(trail, { listed: false, caughtUp: false, dueAt: 0 });
    trail.see(copy);
    return trails.open(trail, copy.path);
  }
  return false;
}
