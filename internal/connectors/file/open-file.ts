/** Opens files that are read once from start to end. */
import { once } from 'node:events';
import type { Stats } from 'node:fs';
import { open, type FileHandle, type FileReadResult } from 'node:fs/promises';
import type { Worker } from 'node:worker_threads';
import type { Awaitable } from '../../core/base/awaitable.ts';
import { asBuffer } from '../../core/base/bytes.ts';
import { startWorker } from '../../core/base/modules.ts';

/** A thread takes about as long to start as this many files take the long way. It is also asked for so many at once. */
const MANY_FILES = 200;

export type FileStats = Pick<Stats, 'ino' | 'size' | 'mtimeMs'>;

/** What the thread makes of the first of some paths: undefined for one that is not a small, readable file. */
export type SmallFiles = ({ readonly stats: FileStats; readonly bytes: Uint8Array } | undefined)[];

export interface OpenFile {
  readonly stats: FileStats;
  /** `size` is asked before each read. */
  chunks(size: () => number): AsyncIterable<Buffer>;
  close(): Awaitable<void>;
}

/** Opens paths in turn. Among many, another thread reads the small ones ahead, at a tenth of the cost of the thread pool. */
export class FileOpener {
  private readonly reader: Worker | undefined;
  private read: SmallFiles = [];
  private reading: Promise<SmallFiles[]> | undefined;

  constructor(
    private readonly paths: readonly string[],
    private at: number,
  ) {
    if (paths.length - at >= MANY_FILES) this.reader = startWorker('small-files');
    this.askFrom(at);
  }

  async next(): Promise<OpenFile> {
    if (this.read.length === 0 && this.reading) {
      this.read = (await this.reading)[0]!;
      this.askFrom(this.at + this.read.length);
    }
    const [path, small] = [this.paths[this.at++]!, this.read.shift()];
    if (small === undefined) return openAny(path);
    return {
      stats: small.stats,
      async *chunks() {
        yield asBuffer(small.bytes);
      },
      close: () => undefined,
    };
  }

  /** It does not wait, since the thread may be hanging. */
  close(): void {
    void this.reader?.terminate();
  }

  private askFrom(first: number): void {
    this.reader?.postMessage(this.paths.slice(first, first + MANY_FILES));
    this.reading = this.reader && once(this.reader, 'message');
  }
}

async function openAny(path: string): Promise<OpenFile> {
  const file = await open(path);
  try {
    return { stats: await file.stat(), chunks: (size) => readAhead(file, size), close: () => file.close() };
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** Reads each chunk while the one before it is in use. */
async function* readAhead(file: FileHandle, size: () => number): AsyncGenerator<Buffer> {
  const read = (): Promise<FileReadResult<Buffer>> => {
    const reading = file.read(Buffer.allocUnsafe(size()));
    // Nobody hears of its failure if the reader has stopped by then.
    reading.catch(() => {});
    return reading;
  };
  for (let next = read(); ;) {
    const { buffer, bytesRead } = await next;
    if (bytesRead === 0) return;
    next = read();
    yield buffer.subarray(0, bytesRead);
  }
}
