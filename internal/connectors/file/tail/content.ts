/** The bytes of a file that is followed. Those of a gzip file are what it unpacks to, and offsets count in them. */
import type { FileHandle } from 'node:fs/promises';
import { KIB } from '../../../core/base/units.ts';
import { binaryFormat, GZIP, SIGNATURE_BYTES } from '../../../formats/binary.ts';
import { gzip } from '../../../formats/compression/native.ts';

export interface Content {
  /** Fewer bytes at the end of the file. They must not be changed. */
  read(from: number, to: number): Promise<Buffer>;
}

const CHUNK_BYTES = 64 * KIB;

export function plainContent(file: FileHandle): Content {
  return {
    async read(from, to) {
      const bytes = Buffer.allocUnsafe(Math.max(0, to - from));
      let length = 0;
      while (length < bytes.length) {
        const { bytesRead } = await file.read(bytes, length, bytes.length - length, from + length);
        if (bytesRead === 0) break;
        length += bytesRead;
      }
      return bytes.subarray(0, length);
    },
  };
}

export async function isGzip(file: FileHandle): Promise<boolean> {
  return binaryFormat(await plainContent(file).read(0, SIGNATURE_BYTES)) === GZIP;
}

export async function contentOf(file: FileHandle): Promise<Content> {
  return (await isGzip(file)) ? new Unpacked(file) : plainContent(file);
}

async function* chunksOf(content: Content): AsyncGenerator<Buffer> {
  for (let at = 0; ; at += CHUNK_BYTES) {
    const chunk = await content.read(at, at + CHUNK_BYTES);
    if (chunk.length > 0) yield chunk;
    if (chunk.length < CHUNK_BYTES) return;
  }
}

/** Reading on is cheap, and so is a look at the first bytes. Any other step back unpacks the file again. */
export class Unpacked implements Content {
  private chunks: AsyncIterator<Uint8Array> | undefined;
  private head: Buffer | undefined;
  /** What has been unpacked from `start` on. */
  private held: Buffer = Buffer.alloc(0);
  private start = 0;

  constructor(private readonly file: FileHandle) {}

  async read(from: number, to: number): Promise<Buffer> {
    if (this.head && to <= this.head.length) return this.head.subarray(from, to);
    if (this.chunks === undefined || from < this.start) this.restart();
    let parts: Uint8Array[] = [this.held];
    for (let end = this.start + this.held.length; end < to;) {
      const { done, value } = await this.next();
      if (done) break;
      end += value.length;
      if (end > from) parts.push(value);
      else [parts, this.start] = [[], end];
    }
    const skipped = from - this.start;
    this.held = parts.length === 1 && parts[0] === this.held ? this.held : Buffer.concat(parts);
    if (this.start === 0) this.head = Buffer.from(this.held.subarray(0, 16 * KIB));
    const bytes = this.held.subarray(skipped, to - this.start);
    if (skipped <= this.held.length) [this.held, this.start] = [this.held.subarray(skipped), from];
    return bytes;
  }

  private restart(): void {
    void this.chunks?.return?.().catch(() => {});
    this.chunks = gzip.stream(chunksOf(plainContent(this.file)))[Symbol.asyncIterator]();
    [this.held, this.start] = [Buffer.alloc(0), 0];
  }

  private async next(): Promise<IteratorResult<Uint8Array>> {
    try {
      return await this.chunks!.next();
    } catch (error) {
      // A stream that has failed would seem to have ended.
      this.chunks = undefined;
      throw error;
    }
  }
}
