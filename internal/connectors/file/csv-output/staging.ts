/**
 * Files that appear under their names only when whole and synced, and never in place of another. A run keeps these
 * hidden files, where ID is RUN-NUMBER:
 *
 *     ROOT/.tiffin-RUN.lock     locked while the run lives, so that nobody else recovers its files
 *     ROOT/.tiffin-ID.json      the name that a file is to have; synced before any row is acknowledged, and removed last
 *     FOLDER/.tiffin-ID.rows    its header and rows, in the folder where it will appear
 *     FOLDER/.tiffin-ID.gzip    the same, compressed, while it is being published
 *     FOLDER/.tiffin-ID.part    its first rows, compressed, when there is no room for all
 *     ROOT/.tiffin-ID.next      what the note becomes once that part is published
 *
 * A staging file that is also there under a visible name has been published.
 */
import { randomBytes } from 'node:crypto';
import { open, readdir, readFile, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { z } from 'zod';
import { errorCode, ExpectedError, Refusal } from '../../../core/base/errors.ts';
import { tryLock } from '../../../core/base/file-lock.ts';
import { makeFolder, syncFolder } from '../../../core/base/files.ts';
import { exists, freeBytes, isNoRoom, synced } from './disk.ts';
import { endOfRows, goneAfterPart, NOTHING_GONE, giveBack, pack, type Gone } from './packing.ts';
import { hasVisibleName, HIDDEN_PREFIX, VisibleNames } from './visible-names.ts';

const RUN_FILE = /^\.tiffin-([0-9a-f]{16})(?:-(\d+)\.json|\.lock)$/;
/** Rows seldom shrink by less than this. */
const COMPRESSION = 3;

const note = z.object({
  path: z.string(),
  gzip: z.boolean(),
  gone: z.object({ start: z.int(), end: z.int(), parts: z.int() }).default(NOTHING_GONE),
});

export interface StagedFile {
  readonly id: string;
  /** Where it is to appear. */
  readonly path: string;
  readonly gzip: boolean;
  gone: Gone;
}

export class Staging {
  private readonly run = randomBytes(8).toString('hex');
  private lock: FileHandle | undefined;
  private files = 0;
  private readonly names = new VisibleNames();

  constructor(private readonly root: string) {}

  /** Publishes what dead runs left in the folder, and returns the names. */
  async open(): Promise<string[]> {
    await makeFolder(this.root);
    this.lock ??= await this.claim(this.run);
    if (this.lock === undefined) throw new ExpectedError(`cannot lock a file in ${this.root}`);
    const found = (await readdir(this.root)).map((name) => RUN_FILE.exec(name)).filter((match) => match !== null);
    const recovered: string[] = [];
    for (const run of new Set(found.map((match) => match[1]!).filter((each) => each !== this.run))) {
      const numbers = found.filter((match) => match[1] === run && match[2]).map((match) => Number(match[2]));
      const lock = await this.claim(run);
      if (lock === undefined) continue;
      try {
        for (const number of numbers.toSorted((left, right) => left - right)) {
          const name = await this.recover(`${run}-${number}`);
          if (name !== undefined) recovered.push(name);
        }
      } finally {
        await this.release(run, lock);
      }
    }
    return recovered;
  }

  async close(): Promise<void> {
    const { lock } = this;
    this.lock = undefined;
    if (lock) await this.release(this.run, lock);
  }

  /** Nothing is on the disk until the first `write`. */
  plan(path: string, gzip: boolean): StagedFile {
    return { id: `${this.run}-${this.files++}`, path, gzip, gone: NOTHING_GONE };
  }

  /** Once it resolves, these bytes survive a crash. */
  async write(file: StagedFile, bytes: Uint8Array, position: number): Promise<void> {
    const rows = hidden(file, 'rows');
    if (position > 0) return synced(rows, 'r+', (handle) => writeAt(handle, bytes, position));
    await this.makeFolderFor(file);
    await this.writeNote(file, this.noteOf(file.id));
    await synced(rows, 'w', (handle) => handle.writeFile(bytes));
    for (const folder of new Set([this.root, dirname(file.path)])) await syncFolder(folder);
  }

  /** Gives the first `length` bytes a name, and returns it; undefined if there are none. It may be repeated. */
  async publish(file: StagedFile, length: number): Promise<string | undefined> {
    const [rows, packed] = [hidden(file, 'rows'), hidden(file, 'gzip')];
    const whole = file.gzip ? packed : rows;
    let name: string | undefined;
    if (length > 0 && (await exists(rows)) && !(await hasVisibleName(whole))) {
      if ((await stat(rows)).size > length) await synced(rows, 'r+', (handle) => handle.truncate(length));
      if (file.gzip) await this.compress(file, length);
      name = await this.giveName(whole, file);
    }
    const leftovers = file.gzip ? [packed, hidden(file, 'part'), this.noteOf(file.id, 'next')] : [];
    for (const path of [rows, ...leftovers, this.noteOf(file.id)]) if (await exists(path)) await rm(path);
    return name;
  }

  /** Publishes parts for as long as the rest has no room. Throws once not even one row has. */
  private async compress(file: StagedFile, length: number): Promise<void> {
    const rows = hidden(file, 'rows');
    for (let end = length; ;) {
      try {
        if (end === length) return await pack(rows, file.gone, length, hidden(file, 'gzip'));
        await this.publishPart(file, end);
        end = length;
      } catch (error) {
        if (!isNoRoom(error)) throw error;
        const bytes = Math.min((end - file.gone.end) / 2, COMPRESSION * (await freeBytes(rows)));
        end = bytes < 1 ? 0 : await endOfRows(rows, file.gone, file.gone.end + Math.floor(bytes));
        if (end === 0) throw error;
      }
    }
  }

  /** A crash just after the part has its name makes a repeat of it. */
  private async publishPart(file: StagedFile, end: number): Promise<void> {
    const [rows, part, next] = [hidden(file, 'rows'), hidden(file, 'part'), this.noteOf(file.id, 'next')];
    const gone = await goneAfterPart(rows, file.gone, end);
    // First, so that a part which is published can always be noted.
    await this.writeNote({ ...file, gone }, next);
    await pack(rows, file.gone, end, part);
    await this.giveName(part, file);
    file.gone = gone;
    await rename(next, this.noteOf(file.id));
    await syncFolder(this.root);
    await rm(part, { force: true });
    await giveBack(rows, gone);
  }

  private async giveName(whole: string, { path, gone }: StagedFile): Promise<string> {
    const name = await this.names.give(whole, path, gone.parts);
    await syncFolder(dirname(path));
    return name;
  }

  private writeNote({ path, gzip, gone }: StagedFile, to: string): Promise<void> {
    const text = JSON.stringify({ path: relative(this.root, path), gzip, gone });
    return synced(to, 'w', (handle) => handle.writeFile(text));
  }

  private async recover(id: string): Promise<string | undefined> {
    const written = await this.readNote(id);
    // A note that a crash cut short has no rows yet.
    if (written === undefined) {
      await rm(this.noteOf(id), { force: true });
      return undefined;
    }
    const file = { id, path: join(this.root, written.path), gzip: written.gzip, gone: written.gone };
    const rows = hidden(file, 'rows');
    return this.publish(file, (await exists(rows)) ? await endOfRows(rows, file.gone) : 0);
  }

  private async readNote(id: string): Promise<z.output<typeof note> | undefined> {
    try {
      return note.parse(JSON.parse(await readFile(this.noteOf(id), 'utf8')));
    } catch (error) {
      if (error instanceof SyntaxError || errorCode(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  private async makeFolderFor({ path }: StagedFile): Promise<void> {
    await makeFolder(this.root);
    try {
      await makeFolder(dirname(path));
    } catch (error) {
      if (errorCode(error) !== 'EEXIST' && errorCode(error) !== 'ENOTDIR') throw error;
      throw new Refusal(`the path ${path} uses a file as a folder`);
    }
  }

  private noteOf(id: string, ending: string = 'json'): string {
    return join(this.root, `${HIDDEN_PREFIX}${id}.${ending}`);
  }

  private lockOf(run: string): string {
    return join(this.root, `${HIDDEN_PREFIX}${run}.lock`);
  }

  private async claim(run: string): Promise<FileHandle | undefined> {
    const handle = await open(this.lockOf(run), 'a');
    // With no link left, someone else has claimed and released it since it was opened.
    if (tryLock(handle.fd) && (await handle.stat()).nlink > 0) return handle;
    await handle.close();
    return undefined;
  }

  private async release(run: string, lock: FileHandle): Promise<void> {
    await rm(this.lockOf(run), { force: true }).finally(() => lock.close());
  }
}

function hidden({ id, path }: StagedFile, ending: string): string {
  return join(dirname(path), `${HIDDEN_PREFIX}${id}.${ending}`);
}

async function writeAt(handle: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += (await handle.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}
