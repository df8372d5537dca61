import { randomUUID } from 'node:crypto';
import { fchmodSync, fchownSync, fstatSync, type Stats } from 'node:fs';
import { mkdir, open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { errorCode } from './errors.ts';

/** As an id given to `chown`. */
const UNCHANGED = -1;

/** A new or renamed file survives a power cut only once the folder that names it has been synced. */
export async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Makes a folder and its parents, durably. */
export async function makeFolder(folder: string): Promise<void> {
  const firstMade = await mkdir(resolve(folder), { recursive: true });
  if (firstMade === undefined) return;
  for (let made = resolve(folder); made.length >= firstMade.length; made = dirname(made))
    await syncFolder(dirname(made));
}

/** The mode to make a draft with. One that will replace a file stays private until `inheritAccess`. */
export function draftMode(replaced: Stats | undefined): number {
  return replaced === undefined ? 0o666 : 0o600;
}

/** Gives an open draft the owner, group and mode of the file that it will replace, as far as this user may. */
export function inheritAccess(draft: number, replaced: Stats | undefined): void {
  if (replaced === undefined) return;
  const { uid, gid, mode } = replaced;
  const made = fstatSync(draft);
  // FAT and some shares give all files the same, and refuse any change.
  if (made.uid === uid && made.gid === gid && made.mode === mode) return;
  const keepsGroup = tryChown(draft, uid, gid) || tryChown(draft, UNCHANGED, gid);
  // What one group was allowed must not pass to another.
  fchmodSync(draft, mode & (keepsGroup ? 0o777 : 0o707));
}

function tryChown(descriptor: number, uid: number, gid: number): boolean {
  try {
    fchownSync(descriptor, uid, gid);
    return true;
  } catch {
    return false;
  }
}

/** Gives a file new contents, and keeps who may read it. A reader, or a crash, finds either the old or the new. */
export async function replaceDurably(path: string, bytes: Uint8Array): Promise<void> {
  const replaced = await stat(path).catch(ifMissing);
  // A rename would put a plain file in the place of a pipe, a device or a symbolic link.
  if (replaced?.isFile() === false) return writeFile(path, bytes);
  const target = replaced === undefined ? path : await realpath(path);
  const folder = dirname(target);
  const draft = join(folder, `.tiffin-${randomUUID()}`);
  await makeFolder(folder);
  const handle = await open(draft, 'wx', draftMode(replaced));
  try {
    inheritAccess(handle.fd, replaced);
    await handle.writeFile(bytes);
    await handle.sync();
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await handle.close();
  }
  await syncFolder(folder);
}

function ifMissing(error: unknown): undefined {
  if (errorCode(error) === 'ENOENT') return undefined;
  throw error;
}
