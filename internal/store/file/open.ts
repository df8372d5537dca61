import { closeSync, existsSync, realpathSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { FatalError } from '../../core/base/errors.ts';
import { makeFolder, syncFolder } from '../../core/base/files.ts';
import type { StoreSettings } from '../protocol.ts';
import { buildStore, replaceFile } from './build.ts';
import { Connection } from './connection.ts';
import { removeSpare } from './disk.ts';
import { identify, raiseFormat } from './identify.ts';
import { lockFile } from './ownership.ts';
import { Tables } from './tables.ts';

/** A page of the queue is written once and read once, so the cache serves only the trees above them. */
const CACHE_KIB = 512;

export interface OpenFile {
  /** With links resolved. */
  readonly path: string;
  readonly tables: Tables;
  /** A file that is only inspected stays in its format until it is given a record. */
  raiseFormat(): void;
  unlock(): void;
  close(): void;
}

/** Takes the file, making or importing it first if need be. A failure leaves descriptors open until the thread ends. */
export async function openFile(settings: StoreSettings, note: (text: string) => void): Promise<OpenFile> {
  if (!settings.inspecting) await makeFolder(dirname(settings.path));
  const held = { lock: await lockFile(settings.path) };
  try {
    return await openLocked(settings, held, note);
  } catch (error) {
    closeSync(held.lock);
    throw error;
  }
}

async function openLocked(
  settings: StoreSettings,
  held: { lock: number },
  note: (text: string) => void,
): Promise<OpenFile> {
  const path = realpathSync(settings.path);
  const kind = identify(held.lock, settings.path);

  if (kind === 'empty' || kind === 'bento') {
    if (settings.inspecting) {
      const what = kind === 'empty' ? 'is empty' : "is Bento's buffer, which `tiffin run` imports";
      throw new FatalError(`${settings.path} ${what}.`);
    }
    const replaced = held.lock;
    held.lock = await replaceFile(path, async (draft) => {
      if (kind === 'empty') buildStore(draft);
      else note(await (await import('./bento-import.ts')).importBento(path, draft));
    });
    closeSync(replaced);
  }
  // A log beside a file at rest belongs to the file that it replaced, and would wreck this one.
  if (kind !== 'used') for (const suffix of ['-wal', '-journal', '-shm']) rmSync(path + suffix, { force: true });
  removeSpare(path);
  // The library's lock outlives a kill. Ours proves that nobody holds it.
  if (existsSync(`${path}.lock`)) rmSync(`${path}.lock`, { recursive: true });

  const connection = new Connection(path);
  const tables = new Tables(connection);
  tables.queue.oldest();
  // The library never rolls a journal back, so none is written, not even for the change of mode.
  if (kind !== 'used') connection.exec('PRAGMA journal_mode = OFF');
  if (connection.pragma<string>('journal_mode = WAL') !== 'wal') throw new Error('it cannot have a write-ahead log');
  connection.exec(`PRAGMA synchronous = ${settings.sync}; PRAGMA cache_size = -${CACHE_KIB}`);
  // A read creates the log, and the library does not sync the folder that names it.
  tables.queue.oldest();
  await syncFolder(dirname(path));
  if (!settings.inspecting) raiseFormat(connection, held.lock);

  return {
    path,
    tables,
    raiseFormat: () => raiseFormat(connection, held.lock),
    unlock: () => closeSync(held.lock),
    close() {
      try {
        // At rest, the file can be copied over another without that one's log being taken for its own.
        connection.exec('PRAGMA journal_mode = OFF');
      } catch {
        // The disk is too full to empty the log. Both stay, as they would after a kill.
      }
      connection.close();
      closeSync(held.lock);
    },
  };
}
