/** A file is built under another name, without a journal, and takes its place only when it is whole and synced. */
import { closeSync, fsyncSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Awaitable } from '../../core/base/awaitable.ts';
import { inheritAccess, syncFolder } from '../../core/base/files.ts';
import { Connection } from './connection.ts';
import { lockFile } from './ownership.ts';
import { PAGE_BYTES, SCHEMA } from './schema.ts';
import { Tables } from './tables.ts';

/** Has `make` write a file, then puts that at `path`. Returns a descriptor that holds its lock. */
export async function replaceFile(path: string, make: (draft: string) => Awaitable<void>): Promise<number> {
  const draft = `${path}.draft`;
  removeDatabase(draft);
  const descriptor = await lockFile(draft);
  try {
    await make(draft);
    const replaced = statSync(path, { throwIfNoEntry: false });
    // An empty file is only a placeholder, and a store is private unless its owner has said otherwise.
    if (replaced?.size) inheritAccess(descriptor, replaced);
    fsyncSync(descriptor);
    renameSync(draft, path);
    await syncFolder(dirname(path));
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    removeDatabase(draft);
    throw error;
  }
}

/** Makes an empty file into a store, with whatever `fill` puts in it. */
export function buildStore(draft: string, fill?: (tables: Tables) => void): void {
  const connection = new Connection(draft);
  try {
    connection.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = ${PAGE_BYTES}`);
    connection.exec(`PRAGMA auto_vacuum = INCREMENTAL; BEGIN; ${SCHEMA} COMMIT`);
    const tables = new Tables(connection);
    if (fill) tables.transaction(() => fill(tables));
  } finally {
    connection.close();
  }
}

export function removeDatabase(path: string): void {
  for (const suffix of ['', '-journal', '-wal', '-shm', '.lock'])
    rmSync(path + suffix, { recursive: true, force: true });
}
