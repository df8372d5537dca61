import { closeSync, realpathSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeError, FatalError } from '../../core/base/errors.ts';
import { makeFolder, syncFolder } from '../../core/base/files.ts';
import type { Note, StoreSettings } from '../protocol.ts';
import { buildStore, replaceFile } from './build.ts';
import { Connection, isCorruption } from './connection.ts';
import { removeSpare } from './disk.ts';
import { identify, raiseFormat, type FileKind } from './identify.ts';
import { mend } from './mend.ts';
import { lockFile } from './ownership.ts';
import { Tables } from './tables.ts';

/** A page of the queue is written once and read once, so the cache serves only the trees above them. */
const CACHE_KIB = 512;
/** A new file that is damaged this soon is on a disk that cannot be trusted with another. */
const BETWEEN_MENDS_MS = 60_000;

export class OpenFile {
  /** With links resolved. */
  readonly path: string;
  /** They stay the same objects when the file is mended. */
  tables!: Tables;
  private connection: Connection | undefined;
  private mendedAt = -Infinity;

  /** Takes the file, making, importing or mending it first if need be. A failure leaves descriptors open until the thread ends. */
  static async open(settings: StoreSettings, note: (note: Note) => void): Promise<OpenFile> {
    if (!settings.inspecting) await makeFolder(dirname(settings.path));
    const file = new OpenFile(settings, await lockFile(settings.path), note);
    try {
      await file.connect().catch((error: unknown) => file.mend(error));
      return file;
    } catch (error) {
      file.unlock();
      throw error;
    }
  }

  private constructor(
    private readonly settings: StoreSettings,
    private lock: number,
    private readonly note: (note: Note) => void,
  ) {
    this.path = realpathSync(settings.path);
  }

  /** If `error` says that the file is damaged, goes on with what can be read of it. Throws any other. */
  async mend(error: unknown): Promise<void> {
    if (!isCorruption(error) || this.settings.inspecting) throw error;
    if (performance.now() - this.mendedAt < BETWEEN_MENDS_MS) throw error;
    const text = `${this.settings.path} is damaged (${describeError(error)}). Salvaging what can be read of it.`;
    this.note({ text, level: 'warn' });
    // This moves the log into the file. Left in the log, one damaged page would hide every commit after it.
    this.connection?.close();
    removeSpare(this.path);
    this.relock(await mend(this.path, this.lock, this.note, this.tables?.totals));
    this.mendedAt = performance.now();
    await this.connect();
  }

  /** A file that is only inspected stays in its format until it is given a record. */
  raiseFormat(): void {
    raiseFormat(this.connection!, this.lock);
  }

  unlock(): void {
    closeSync(this.lock);
  }

  close(): void {
    try {
      // At rest, the file can be copied over another without that one's log being taken for its own.
      this.connection!.exec('PRAGMA journal_mode = OFF');
    } catch {
      // The disk is too full to empty the log. Both stay, as they would after a kill.
    }
    this.connection!.close();
    this.unlock();
  }

  private async connect(): Promise<void> {
    const { path, settings } = this;
    const kind = identify(this.lock, settings.path);
    if (kind === 'empty' || kind === 'bento') await this.build(kind);
    // A log beside a file at rest belongs to the file that it replaced, and would wreck this one.
    if (kind !== 'used') for (const suffix of ['-wal', '-journal', '-shm']) rmSync(path + suffix, { force: true });
    removeSpare(path);
    // The library's lock outlives a kill. Ours proves that nobody holds it.
    rmSync(`${path}.lock`, { recursive: true, force: true });

    const connection = (this.connection = this.connection?.reopen() ?? new Connection(path));
    const tables = (this.tables = this.tables?.reload() ?? new Tables(connection));
    tables.queue.oldest();
    // The library never rolls a journal back, so none is written, not even for the change of mode.
    if (kind !== 'used') connection.exec('PRAGMA journal_mode = OFF');
    if (connection.pragma<string>('journal_mode = WAL') !== 'wal') throw new Error('it cannot have a write-ahead log');
    connection.exec(`PRAGMA synchronous = ${settings.sync}; PRAGMA cache_size = -${CACHE_KIB}`);
    // A read creates the log, and the library does not sync the folder that names it.
    tables.queue.oldest();
    await syncFolder(dirname(path));
    if (!settings.inspecting) this.raiseFormat();
  }

  private async build(kind: FileKind): Promise<void> {
    const { path, settings } = this;
    if (settings.inspecting) {
      const what = kind === 'empty' ? 'is empty' : "is Bento's buffer, which `tiffin run` imports";
      throw new FatalError(`${settings.path} ${what}.`);
    }
    const lock = await replaceFile(path, async (draft) => {
      if (kind === 'empty') return buildStore(draft);
      this.note({ text: await (await import('./bento-import.ts')).importBento(path, draft), level: 'info' });
    });
    this.relock(lock);
  }

  private relock(lock: number): void {
    this.unlock();
    this.lock = lock;
  }
}
