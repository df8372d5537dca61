/** Compresses a staging file: whole or, on a disk too full for that, a part at a time from its start. */
import { createReadStream, createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { lazyPackage } from '../../../core/base/modules.ts';
import { MIB } from '../../../core/base/units.ts';
import { synced } from './disk.ts';
import { headerLength, wholeLength } from './rows.ts';

const native = lazyPackage<{ trim(fd: number, offset: number, length: number): Promise<void> }>('fs-native-extensions');

/** The bytes of a staging file from `start` to `end` have been published, in so many `parts`. Its header comes before. */
export interface Gone {
  readonly start: number;
  readonly end: number;
  readonly parts: number;
}

export const NOTHING_GONE: Gone = { start: 0, end: 0, parts: 0 };

/** Where the last whole row before `limit` ends. 0 if all of those are gone. */
export async function endOfRows(rows: string, gone: Gone, limit: number = Infinity): Promise<number> {
  const length = await wholeLength(read(rows, gone, limit));
  return length && length + gone.end - gone.start;
}

/** Writes the header and the rows that are left before `end`. A failure leaves nothing behind. */
export async function pack(rows: string, gone: Gone, end: number, to: string): Promise<void> {
  // What an earlier attempt left may by now be a published file that was moved elsewhere.
  await rm(to, { force: true });
  try {
    await pipeline(read(rows, gone, end), createGzip({ chunkSize: MIB }), createWriteStream(to));
    await synced(to, 'r+');
  } catch (error) {
    await rm(to, { force: true });
    throw error;
  }
}

export async function goneAfterPart(rows: string, { start, parts }: Gone, end: number): Promise<Gone> {
  return { start: start || (await headerLength(read(rows, NOTHING_GONE, end))), end, parts: parts + 1 };
}

/** Gives the room of what is gone back to the disk. One that cannot have holes gets it when the file is removed. */
export function giveBack(rows: string, { start, end }: Gone): Promise<void> {
  return synced(rows, 'r+', (handle) => native().trim(handle.fd, start, end - start)).catch(() => {});
}

async function* read(rows: string, gone: Gone, end: number): AsyncGenerator<Buffer> {
  if (gone.start > 0) yield* createReadStream(rows, { end: gone.start - 1 });
  yield* createReadStream(rows, { start: gone.end, end: end - 1, highWaterMark: MIB });
}
