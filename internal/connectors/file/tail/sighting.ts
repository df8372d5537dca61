/** What the file system says of a file. */
import { fstatSync, statSync, type Stats } from 'node:fs';
import { readdir, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { Pacer } from '../../../core/base/clock.ts';

export interface Sighting {
  readonly path: string;
  readonly inode: string;
  readonly born: number;
  readonly size: number;
  readonly modified: number;
  /** False for an open file that has been deleted. */
  readonly linked: boolean;
}

function describe(path: string, stats: Stats, exactInode: () => bigint): Sighting {
  // Some shares number every file 0, and some use all 64 bits.
  const number = stats.ino === 0 ? path : Number.isSafeInteger(stats.ino) ? stats.ino : exactInode();
  const { dev, birthtimeMs: born, size, mtimeMs: modified, nlink } = stats;
  return { path, inode: `${dev}:${number}`, born, size, modified, linked: nlink > 0 };
}

export function deviceOf(inode: string | null): string | undefined {
  return inode?.split(':', 1)[0];
}

export async function sightOpen(path: string, file: FileHandle): Promise<Sighting> {
  return describe(path, await file.stat(), () => fstatSync(file.fd, { bigint: true }).ino);
}

/**
 * The regular files among `paths`. The calls are synchronous, at a fraction of the cost, so make an asynchronous one to
 * the same folder first: a share that has hung then holds up that call, and not the event loop.
 */
export async function sightAll(
  paths: Iterable<string>,
  onError?: (path: string, error: unknown) => void,
): Promise<Sighting[]> {
  const pacer = new Pacer();
  const sightings: Sighting[] = [];
  for (const path of paths) {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isFile()) sightings.push(describe(path, stats, () => statSync(path, { bigint: true }).ino));
    } catch (error) {
      onError?.(path, error);
    }
    const pause = pacer.pause();
    if (pause) await pause;
  }
  return sightings;
}

/** The files of a folder, whether or not the patterns match them. */
export async function sightFolder(folder: string, wanted: (path: string) => boolean = () => true): Promise<Sighting[]> {
  const names = await readdir(folder).catch(() => []);
  return sightAll(names.map((name) => join(folder, name)).filter(wanted));
}
