import { randomUUID } from 'node:crypto';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';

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

/** Gives a file new contents. A reader, or a crash, finds either the old or the new. */
export async function replaceDurably(path: string, bytes: Uint8Array): Promise<void> {
  const folder = dirname(path);
  const staging = join(folder, `.tiffin-${randomUUID()}`);
  await makeFolder(folder);
  try {
    await writeFile(staging, bytes, { flush: true });
    await rename(staging, path);
  } catch (error) {
    await rm(staging, { force: true });
    throw error;
  }
  await syncFolder(folder);
}
