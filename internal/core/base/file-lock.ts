import { lazyPackage } from './modules.ts';

export const lockLibrary = lazyPackage<{ tryLock(fd: number): boolean }>('fs-native-extensions');

/** Locks a file that is open for writing, unless it is locked. The lock goes when the file closes or the process dies. */
export function tryLock(fd: number): boolean {
  return lockLibrary().tryLock(fd);
}
