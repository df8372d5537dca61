import { existsSync, readFileSync } from 'node:fs';
import { FatalError } from '../core/base/errors.ts';
import { lockLibrary } from '../core/base/file-lock.ts';

const MAPS = '/proc/self/maps';

/**
 * Any config may come to need a file for its dead letters, and so the lock, which of all native parts is built for the
 * fewest platforms. Loading it takes a tenth of a start, so it is tried only where it may be missing.
 */
export function checkPlatform(): void {
  const isMusl = existsSync(MAPS) && readFileSync(MAPS, 'latin1').includes('/ld-musl-');
  if (!isMusl && ['x64', 'arm64'].includes(process.arch)) return;
  try {
    lockLibrary();
  } catch {
    const here = `${process.platform} ${process.arch}${isMusl ? ' with musl' : ''}`;
    throw new FatalError(
      `Tiffin's file lock has no build for ${here}; use a 64-bit system with glibc, such as Debian.`,
    );
  }
}
