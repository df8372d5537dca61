import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fdatasync,
  linkSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { z } from 'zod';
import { errorCode, Refusal } from '../../core/base/errors.ts';
import { draftMode, inheritAccess, makeFolder, syncFolder } from '../../core/base/files.ts';
import { define } from '../../core/component/define.ts';
import { pathWithin } from '../../core/component/path-template.ts';

const syncFile = promisify(fdatasync);

/** What the system says when a key names a folder, or a file is in the way of its folder. */
const CLASHES = new Set(['EISDIR', 'ENOTDIR', 'EEXIST']);

export default define({
  kind: 'cache',
  name: 'file',
  summary: 'Keeps each key as a file in a folder.',
  details:
    'A key is a path below the folder, and one that would leave it is refused. Folders are made as needed. A write is synced, and replaces the file in one step, so a crash never leaves half a value. The file keeps its permissions. Keys do not expire.',
  config: z.strictObject({ directory: z.string().describe('The folder.') }),
  create({ directory }) {
    const folder = resolve(directory);
    const pathOf = (key: string): string => pathWithin(folder, join(folder, key));
    const syncNames = sharedSyncs();

    async function write(key: string, value: Uint8Array, place: Place): Promise<boolean> {
      const path = pathOf(key);
      try {
        if (!existsSync(dirname(path))) await makeFolder(dirname(path));
        const placed = await writeWhole(path, value, place);
        await syncNames(dirname(path));
        return placed;
      } catch (error) {
        if (!CLASHES.has(errorCode(error) ?? '')) throw error;
        throw new Refusal(`the key ${JSON.stringify(key)} clashes with another file or folder`);
      }
    }

    return {
      get(key) {
        const path = pathOf(key);
        return existsSync(path) ? readFileSync(path) : undefined;
      },
      async set(key, value) {
        await write(key, value, replace);
      },
      add: (key, value) => !existsSync(pathOf(key)) && write(key, value, unlessPresent),
      async delete(key) {
        const path = pathOf(key);
        if (!existsSync(path)) return;
        rmSync(path, { force: true });
        await syncNames(dirname(path));
      },
    };
  },
});

/** Moves a finished draft to its path, and says whether it did. */
type Place = (draft: string, path: string) => boolean;

function replace(draft: string, path: string): boolean {
  renameSync(draft, path);
  return true;
}

function unlessPresent(draft: string, path: string): boolean {
  try {
    linkSync(draft, path);
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Only the sync waits for the disk. The other calls cost less than a trip to the thread pool would. */
async function writeWhole(path: string, value: Uint8Array, place: Place): Promise<boolean> {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  const replaced = statSync(path, { throwIfNoEntry: false });
  const file = openSync(draft, 'wx', draftMode(replaced));
  try {
    inheritAccess(file, replaced);
    writeFileSync(file, value);
    await syncFile(file);
    return place(draft, path);
  } finally {
    closeSync(file);
    if (existsSync(draft)) rmSync(draft);
  }
}

/** Syncs folders. Writes that finish in one turn of the event loop share a sync. */
function sharedSyncs(): (folder: string) => Promise<void> {
  const planned = new Map<string, Promise<void>>();
  async function soon(folder: string): Promise<void> {
    await nextTurn();
    planned.delete(folder);
    await syncFolder(folder);
  }
  return (folder) => {
    if (!planned.has(folder)) planned.set(folder, soon(folder));
    return planned.get(folder)!;
  };
}
