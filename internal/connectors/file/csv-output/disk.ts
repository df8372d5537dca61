/** Calls to the file system. None is synchronous, since the folder may be on a share that hangs. */
import { access, open, statfs, type FileHandle } from 'node:fs/promises';
import { errorCode } from '../../../core/base/errors.ts';

export function exists(path: string): Promise<boolean> {
  return access(path).then(
    () => true,
    () => false,
  );
}

export async function synced(
  path: string,
  flags: string,
  change?: (handle: FileHandle) => Promise<void>,
): Promise<void> {
  const handle = await open(path, flags);
  try {
    await change?.(handle);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

export async function freeBytes(path: string): Promise<number> {
  const { blocks, bavail, bsize } = await statfs(path);
  // Some network file systems report no size at all.
  return blocks === 0 ? Infinity : bavail * bsize;
}

export function isNoRoom(error: unknown): boolean {
  return errorCode(error) === 'ENOSPC' || errorCode(error) === 'EDQUOT';
}
