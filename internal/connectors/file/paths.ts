/** File patterns as Bento has them: `*`, `?`, `[a-z]` and `**`. Every other character stands for itself. */
import { stat } from 'node:fs/promises';
import { join } from 'node:path';

const MAGIC = /[*?[]/;

export function isPattern(path: string): boolean {
  return MAGIC.test(path);
}

/** A pattern's leading folders that have no wildcard, and the rest. */
export function splitPattern(pattern: string): { folder: string; rest: string } {
  const wildcard = pattern.search(MAGIC);
  const cut = pattern.lastIndexOf('/', wildcard < 0 ? Infinity : wildcard) + 1;
  return { folder: pattern.slice(0, cut) || '.', rest: pattern.slice(cut) };
}

const natural = (path: string): string => path.replace(/\d+/g, (digits) => digits.padStart(20, '0'));

/** Orders `2.csv` before `10.csv`. */
export function comparePaths(left: string, right: string): number {
  return natural(left) < natural(right) ? -1 : 1;
}

/** The files that a pattern matches, unsorted. A plain path gives itself, as written, whether or not it exists. */
export async function expand(pattern: string): Promise<string[]> {
  if (!isPattern(pattern)) return [pattern];
  const { glob } = await import('tinyglobby');
  const { folder, rest } = splitPattern(pattern);
  const escaped = rest.replace(/[(){}|+@]|(?<!\[)!/g, '\\$&');
  const names = await glob(escaped, { cwd: folder, dot: true, expandDirectories: false });
  if (names.length > 0) {
    const prefix = join(folder, '_').slice(0, -1);
    return names.map((name) => prefix + name);
  }
  // A name such as `data [1].csv` is no pattern.
  return (await stat(pattern).catch(() => undefined))?.isFile() ? [pattern] : [];
}
