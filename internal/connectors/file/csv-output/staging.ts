/**
 * Files that appear under their names only when whole and synced, and never in place of another. A run keeps these
 * hidden files, where ID is RUN-NUMBER:
 *
 *     ROOT/.tiffin-RUN.lock     locked while the run lives, so that nobody else recovers its files
 *     ROOT/.tiffin-ID.json      the name that a file is to have; synced before any row is acknowledged, and removed last
 *     FOLDER/.tiffin-ID.rows    its header and rows, in the folder where it will appear
 *     FOLDER/.tiffin-ID.gzip    the same, compressed, while it is being published
 *
 * Publishing is a hard link, since a rename would replace what is there. A staging file that is also there under a
 * visible name has been published.
 */
import { randomBytes } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, lstatSync } from 'node:fs';
import { link, open, readdir, readFile, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { z } from 'zod';
import { errorCode, ExpectedError, Refusal } from '../../../core/base/errors.ts';
import { tryLock } from '../../../core/base/file-lock.ts';
import { makeFolder, syncFolder } from '../../../core/base/files.ts';
import { MIB } from '../../../core/base/units.ts';
import { wholeLength } from './rows.ts';

export const HIDDEN_PREFIX = '.tiffin-';
const RUN_FILE = /^\.tiffin-([0-9a-f]{16})(?:-(\d+)\.json|\.lock)$/;
/** What FAT and some network shares answer when asked for a hard link. */
const NO_HARD_LINKS = new Set(['EPERM', 'ENOTSUP', 'ENOSYS']);

const note = z.object({ path: z.string(), gzip: z.boolean() });

export interface StagedFile {
  readonly id: string;
  /** Where it is to appear. */
  readonly path: string;
  readonly gzip: boolean;
}

export class Staging {
  private readonly run = randomBytes(8).toString('hex');
  private lock: FileHandle | undefined;
  private files = 0;
  /** The last name that was taken, so that a fixed path does not try all its earlier numbers again. */
  private lastClash = { path: '', number: 0 };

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
    return { id: `${this.run}-${this.files++}`, path, gzip };
  }

  /** Once it resolves, these bytes survive a crash. */
  async write(file: StagedFile, bytes: Uint8Array, position: number): Promise<void> {
    const rows = hidden(file, 'rows');
    if (position > 0) return synced(rows, 'r+', (handle) => writeAt(handle, bytes, position));
    await this.makeFolderFor(file);
    const text = JSON.stringify({ path: relative(this.root, file.path), gzip: file.gzip });
    await synced(this.noteOf(file.id), 'w', (handle) => handle.writeFile(text));
    await synced(rows, 'w', (handle) => handle.writeFile(bytes));
    for (const folder of new Set([this.root, dirname(file.path)])) await syncFolder(folder);
  }

  /** Gives the first `length` bytes a name, and returns it; undefined if there are none. It may be repeated. */
  async publish(file: StagedFile, length: number): Promise<string | undefined> {
    const [rows, packed] = [hidden(file, 'rows'), hidden(file, 'gzip')];
    const whole = file.gzip ? packed : rows;
    let name: string | undefined;
    if (length > 0 && existsSync(rows) && !(await isPublished(whole))) {
      if ((await stat(rows)).size > length) await synced(rows, 'r+', (handle) => handle.truncate(length));
      if (file.gzip) await compress(rows, packed);
      name = await this.giveName(whole, file.path);
      await syncFolder(dirname(file.path));
    }
    for (const path of [rows, packed, this.noteOf(file.id)]) if (existsSync(path)) await rm(path);
    return name;
  }

  private async recover(id: string): Promise<string | undefined> {
    const written = await this.readNote(id);
    // A note that a crash cut short has no rows yet.
    if (written === undefined) {
      await rm(this.noteOf(id), { force: true });
      return undefined;
    }
    const file = { id, path: join(this.root, written.path), gzip: written.gzip };
    const rows = hidden(file, 'rows');
    return this.publish(file, existsSync(rows) ? await wholeLength(createReadStream(rows, { highWaterMark: MIB })) : 0);
  }

  private async readNote(id: string): Promise<z.output<typeof note> | undefined> {
    try {
      return note.parse(JSON.parse(await readFile(this.noteOf(id), 'utf8')));
    } catch (error) {
      if (error instanceof SyntaxError || errorCode(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  private async giveName(whole: string, path: string): Promise<string> {
    for (let number = 0; ; number = Math.max(number, this.lastClash.path === path ? this.lastClash.number : 0) + 1) {
      const name = number === 0 ? path : path.replace(/(?<=[^/])(?:\.[^./]+)?(?:\.gz)?$/, `_${number}$&`);
      if (!(await linkIfFree(whole, name))) continue;
      if (number > 0) this.lastClash = { path, number };
      return name;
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

  private noteOf(id: string): string {
    return join(this.root, `${HIDDEN_PREFIX}${id}.json`);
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

async function synced(path: string, flags: string, change?: (handle: FileHandle) => Promise<void>): Promise<void> {
  const handle = await open(path, flags);
  try {
    await change?.(handle);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

async function writeAt(handle: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += (await handle.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}

async function compress(from: string, to: string): Promise<void> {
  // What an earlier attempt left may by now be a published file that was moved elsewhere.
  await rm(to, { force: true });
  await pipeline(createReadStream(from, { highWaterMark: MIB }), createGzip({ chunkSize: MIB }), createWriteStream(to));
  await synced(to, 'r+');
}

/** A second link alone proves nothing, since backups make them too. */
async function isPublished(path: string): Promise<boolean> {
  const own = existsSync(path) ? await stat(path, { bigint: true }) : undefined;
  if (own === undefined || own.nlink < 2) return false;
  const visible = (await readdir(dirname(path))).filter((name) => !name.startsWith(HIDDEN_PREFIX));
  return visible.some(
    (name) => lstatSync(join(dirname(path), name), { bigint: true, throwIfNoEntry: false })?.ino === own.ino,
  );
}

async function linkIfFree(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
  } catch (error) {
    const code = errorCode(error) ?? '';
    if (code !== 'EEXIST' && !NO_HARD_LINKS.has(code)) throw error;
    if (code === 'EEXIST' || existsSync(to)) return false;
    await rename(from, to);
  }
  return true;
}
