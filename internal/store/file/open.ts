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

export interface OpenFile {
  /** With links resolved. */
  readonly path: string;
  readonly tables: Tables;
  /** A file that is only inspected stays in its format until it is given a record. */
  raiseFormat(): void;
  close(): void;
}

/** Takes the file, making or importing it first if need be. After a failure, the thread must end to let go of it. */
export async function openFile(settings: StoreSettings, note: (text: string) => void): Promise<OpenFile> {
  if (!settings.inspecting) await makeFolder(dirname(settings.path));
  let lock = await lockFile(settings.path);
  const path = realpathSync(settings.path);
  const kind = identify(lock, settings.path);

  if (kind === 'empty' || kind === 'bento') {
    if (settings.inspecting) {
      const what = kind === 'empty' ? 'is empty' : "is Bento's buffer, which `tiffin run` imports";
      throw new FatalError(`${settings.path} ${what}.`);
    }
    const replaced = lock;
    lock = await replaceFile(path, async (draft) => {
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
  connection.exec(`PRAGMA synchronous = ${settings.sync}`);
  // A read creates the log, and the library does not sync the folder that names it.
  tables.queue.oldest();
  await syncFolder(dirname(path));
  if (!settings.inspecting) raiseFormat(connection, lock);

  return {
    path,
    tables,
    raiseFormat: () => raiseFormat(connection, lock),
    close() {
      try {
        // At rest, the file can be copied over another without that one's log being taken for its own.
        connection.exec('PRAGMA journal_mode = OFF');
      } catch {
        // The disk is too full to empty the log. Both stay, as they would after a kill.
      }
      connection.close();
      closeSync(lock);
    },
  };
}
