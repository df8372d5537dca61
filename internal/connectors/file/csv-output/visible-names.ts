/** Gives finished files their names. That is a hard link, since a rename would replace what is there. */
import { link, lstat, readdir, rename, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errorCode } from '../../../core/base/errors.ts';
import { exists } from './disk.ts';

export const HIDDEN_PREFIX = '.tiffin-';
/** What FAT and some network shares answer when asked for a hard link. */
const NO_HARD_LINKS = new Set(['EPERM', 'ENOTSUP', 'ENOSYS']);
const REMEMBERED_PATHS = 10_000;

export class VisibleNames {
  /** The last number that each path was given, so that numbers go on rising when earlier files are taken away. */
  private readonly numbers = new Map<string, number>();

  /** Names `whole` as `path` with the number `least`, where 0 is none, or else with a higher one. */
  async give(whole: string, path: string, least: number): Promise<string> {
    let number = least;
    while (!(await linkIfFree(whole, numbered(path, number))))
      number = await freeNumberAfter(path, Math.max(number, this.numbers.get(path) ?? 0));
    if (this.numbers.size >= REMEMBERED_PATHS) this.numbers.clear();
    if (number > 0) this.numbers.set(path, number);
    return numbered(path, number);
  }
}

/** A second link alone proves nothing, since backups make them too. */
export async function hasVisibleName(path: string): Promise<boolean> {
  const own = (await exists(path)) ? await stat(path, { bigint: true }) : undefined;
  if (own === undefined || own.nlink < 2) return false;
  for (const name of await readdir(dirname(path))) {
    const other = await lstat(join(dirname(path), name), { bigint: true }).catch(() => undefined);
    if (other?.ino === own.ino && !name.startsWith(HIDDEN_PREFIX)) return true;
  }
  return false;
}

function numbered(path: string, number: number): string {
  return number === 0 ? path : path.replace(/(?<=[^/])(?:\.[^./]+)?(?:\.gz)?$/, `_${number}$&`);
}

/** One that follows a taken one. Its steps double and then halve, so a million earlier files cost forty looks. */
async function freeNumberAfter(path: string, after: number): Promise<number> {
  let [taken, step] = [after, 1];
  for (; await exists(numbered(path, taken + step)); step *= 2) taken += step;
  while ((step /= 2) >= 1) if (await exists(numbered(path, taken + step))) taken += step;
  return taken + 1;
}

async function linkIfFree(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
  } catch (error) {
    const code = errorCode(error) ?? '';
    if (code !== 'EEXIST' && !NO_HARD_LINKS.has(code)) throw error;
    if (code === 'EEXIST' || (await exists(to))) return false;
    await rename(from, to);
  }
  return true;
}
