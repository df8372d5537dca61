/**
 * One process owns a file, through a kernel lock that ends with that process. The lock also keeps SQLite's own tools
 * out: they cannot see the WebAssembly build's lock, and would delete the write-ahead log from under it.
 */
import { closeSync, constants, fstatSync, openSync, statSync } from 'node:fs';
import { sleep } from '../../core/base/clock.ts';
import { FatalError } from '../../core/base/errors.ts';
import { tryLock } from '../../core/base/file-lock.ts';

/** Long enough for `tiffin buffer status` to finish with a stopped file. */
const PATIENCE_MS = 1000;
const RETRY_MS = 50;

/** Returns a descriptor that holds the lock until it is closed. The file is made, empty, if it is missing. */
export async function lockFile(path: string): Promise<number> {
  for (let waited = 0; waited <= PATIENCE_MS; waited += RETRY_MS) {
    const descriptor = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
    // The last owner may have renamed another file to this path since it was opened.
    if (tryLock(descriptor) && fstatSync(descriptor).ino === statSync(path).ino) return descriptor;
    closeSync(descriptor);
    await sleep(RETRY_MS);
  }
  throw new FatalError(`${path} is in use by another process. Stop that one, or give each its own path.`);
}
