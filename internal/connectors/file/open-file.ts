/** Opens files that are read once from start to end. */
import { readFileSync, statSync, type Stats } from 'node:fs';
import { open, type FileHandle, type FileReadResult } from 'node:fs/promises';
import type { Awaitable } from '../../core/base/awaitable.ts';
import { KIB } from '../../core/base/units.ts';

const SMALL_FILE = 64 * KIB;
/** For this long after a file system has answered, it is trusted not to hang. */
const TRUSTED_MS = 100;

export interface OpenFile {
  readonly stats: Stats;
  /** `size` is asked before each read. */
  chunks(size: () => number): AsyncIterable<Buffer>;
  close(): Awaitable<void>;
}

/**
 * A small file is read with synchronous calls, at a tenth of the cost of five trips to the thread pool. Every so often
 * one goes the long way first: a share that has hung then holds up that call, and not the event loop.
 */
export class FileOpener {
  private answeredAt = -Infinity;

  async open(path: string): Promise<OpenFile> {
    const small = performance.now() - this.answeredAt < TRUSTED_MS ? readIfSmall(path) : undefined;
    if (small !== undefined) return small;
    const file = await open(path);
    try {
      const stats = await file.stat();
      this.answeredAt = performance.now();
      return { stats, chunks: (size) => readAhead(file, size), close: () => file.close() };
    } catch (error) {
      await file.close();
      throw error;
    }
  }
}

function readIfSmall(path: string): OpenFile | undefined {
  const stats = statSync(path);
  // The files of /proc claim to be empty, and some never end.
  if (!stats.isFile() || stats.size === 0 || stats.size > SMALL_FILE) return undefined;
  const bytes = readFileSync(path);
  return {
    stats,
    async *chunks() {
      yield bytes;
    },
    close: () => undefined,
  };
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
