/** Reads small files with synchronous calls. A share that hangs then holds up this thread, and not the event loop. */
import { readFileSync, statSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { KIB, MIB } from '../../core/base/units.ts';
import type { SmallFiles } from './open-file.ts';

const SMALL_FILE = 64 * KIB;

function readIfSmall(path: string): SmallFiles[number] {
  try {
    const stats = statSync(path);
    // The files of /proc claim to be empty, and some never end.
    if (!stats.isFile() || stats.size === 0 || stats.size > SMALL_FILE) return undefined;
    const { ino, size, mtimeMs } = stats;
    // A buffer from the pool would be copied with all of the pool.
    return { stats: { ino, size, mtimeMs }, bytes: new Uint8Array(readFileSync(path)) };
  } catch {
    // The long way meets the same error, and reports it.
    return undefined;
  }
}

parentPort!.on('message', (paths: readonly string[]) => {
  const files: SmallFiles = [];
  for (let bytes = 0; files.length < paths.length && bytes < MIB; bytes += files.at(-1)?.bytes.length ?? 0)
    files.push(readIfSmall(paths[files.length]!));
  parentPort!.postMessage(files);
});
