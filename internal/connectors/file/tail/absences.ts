/** A pattern that matches nothing looks just like a logger that has nothing to say, unless health names it. */
import { access, constants } from 'node:fs/promises';
import { resolve } from 'node:path';
import { errorCode } from '../../../core/base/errors.ts';
import { shellWord } from '../../../core/base/wording.ts';
import type { Health, Trouble } from '../../../core/component/health.ts';
import { isPattern, splitPattern } from '../paths.ts';

export class Absences {
  /** When each pattern last matched a file. */
  private readonly matchedAt = new Map<string, number>();

  /** `graceMs` is how long a name may be missing during a rotation. */
  constructor(
    private readonly health: Health,
    private readonly graceMs: number,
  ) {}

  /** Takes whether each pattern matches a file now. */
  async note(matches: ReadonlyMap<string, boolean>): Promise<void> {
    const now = performance.now();
    for (const [pattern, isMatched] of matches) if (isMatched) this.matchedAt.set(pattern, now);
    const isAbsent = (pattern: string): boolean =>
      !matches.get(pattern) && now - (this.matchedAt.get(pattern) ?? -Infinity) > this.graceMs;
    const areAllAbsent = [...matches.keys()].every(isAbsent);
    for (const pattern of matches.keys()) {
      const trouble = isAbsent(pattern) ? await troubleOf(pattern, areAllAbsent) : undefined;
      if (trouble) this.health.raise(pattern, trouble);
      else this.health.clear(pattern, `${pattern} is no longer missing`);
    }
  }
}

/** A wildcard for rotated copies may well match nothing, so it counts only if no other pattern has a file either. */
async function troubleOf(pattern: string, areAllAbsent: boolean): Promise<Trouble | undefined> {
  const folder = resolve(splitPattern(pattern).folder);
  const about = { health: 'degraded', subject: pattern } as const;
  const failure = await access(folder, constants.R_OK | constants.X_OK).then(() => undefined, errorCode);
  if (failure !== undefined) {
    const isDenied = failure === 'EACCES';
    return {
      ...about,
      kind: isDenied ? 'permission denied' : 'folder missing',
      advice: isDenied ? 'Let the user that runs Tiffin list the folder.' : 'Correct the path, or mount the folder.',
      command: `namei -l ${shellWord(folder)}`,
      detail: `waiting for the folder of ${pattern}, which ${isDenied ? 'cannot be listed' : 'does not exist'}`,
    };
  }
  if (isPattern(pattern) && !areAllAbsent) return undefined;
  return {
    ...about,
    kind: 'no file matches',
    advice: 'It is read as soon as it appears. If it should be there, correct the path.',
    command: `ls -l ${shellWord(folder)}`,
    detail: `waiting for a file that matches ${pattern}`,
  };
}
