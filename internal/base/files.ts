import { mkdir, open } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';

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
