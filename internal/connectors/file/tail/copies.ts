/** A rotation may copy or compress a file, and then empty or delete it. The copy is read on from the same offset. */
import { open, type FileHandle } from 'node:fs/promises';
import { contentOf, Unpacked } from './content.ts';
import { beginsWith, EDGE, fingerprintAt, matches, measure } from './fingerprint.ts';
import type { FilePosition } from './position.ts';
import { sightFolder, type Sighting } from './sighting.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

/** A copy that lacks the last rows was written no longer than this before them. */
const LONGEST_COPY_MS = 60_000;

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

/** `head` is a file's first bytes, up to `EDGE`. */
export function opensAlike({ opening, crc }: FilePosition, head: Buffer): boolean {
  return opening !== null && beginsWith({ ...crc, head: opening.crc }, head, opening.length);
}

/** Moves a trail whose file is lost to a copy in the same folder, whether or not the patterns match that. */
export async function moveToCopy(trail: Trail, trails: Trails): Promise<boolean> {
  const copies = (): Promise<Sighting[]> => sightFolder(trail.place.folder, (path) => namesCopy(path, trail));
  // A copy that is being compressed may be gone before it is opened. Its archive is whole by then.
  return (
    trail.position.offset > 0 &&
    ((await moveToAny(trail, trails, await copies())) || moveToAny(trail, trails, await copies()))
  );
}

export async function moveToAny(trail: Trail, trails: Trails, copies: readonly Sighting[]): Promise<boolean> {
  if (trail.position.offset === 0) return false;
  for (const copy of copies.toSorted((left, right) => right.modified - left.modified)) {
    const owner = trails.followed().find(({ position }) => position.inode === copy.inode);
    if (owner !== undefined && owner.position.offset > 0) continue;
    const file = await open(copy.path).catch(() => undefined);
    const found = file && (await examine(file, copy, trail.position).catch(() => undefined));
    if (file === undefined || found === undefined) {
      await file?.close();
      continue;
    }

    if (found.offset !== undefined) {
      trails.writeOff(trail, 'was truncated');
      trail.cursor.offset = found.offset;
    }
    if (owner !== undefined) await trails.remove(owner);
    await trails.close(trail);
    trails.disown(copy.inode);
    trails.update(trail, { inode: copy.inode, born: copy.born, fate: 'moved', gone_since: null, ...found });
    Object.assign(trail, { listed: false, caughtUp: false, dueAt: 0 });
    trails.keepOpen(trail, file);
    trail.see(copy);
    return true;
  }
  return false;
}

/** What changes in the position if it moves to this file. Undefined if that is no copy of what was read. */
async function examine(
  file: FileHandle,
  copy: Sighting,
  position: FilePosition,
): Promise<Partial<FilePosition> | undefined> {
  const { crc, offset, modified } = position;
  const content = await contentOf(file);
  const isWhole = await matches(crc, content, offset);
  const isRecent = copy.modified > modified - LONGEST_COPY_MS;
  if (!isWhole && !(isRecent && opensAlike(position, await content.read(0, EDGE)))) return undefined;
  const gzip = content instanceof Unpacked ? { path: copy.path, packed: copy.size, ...(await measure(content)) } : null;
  const found = gzip ? { gzip, modified: copy.modified } : { gzip };
  if (isWhole) return found;
  // The rows that were written between the copying and the truncation have been read, and are in no file now.
  const size = gzip?.size ?? copy.size;
  return size < offset
    ? { ...found, offset: size, crc: gzip?.crc ?? (await fingerprintAt(content, size)), holes: [] }
    : undefined;
}
