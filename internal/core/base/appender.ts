import { constants, type Stats } from 'node:fs';
import { open, stat, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import { makeFolder, syncFolder } from './files.ts';

const { O_APPEND, O_CREAT, O_DSYNC, O_RDWR, O_WRONLY } = constants;
/** A write that syncs itself saves a turn of the event loop. On macOS it would not empty the drive's cache. */
const WRITES_SYNC = process.platform === 'linux';

/** Under load, asking before every write whether the file was renamed would add a turn of the event loop to each. */
const LOOK_AGAIN_MS = 20;

/** Appends whole records to the file that has a name now, and syncs them. One call at a time. */
export class Appender {
  private file: { readonly handle: FileHandle; readonly stats: Stats } | undefined;
  private lookedAt = 0;

  /** `ending` is what each record ends with. */
  constructor(
    private readonly path: string,
    private readonly ending: Buffer,
  ) {}

  async append(bytes: Uint8Array): Promise<void> {
    if (this.file === undefined || performance.now() - this.lookedAt > LOOK_AGAIN_MS) await this.follow();
    const { handle, stats } = this.file!;
    let written = 0;
    try {
      while (written < bytes.length) written += (await handle.write(bytes, written)).bytesWritten;
      // A pipe or a device has nothing to sync.
      if (!WRITES_SYNC && stats.isFile()) await handle.datasync();
    } catch (error) {
      // The whole write will be tried again, so none of it may stay.
      await handle
        .stat()
        .then(({ size }) => handle.truncate(size - written))
        .catch(() => {});
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.handle.close();
  }

  private async follow(): Promise<void> {
    const now = await stat(this.path).catch(() => undefined);
    if (this.file === undefined || now?.ino !== this.file.stats.ino) await this.open(now);
    this.lookedAt = performance.now();
  }

  private async open(existing: Stats | undefined): Promise<void> {
    await this.close();
    if (existing === undefined) await makeFolder(dirname(this.path));
    const hasRecords = existing !== undefined && existing.isFile() && existing.size > 0;
    const handle = await open(
      this.path,
      O_CREAT | O_APPEND | (hasRecords ? O_RDWR : O_WRONLY) | (WRITES_SYNC ? O_DSYNC : 0),
    );
    try {
      if (existing === undefined) await syncFolder(dirname(this.path));
      if (hasRecords) await this.endLastRecord(handle, existing.size);
      this.file = { handle, stats: await handle.stat() };
    } catch (error) {
      await handle.close();
      throw error;
    }
  }

  /** A kill can cut a write short. The stump must not run into the next record and spoil it. */
  private async endLastRecord(handle: FileHandle, size: number): Promise<void> {
    const { length } = this.ending;
    const { buffer } = await handle.read(Buffer.alloc(length), 0, length, Math.max(size - length, 0));
    if (!buffer.equals(this.ending)) await handle.appendFile(this.ending);
  }
}
