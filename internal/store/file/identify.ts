/** Tells what a file is from its first page, so that one which is not ours is never opened as a database. */
import { fsyncSync, readSync, writeSync } from 'node:fs';
import { FatalError } from '../../core/base/errors.ts';
import { shellWord } from '../../core/base/wording.ts';
import type { Connection } from './connection.ts';
import { APPLICATION_ID, FORMAT_VERSION } from './schema.ts';

const MAGIC = 'SQLite format 3\0';
const HEADER_BYTES = 100;
const WRITE_VERSION_AT = 18;
const USER_VERSION_AT = 60;
const APPLICATION_ID_AT = 68;
const LARGEST_PAGE = 65_536;

/** A file of ours is `at rest` once it has been built or closed, and `used` while it is open or after a crash. */
export type FileKind = 'empty' | 'bento' | 'at rest' | 'used';

/** Throws an error that `isCorruption` knows if it may be ours without its header, and a `FatalError` for any other file. */
export function identify(descriptor: number, path: string): FileKind {
  const start = startOf(descriptor);
  if (start.length === 0) return 'empty';
  if (isOurs(start)) {
    refuseNewer(descriptor, path);
    return isAtRest(descriptor) ? 'at rest' : 'used';
  }
  const isBlank = start.subarray(0, HEADER_BYTES).every((byte) => byte === 0);
  if (isBlank || start.includes('CREATE INDEX replays_due ON dead_letters')) throw new Error('its header is malformed');
  if (isDatabase(start) && /CREATE TABLE messages \([^)]*\brequeue\b/.test(start.toString('latin1'))) return 'bento';
  throw new FatalError(
    `${path} is not a Tiffin or Bento buffer, and was left untouched. Choose another path or, if it was a buffer, ` +
      `try \`tiffin buffer salvage ${shellWord(path)} ${shellWord(`${path}.saved`)}\`.`,
  );
}

export function refuseNewer(descriptor: number, path: string): void {
  const start = startOf(descriptor);
  if (!isOurs(start) || start.readUInt32BE(USER_VERSION_AT) <= FORMAT_VERSION) return;
  throw new FatalError(
    `${path} was written by a newer Tiffin (format ${start.readUInt32BE(USER_VERSION_AT)}; this one reads up to ` +
      `${FORMAT_VERSION}), and was left untouched. Upgrade Tiffin, or choose another path.`,
  );
}

/**
 * Format 2 has the tables of format 1 and reads its records, so a file is raised by its number alone, before it takes a
 * new record. The header is what an older Tiffin looks at, and a checkpoint may find no room, so it is written directly.
 */
export function raiseFormat(connection: Connection, descriptor: number): void {
  if (connection.pragma('user_version') < FORMAT_VERSION) connection.exec(`PRAGMA user_version = ${FORMAT_VERSION}`);
  if (startOf(descriptor).readUInt32BE(USER_VERSION_AT) === FORMAT_VERSION) return;
  writeSync(descriptor, Buffer.of(0, 0, 0, FORMAT_VERSION), 0, 4, USER_VERSION_AT);
  fsyncSync(descriptor);
}

export function hasOurHeader(descriptor: number): boolean {
  return isOurs(startOf(descriptor));
}

export function isAtRest(descriptor: number): boolean {
  const start = startOf(descriptor);
  return isOurs(start) && start[WRITE_VERSION_AT] === 1;
}

function startOf(descriptor: number): Buffer {
  const buffer = Buffer.alloc(LARGEST_PAGE);
  return buffer.subarray(0, readSync(descriptor, buffer, 0, LARGEST_PAGE, 0));
}

function isDatabase(start: Buffer): boolean {
  return start.length >= HEADER_BYTES && start.toString('latin1', 0, MAGIC.length) === MAGIC;
}

function isOurs(start: Buffer): boolean {
  return isDatabase(start) && start.readUInt32BE(APPLICATION_ID_AT) === APPLICATION_ID;
}
